use serde_json::{Value, json};

use super::*;
use crate::{PipelineSpec, Source, TlsMode, runtime::PostgresEndpoint};

const PEM: &str = "-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----";

fn secrets(all: Value) -> Secrets {
    let mut secrets = Secrets::default();
    for (name, data) in serde_json::from_value::<BTreeMap<String, BTreeMap<String, String>>>(all).unwrap() {
        secrets.insert(name, data.into_iter().map(|(key, value)| (key, value.into_bytes())));
    }
    secrets
}

fn source(mut postgres: Value) -> Source {
    postgres["secretRef"] = json!({"name": "db"});
    serde_json::from_value(json!({ "postgres": postgres })).unwrap()
}

fn admin(data: Value, postgres: Value) -> Result<PostgresEndpoint, SecretError> {
    secrets(json!({"db": data, "ca": {"ca.crt": PEM}})).admin(&source(postgres), Some("shop"))
}

fn spelled(endpoint: &PostgresEndpoint) -> String {
    format!("{}:{}@{endpoint}", endpoint.user, endpoint.password.as_ref().map_or("", Secret::expose))
}

#[test]
fn reads_uris_and_the_secrets_of_postgresql_operators() {
    let cloudnativepg = json!({"username": "app", "password": "p", "host": "pg-rw", "port": "5432", "dbname": "app"});
    let superuser = json!({"uri": "postgresql://postgres:p@pg-rw.shop:5432/*", "host": "pg-rw", "dbname": "*"});
    let crunchy = json!({"user": "u", "password": "p", "host": "h-primary.shop.svc", "port": "5432", "dbname": "d"});
    let zalando = json!({"username": "u", "password": "p"});
    for (data, postgres, expected) in [
        (cloudnativepg.clone(), json!({}), "app:p@pg-rw.shop.svc:5432/app"),
        (cloudnativepg, json!({"host": "pg-rw", "database": "other"}), "app:p@pg-rw.shop.svc:5432/other"),
        (superuser, json!({"database": "app"}), "postgres:p@pg-rw.shop:5432/app"),
        (crunchy, json!({}), "u:p@h-primary.shop.svc:5432/d"),
        (zalando, json!({"host": "acid", "port": 6432, "database": "d"}), "u:p@acid.shop.svc:6432/d"),
        (json!({"uri": "postgres://u%40x:p%2F@ss@[::1]:5/d%20b\n"}), json!({}), "u@x:p/@ss@::1:5/d b"),
        (json!({"uri": "postgres:///d?user=u@x&host=a.b", "password": "p"}), json!({}), "u@x:p@a.b:5432/d"),
    ] {
        assert_eq!(spelled(&admin(data, postgres).unwrap()), expected);
    }
}

#[test]
fn refuses_with_the_cause_and_without_the_password() {
    let uri = |uri: &str| json!({ "uri": uri });
    for (data, postgres, expected) in [
        (uri("postgres://u:hunter2@a.b/d"), json!({"host": "other.example"}), "names its own host"),
        (uri("postgres://u:hunter2@a.b:5432/d"), json!({"port": 80}), "names its own port"),
        (uri("postgres://u:hunter2/x@a.b/d"), json!({}), "percent-encode"),
        (uri("postgres://u:hunter2?x@a.b/d"), json!({}), "percent-encode"),
        (uri("postgres://u:hunter2@a,b/d"), json!({}), "several hosts"),
        (uri("postgres://u:hunter2@%2Ftmp/d"), json!({}), "neither a host name"),
        (uri("postgres://u:hunter2@a.b/d?sslrootcert=ca.pem"), json!({}), "tls.caSecretRef"),
        (uri("postgres://u:hunter2@a.b/d?sslmode=verify"), json!({}), "sslmode"),
        (uri("postgres://u:hunter2@a.b"), json!({}), "source.postgres.database"),
        (uri("mysql://u:hunter2@a.b/d"), json!({}), "postgresql://"),
        (json!({"username": "u", "password": "hunter2"}), json!({}), "source.postgres.host"),
        (uri("postgres://u:hunter2@a.b/d"), json!({"tls": {"caSecretRef": {"name": "x"}}}), "x does not exist"),
    ] {
        let message = admin(data, postgres).unwrap_err().to_string();
        assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn tls_is_as_strong_as_what_is_known_allows() {
    let ca = json!({"caSecretRef": {"name": "ca"}});
    for (address, tls, expected) in [
        ("a.b/d", json!({}), TlsMode::Require),
        ("a.b/d?sslmode=prefer", json!({}), TlsMode::Require),
        ("127.0.0.1/d", json!({}), TlsMode::Disable),
        ("a.b/d", ca.clone(), TlsMode::VerifyFull),
        ("a.b/d?sslmode=require", ca, TlsMode::VerifyCa),
        ("a.b/d?sslrootcert=system", json!({}), TlsMode::VerifyFull),
        ("a.b/d?sslmode=disable", json!({}), TlsMode::Disable),
        ("a.b/d?sslmode=disable", json!({"mode": "VerifyCa"}), TlsMode::VerifyCa),
    ] {
        let endpoint = admin(json!({"uri": format!("postgres://u@{address}")}), json!({ "tls": tls }));
        assert_eq!(endpoint.unwrap().tls_mode, expected, "{address}");
    }
}

#[test]
fn a_replication_login_goes_to_the_admins_server() {
    let secrets = secrets(json!({"db": {"uri": "postgres://a:x@a.b:6/d"}, "r": {"username": "r", "password": "y"}}));
    let endpoint = secrets.replication(&source(json!({"replicationSecretRef": {"name": "r"}})), None);
    assert_eq!(spelled(&endpoint.unwrap().unwrap()), "r:y@a.b:6/d");
}

#[test]
fn reads_strimzis_secrets_and_salts() {
    let spec: PipelineSpec = serde_json::from_value(json!({
        "source": source(json!({})),
        "tables": [{"name": "t", "mask": {"v": {"hash": {"secretKeyRef": {"name": "pii", "key": "salt"}}}}}],
        "sink": {"kafka": {
            "bootstrapServers": ["k:1"],
            "tls": {"caSecretRef": {"name": "ca"}, "clientCertSecretRef": {"name": "cert"}},
            "sasl": {"mechanism": "ScramSha512", "secretRef": {"name": "user"}},
        }},
    }))
    .unwrap();
    assert_eq!(Vec::from_iter(spec.secret_names()), ["ca", "cert", "db", "pii", "user"]);
    let found = secrets(json!({
        "ca": {"ca.crt": PEM, "ca-2030-01-01T00-00-00Z.crt": PEM, "ca.password": "x"},
        "cert": {"user.crt": PEM, "user.key": PEM},
        "user": {"password": "p", "sasl.jaas.config": r#"ScramLoginModule required username="cdc" password="p";"#},
        "pii": {"salt": "s"},
    }));
    let found = found.worker_secrets(&spec).unwrap();
    let tls = found.kafka_tls.unwrap();
    assert_eq!((tls.ca.unwrap(), tls.client.unwrap().certificate), (format!("{PEM}\n{PEM}"), PEM.to_owned()));
    assert_eq!(found.kafka_sasl.unwrap().user, "cdc");
    assert_eq!(found.salts["pii/salt"].expose(), "s");
}

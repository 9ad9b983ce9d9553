//! PostgreSQL's TLS modes and ways to log in.

use serde_json::json;
use tailrace_e2e::*;
use tailrace_postgres::{
    ErrorKind,
    wire::{Connection, Mode},
};
use tailrace_spec::{
    TlsMode,
    runtime::{ClientCertificate, PostgresEndpoint, Secret, TlsMaterial},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use super::rig::Rig;

#[tokio::test]
async fn streams_in_every_tls_mode_and_with_a_client_certificate() {
    let mut rig = Rig::on(Postgres::builder().hba("hostssl all app all cert").start().await, Kafka::shared()).await;
    rig.db.execute("CREATE ROLE app LOGIN SUPERUSER").await;
    let ((certificate, key), plain) = (certificates::client(), rig.manifest.clone());
    let (ca, client) = (json!({"name": "ca"}), json!({"name": "client"}));
    let ways = [
        ("postgres:postgres", json!({"mode": "Disable"}), "f"),
        ("postgres:postgres", json!({"mode": "Require"}), "t"),
        ("postgres:postgres", json!({"mode": "VerifyCa", "caSecretRef": ca}), "t"),
        ("postgres:postgres", json!({"mode": "VerifyFull", "caSecretRef": ca}), "t"),
        ("app", json!({"mode": "VerifyFull", "caSecretRef": ca, "clientCertSecretRef": client}), "t/CN=app"),
    ];
    for (id, (login, tls, session)) in (1..).zip(ways) {
        rig.manifest = plain
            .clone()
            .secret("ca", json!({"ca.crt": certificates::ca()}))
            .secret("client", json!({"tls.crt": certificate, "tls.key": key}))
            .database_url(&format!("postgres://{login}@{}/postgres", rig.db.address()))
            .spec(json!({"source": {"postgres": {"tls": tls}}}));
        let run = rig.run().await;
        rig.insert(id, id).await;
        rig.assert_delivered(id as usize).await;
        rig.db
            .wait_until(&format!(
                "SELECT count(*) > 1 AND bool_and(concat(ssl, client_dn) = '{session}')
                FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name LIKE 'tailrace%'"
            ))
            .await;
        run.stop().await;
    }

    let misnamed = rig.manifest.clone().database_url(&format!("postgres://app@localhost:{}/postgres", rig.db.port()));
    assert!(misnamed.tailrace(&["plan"]).await.failure().contains("hostname mismatch"));
}

#[tokio::test]
async fn both_kinds_of_connection_check_the_server_and_log_in_alike() {
    let rules = ["hostssl all app all cert", "host all old all md5", "host all clear all password"];
    let server = rules.iter().fold(Postgres::builder(), |server, rule| server.hba(rule)).start().await;
    let without_tls = Postgres::builder().setting("ssl", "off").start().await;
    server
        .db()
        .execute(
            "CREATE ROLE app LOGIN REPLICATION; CREATE ROLE clear LOGIN REPLICATION PASSWORD 'postgres';
            SET password_encryption = md5; CREATE ROLE old LOGIN REPLICATION PASSWORD 'postgres'",
        )
        .await;
    let to = |host: &str, tls_mode, ca: Option<String>| PostgresEndpoint {
        host: host.into(),
        port: server.port(),
        database: "postgres".into(),
        user: "postgres".into(),
        password: Some(Secret::new("postgres")),
        tls_mode,
        tls: TlsMaterial { ca, client: None },
    };
    let (ca, other_ca, usual) =
        (Some(certificates::ca()), Some(certificates::other_ca()), to("127.0.0.1", TlsMode::Require, None));
    let (distrusted, refused) = (Some(ErrorKind::Tls), Some(ErrorKind::Authentication));
    let [intermediate, leaf, key] = certificates::client_of_an_intermediate();
    let certified = |certificate, ca| {
        let tls = TlsMaterial { ca, client: Some(ClientCertificate { certificate, key: Secret::new(&key) }) };
        PostgresEndpoint { user: "app".into(), tls, ..usual.clone() }
    };
    let cases = [
        (certified(leaf.clone() + &intermediate, None), None),
        (certified(leaf, Some(certificates::ca() + &intermediate)), None),
        (to("localhost", TlsMode::VerifyCa, ca.clone()), None),
        (to("127.0.0.1", TlsMode::VerifyFull, ca.clone()), None),
        (to("localhost", TlsMode::VerifyFull, ca), distrusted),
        (to("127.0.0.1", TlsMode::VerifyFull, None), distrusted),
        (to("127.0.0.1", TlsMode::VerifyFull, other_ca.clone()), distrusted),
        (to("127.0.0.1", TlsMode::VerifyCa, other_ca.clone()), distrusted),
        (to("127.0.0.1", TlsMode::Require, other_ca), distrusted),
        (PostgresEndpoint { port: without_tls.port(), ..usual.clone() }, distrusted),
        (PostgresEndpoint { user: "old".into(), ..usual.clone() }, None),
        (PostgresEndpoint { user: "clear".into(), ..usual.clone() }, None),
        (PostgresEndpoint { user: "app".into(), ..usual.clone() }, refused),
        (PostgresEndpoint { password: Some(Secret::new("wrong")), ..usual.clone() }, refused),
        (PostgresEndpoint { password: None, ..usual }, refused),
    ];
    for (number, (endpoint, expected)) in cases.into_iter().enumerate() {
        let sql = tailrace_postgres::connect(&endpoint, "test").await.err();
        let replication = Connection::open(&endpoint, "test", Mode::Replication).await.err();
        for error in [sql, replication] {
            assert_eq!(error.as_ref().map(|error| error.kind()), expected, "case {number}: {error:?}");
        }
    }
}

#[tokio::test]
async fn a_connection_that_breaks_in_the_handshake_is_not_blamed_on_tls() {
    // Closing with bytes unread resets the connection.
    for bytes_read in [1, 64 << 10] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = PostgresEndpoint {
            host: "127.0.0.1".into(),
            port: listener.local_addr().unwrap().port(),
            database: "postgres".into(),
            user: "postgres".into(),
            password: None,
            tls_mode: TlsMode::Require,
            tls: TlsMaterial { ca: None, client: None },
        };
        let hang_up = async || {
            let (mut socket, _) = listener.accept().await.unwrap();
            socket.read_u64().await.unwrap();
            socket.write_all(b"S").await.unwrap();
            assert!(socket.read(&mut vec![0; bytes_read]).await.unwrap() > 0);
        };
        let (sql, ()) = tokio::join!(tailrace_postgres::connect(&endpoint, "test"), hang_up());
        let (wire, ()) = tokio::join!(Connection::open(&endpoint, "test", Mode::Sql), hang_up());
        for error in [sql.err().unwrap(), wire.err().unwrap()] {
            assert_eq!(error.kind(), ErrorKind::Unreachable, "{error}");
        }
    }
}

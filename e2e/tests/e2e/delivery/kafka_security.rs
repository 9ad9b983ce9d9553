//! TLS, SASL and ACLs, on one broker, since starting it takes longer than the rest.

use serde_json::{Value, json};
use tailrace_e2e::*;
use tailrace_spec::runtime::Reason;
use tokio::net::{TcpListener, TcpStream};

use super::rig::{Rig, Run};

/// The rig's pipeline, reaching Kafka at `address` with these settings.
fn through(rig: &Rig, address: &str, settings: Value) -> Manifest {
    let (certificate, key) = certificates::client();
    rig.manifest
        .clone()
        .secret("ca", json!({"ca.crt": certificates::ca()}))
        .secret("other-ca", json!({"ca.crt": certificates::other_ca()}))
        .secret("client", json!({"tls.crt": certificate, "tls.key": key}))
        .secret("login", json!({"username": "app", "password": "app-secret"}))
        .secret("wrong-login", json!({"username": "app", "password": "hunter2"}))
        .bootstrap(address)
        .spec(json!({"sink": {"kafka": settings}}))
}

fn trusting(secret: &str) -> Value {
    json!({"caSecretRef": {"name": secret}})
}

fn login(mechanism: &str, secret: &str) -> Value {
    json!({"mechanism": mechanism, "secretRef": {"name": secret}})
}

#[tokio::test]
async fn the_planned_acls_suffice_over_every_listener_and_each_refusal_is_named() {
    let (server, kafka) = tokio::join!(Postgres::start(), Kafka::builder().acls().start());
    let mut rig = Rig::on(server, kafka).await;
    rig.insert(1, 1).await;
    grant_what_the_worker_names(&mut rig).await;
    deliver_over_every_listener(&mut rig).await;
    refusals_are_named(&rig).await;
}

/// Begins with no ACL at all, and grants one from the plan each time that the worker asks for it.
async fn grant_what_the_worker_names(rig: &mut Rig) {
    let settings = json!({"sasl": login("ScramSha512", "login")});
    let manifest = through(rig, &rig.kafka.address(Listener::SaslPlaintext), settings);
    let plan: Value = serde_json::from_str(&manifest.tailrace(&["plan", "-o", "json"]).await.success()).unwrap();
    let grant = async |kafka: &Kafka, resource: &str, operation: &str| {
        let mut planned = plan["acls"].as_array().unwrap().iter().filter(|acl| acl["resource"] == resource);
        let acl = planned.find(|acl| acl["operations"].as_array().unwrap().contains(&json!(operation))).unwrap();
        let flag = if resource == "Topic" { "topic" } else { "transactional-id" };
        let (name, pattern) =
            (acl["name"].as_str().unwrap(), if acl["prefixed"] == true { "prefixed" } else { "literal" });
        kafka.allow(&format!("--operation {operation} --{flag} {name} --resource-pattern-type {pattern}")).await;
    };

    let mut run = Run::start(&manifest, &[]);
    for (resource, operation, words) in [
        ("Topic", "Describe", "Describe topic"),
        ("Topic", "Create", "Create topic"),
        ("TransactionalId", "Write", "Write on TransactionalId"),
        ("Topic", "Write", "Write to topic"),
    ] {
        run.wait_for_problem(Reason::SinkRefused, &format!("{words} {}.", manifest.name())).await;
        grant(&rig.kafka, resource, operation).await;
    }
    rig.assert_delivered(1).await;
    run.stop().await;

    // Larger than a batch, so that the worker asks for the topic's limit.
    rig.db.execute("INSERT INTO t VALUES (2, repeat('v', 1000000))").await;
    let mut run = Run::start(&manifest, &[]);
    for (operation, words) in [("Read", "Read topic"), ("DescribeConfigs", "DescribeConfigs of topic")] {
        run.wait_for_problem(Reason::SinkRefused, &format!("{words} {}.", manifest.name())).await;
        grant(&rig.kafka, "Topic", operation).await;
    }
    rig.assert_delivered(2).await;
    manifest.tailrace(&["verify"]).await.success();
    run.stop().await;
}

async fn deliver_over_every_listener(rig: &mut Rig) {
    let ways = [
        (Listener::Tls, json!({"tls": trusting("ca")})),
        (
            Listener::MutualTls,
            json!({"tls": {"caSecretRef": {"name": "ca"}, "clientCertSecretRef": {"name": "client"}}}),
        ),
        (Listener::SaslTls, json!({"tls": trusting("ca"), "sasl": login("Plain", "login")})),
        (Listener::SaslTls, json!({"tls": trusting("ca"), "sasl": login("ScramSha512", "login")})),
        (Listener::SaslPlaintext, json!({"sasl": login("ScramSha256", "login"), "delivery": "AtLeastOnce"})),
    ];
    for (id, (listener, settings)) in (3..).zip(ways) {
        let run = Run::streaming(&through(rig, &rig.kafka.address(listener), settings), &[]).await;
        rig.insert(id, id).await;
        rig.assert_delivered(id as usize).await;
        run.stop().await;
    }
}

async fn refusals_are_named(rig: &Rig) {
    let [tls, mutual, sasl] = [Listener::Tls, Listener::MutualTls, Listener::SaslTls].map(|it| rig.kafka.address(it));
    let misnamed = under_another_name(tls.clone()).await;
    let cases = [
        (&tls, json!({"tls": trusting("other-ca")}), "certificate verify failed"),
        (&tls, json!({"tls": {}}), "certificate verify failed"),
        (&misnamed, json!({"tls": trusting("ca")}), "certificate verify failed"),
        (&mutual, json!({"tls": trusting("ca")}), "spec.sink.kafka.tls"),
        (&sasl, json!({"tls": trusting("ca"), "sasl": login("Plain", "wrong-login")}), "spec.sink.kafka.sasl"),
        (&sasl, json!({"tls": trusting("ca"), "sasl": login("ScramSha256", "wrong-login")}), "spec.sink.kafka.sasl"),
    ];
    let runs = cases.map(|(address, settings, words)| (Run::start(&through(rig, address, settings), &[]), words));
    for (mut run, words) in runs {
        run.wait_for_problem(Reason::SinkRefused, words).await;
        assert!(!run.process.log().contains("hunter2"));
    }
}

/// An address of the same listener that its certificate does not name.
async fn under_another_name(address: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let name = format!("localhost:{}", listener.local_addr().unwrap().port());
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut broker = TcpStream::connect(&address).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut broker).await });
        }
    });
    name
}

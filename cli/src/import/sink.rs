//! Brokers, topic creation and the producer.

use serde_json::{Value, json};

use super::Draft;

const PRODUCER: &str = "producer.override.";

pub fn translate(draft: &mut Draft, prefix: &str, bootstrap: Option<&str>) {
    let own = draft.ledger.take(&format!("{PRODUCER}bootstrap.servers"));
    let servers = own.as_deref().or(bootstrap).unwrap_or_else(|| {
        draft.ledger.note("bootstrapServers is a stand-in. Correct it, or import again with --bootstrap-servers.");
        "kafka:9092"
    });
    let servers: Vec<_> = servers.split(',').filter_map(|server| server.trim().rsplit("://").next()).collect();
    // Outside the prefix, where consumers that subscribe by pattern do not meet it.
    let checkpoint = format!("__tailrace-checkpoint.{prefix}");
    let mut kafka = json!({ "bootstrapServers": servers, "topicPrefix": prefix, "checkpointTopic": checkpoint });
    topics(draft, &mut kafka);
    security(draft, &mut kafka);
    for (java, librdkafka) in [
        ("batch.size", "batch.size"),
        ("client.id", "client.id"),
        ("compression.type", "compression.type"),
        ("max.request.size", "message.max.bytes"),
        ("request.timeout.ms", "request.timeout.ms"),
    ] {
        if let Some(value) = draft.ledger.take(&format!("{PRODUCER}{java}")) {
            kafka["producer"][librdkafka] = value.into();
        }
    }
    for name in [
        "acks",
        "buffer.memory",
        "delivery.timeout.ms",
        "enable.idempotence",
        "linger.ms",
        "max.block.ms",
        "max.in.flight",
        "retries",
    ] {
        draft.ledger.skip_all(&format!("{PRODUCER}{name}"), "Tailrace's producer is set up for exactly-once delivery");
    }
    draft.spec["sink"]["kafka"] = kafka;
}

fn topics(Draft { ledger, .. }: &mut Draft, kafka: &mut Value) {
    const DEFAULT: &str = "topic.creation.default.";
    for (name, field) in [("partitions", "partitions"), ("replication.factor", "replicationFactor")] {
        // -1 asks for the broker's default.
        if let Some(count @ 1..) = ledger.take_number::<i32>(&format!("{DEFAULT}{name}")) {
            kafka["topics"][field] = count.into();
        }
    }
    for key in ledger.keys(DEFAULT) {
        if let Some(value) = ledger.take(&key) {
            kafka["topics"]["config"][&key[DEFAULT.len()..]] = value.into();
        }
    }
    if ledger.peek("topic.creation.groups").is_some() {
        ledger.refuse("topic.creation.groups", "all new topics get the same settings; create the others beforehand");
    }
}

fn security(draft: &mut Draft, kafka: &mut Value) {
    let key = |name: &str| format!("{PRODUCER}{name}");
    let protocols = [("PLAINTEXT", false), ("SASL_PLAINTEXT", false), ("SSL", true), ("SASL_SSL", true)];
    let protocol = draft.ledger.take_choice(&key("security.protocol"), &protocols);
    if protocol.is_none() {
        draft.ledger.note("If the Connect worker reaches Kafka with TLS or SASL, add sink.kafka.tls and sasl.");
    }
    if let Some(tls) = stores(draft, &key("ssl."), "kafka").or((protocol == Some(true)).then(|| json!({}))) {
        kafka["tls"] = tls;
    }
    let mechanisms = [("PLAIN", "Plain"), ("SCRAM-SHA-256", "ScramSha256"), ("SCRAM-SHA-512", "ScramSha512")];
    match draft.ledger.take_choice(&key("sasl.mechanism"), &mechanisms) {
        Some("Plain") if kafka.get("tls").is_none() => draft.ledger.refuse(&key("sasl.mechanism"), "PLAIN needs TLS"),
        Some(mechanism) => {
            draft.ledger.take_secret(&key("sasl.jaas.config"));
            let secret = draft.secret("kafka", "the username and password of sasl.jaas.config");
            kafka["sasl"] = json!({ "mechanism": mechanism, "secretRef": secret });
        }
        None => {}
    }
}

/// Java's trust store and key store, as references to Secrets.
pub fn stores(draft: &mut Draft, prefix: &str, name: &str) -> Option<Value> {
    let mut tls = Value::Null;
    for (stores, field, suffix, contents) in [
        (&["truststore."][..], "caSecretRef", "ca", "the trust store's certificates as ca.crt, in PEM"),
        (&["keystore.", "key."], "clientCertSecretRef", "client", "the key store's tls.crt and tls.key, in PEM"),
    ] {
        let keys: Vec<_> = stores.iter().flat_map(|store| draft.ledger.keys(&format!("{prefix}{store}"))).collect();
        if keys.iter().filter(|key| draft.ledger.take_secret(key)).count() > 0 {
            tls[field] = draft.secret(&format!("{name}-{suffix}"), contents);
        }
    }
    tls.is_object().then_some(tls)
}

//! Avro with a real schema registry, read back by the `apache-avro` crate.

use std::collections::{HashMap, hash_map::Entry};

use apache_avro::{Schema, reader::datum::GenericDatumReader, types::Value as Avro};
use openssl::base64::encode_block;
use reqwest::Method;
use serde_json::{Value, json};
use tailrace_e2e::*;

use super::{oracle::assert_both_paths_equal_the_table, random_values, registry_front};

async fn call(registry: &SchemaRegistry, method: Method, path: &str, body: Option<Value>) -> Value {
    let request =
        reqwest::Client::builder().no_proxy().build().unwrap().request(method, format!("{}/{path}", registry.url()));
    let request = body.iter().fold(request, |request, body| request.json(body));
    request.send().await.unwrap().error_for_status().unwrap().json().await.unwrap()
}

/// Reads keys or values as a consumer does: by the schema that the registry has for their id.
async fn read<'a>(registry: &SchemaRegistry, datums: impl Iterator<Item = &'a [u8]>) -> Vec<Value> {
    let (mut schemas, mut values) = (HashMap::new(), Vec::new());
    for datum in datums {
        let (id, mut datum) = datum.strip_prefix(&[0]).expect("the magic byte").split_first_chunk().unwrap();
        let id = u32::from_be_bytes(*id);
        if let Entry::Vacant(entry) = schemas.entry(id) {
            let found = call(registry, Method::GET, &format!("schemas/ids/{id}"), None).await;
            entry.insert(Schema::parse_str(found["schema"].as_str().unwrap()).unwrap());
        }
        values
            .push(to_json(GenericDatumReader::builder(&schemas[&id]).build().unwrap().read_value(&mut datum).unwrap()));
        assert_eq!(datum, b"");
    }
    values
}

/// As Kafka's `JsonConverter` would spell it.
fn to_json(value: Avro) -> Value {
    let number = |number: f64| {
        if number.is_finite() { number.into() } else { number.to_string().replace("inf", "Infinity").into() }
    };
    match value {
        Avro::Union(_, value) => to_json(*value),
        Avro::Record(fields) => fields.into_iter().map(|(name, value)| (name, to_json(value))).collect(),
        Avro::Array(members) => members.into_iter().map(to_json).collect(),
        Avro::Bytes(bytes) => encode_block(&bytes).into(),
        Avro::Decimal(decimal) => encode_block(&Vec::try_from(decimal).unwrap()).into(),
        Avro::Float(float) => number(float.into()),
        Avro::Double(double) => number(double),
        other => other.try_into().unwrap(),
    }
}

#[tokio::test]
async fn avro_holds_every_type_and_follows_the_registrys_rules() {
    let (db, kafka, registry) = (Database::shared().await, Kafka::shared(), SchemaRegistry::start().await);
    let count = random_values::create(&db).await;
    let (certificate, key) = certificates::client();
    let connection = json!({
        "url": registry_front::start(&registry).await,
        "secretRef": {"name": "login"},
        "tls": {"caSecretRef": {"name": "ca"}, "clientCertSecretRef": {"name": "client"}},
    });
    let manifest = Manifest::new(&db, &kafka, &["t"])
        .spec(json!({"format": {"encoding": "Avro", "schemaRegistry": connection}}))
        .secret("login", json!({"username": registry_front::USER, "password": registry_front::PASSWORD}))
        .secret("ca", json!({"ca.crt": certificates::ca()}))
        .secret("client", json!({"tls.crt": certificate, "tls.key": key}));
    let subject = format!("{}-value", manifest.topic("public.t"));

    for (faulty, cause) in [
        (manifest.clone().secret("login", json!({"username": "app", "password": "wrong"})), "401"),
        (manifest.clone().secret("ca", json!({"ca.crt": certificates::other_ca()})), "certificate verify failed"),
        (manifest.clone().spec(json!({"format": {"schemaRegistry": {"autoRegister": false}}})), "autoRegister"),
    ] {
        faulty.run().wait_for_log(cause).await;
    }

    let (mut run, mut topic) = (manifest.run(), kafka.topic(&manifest.topic("public.t")));
    topic.wait_for(count).await;
    db.execute(random_values::STREAM_AGAIN).await;
    let records = topic.wait_for(2 * count).await;
    let events = read(&registry, records.iter().filter_map(|record| record.value.as_deref())).await;
    let keys = read(&registry, records.iter().filter_map(|record| record.key.as_deref())).await;
    assert_eq!(keys, events.iter().map(|event| json!({"id": event["after"]["id"]})).collect::<Vec<_>>());
    assert_both_paths_equal_the_table(&db, &events.iter().map(Value::to_string).collect::<Vec<_>>(), true).await;

    // A new column is a compatible version, and `verify` reads the records of both.
    call(&registry, Method::PUT, &format!("config/{subject}"), Some(json!({"compatibility": "BACKWARD"}))).await;
    db.execute("ALTER TABLE t ADD added int; INSERT INTO t (id, added) VALUES (0, 5)").await;
    let last = topic.wait_for(2 * count + 1).await.last().and_then(|record| record.value.as_deref());
    assert_eq!(read(&registry, last.into_iter()).await[0]["after"]["added"], 5);
    assert_eq!(call(&registry, Method::GET, &format!("subjects/{subject}/versions"), None).await, json!([1, 2]));
    manifest.tailrace(&["verify"]).await.success();

    db.execute("ALTER TABLE t ALTER added TYPE bool USING added > 0; UPDATE t SET added = false WHERE id = 0").await;
    let log = run.wait().await.failure();
    assert!(
        log.contains("SchemaIncompatible") && log.contains(&subject) && !log.contains(registry_front::PASSWORD),
        "{log}"
    );
    call(&registry, Method::PUT, &format!("config/{subject}"), Some(json!({"compatibility": "NONE"}))).await;
    let _run = manifest.run();
    topic.wait_for(2 * count + 2).await;
    topic.assert_exactly_once();
}

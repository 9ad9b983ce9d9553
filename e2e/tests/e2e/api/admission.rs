//! The API server and the CLI's loader judge manifests alike.

use std::collections::HashSet;

use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::{Value, json};
use tailrace_crds::{API_VERSION, CdcPipeline, Publication, ReplicationSlot, manifest, yaml};
use tailrace_e2e::*;

const EVERYTHING: &str = include_str!("everything.yaml");

fn objects(text: &str) -> Vec<Value> {
    yaml::read(text).unwrap().into_iter().map(|document| document.value).collect()
}

/// What the operator would make of an object that the API server has admitted. It must be able to read it.
fn operator_accepts(object: Value) -> bool {
    let unreadable = |error| -> bool { panic!("admitted, but unreadable: {error}: {object}") };
    let verdict = match object["kind"].as_str() {
        Some("CdcPipeline") => serde_json::from_value(object.clone()).map(|it: CdcPipeline| it.spec.validate()),
        Some("Publication") => serde_json::from_value(object.clone()).map(|it: Publication| it.spec.validate()),
        _ => serde_json::from_value(object.clone()).map(|it: ReplicationSlot| it.spec.validate()),
    };
    verdict.map_or_else(unreadable, |verdict| verdict.is_ok())
}

/// Sends the documents, each with `NAME` in place of its name, and returns which of them both sides accept.
async fn judged_alike(namespace: &Namespace, documents: &[String]) -> Vec<bool> {
    let named: Vec<_> = documents.iter().enumerate().map(|(n, text)| text.replace("NAME", &format!("m{n}"))).collect();
    let output = namespace.kubectl_with(&["create", "--dry-run=server", "-o", "json"], &named.join("\n---\n")).await;
    let admitted = serde_json::Deserializer::from_str(&output.stdout).into_iter::<Value>().map(Result::unwrap);
    let accepted: HashSet<_> =
        admitted.filter(|it| operator_accepts(it.clone())).map(|it| it["metadata"]["name"].clone()).collect();
    let judge = |(n, text): (usize, &String)| {
        let (local, by_cluster) = (manifest::parse("file", text), accepted.contains(&json!(format!("m{n}"))));
        let said: Vec<_> = output.stderr.lines().filter(|line| line.contains(&format!("\"m{n}\""))).collect();
        assert_eq!(local.is_ok(), by_cluster, "{text}\nthe CLI: {:?}\nthe server: {said:?}", local.err());
        by_cluster
    };
    named.iter().enumerate().map(judge).collect()
}

fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields.iter().for_each(|(name, field)| pointers(field, format!("{at}/{name}"), all)),
        Value::Array(items) => items.iter().enumerate().for_each(|(n, item)| pointers(item, format!("{at}/{n}"), all)),
        _ => {}
    }
    all.push(at);
}

#[tokio::test]
async fn any_value_in_any_field_is_judged_alike() {
    let values = json!([
        null, true, -1, 0, 1, 70000, 3_000_000_000u64, 1.5, "", "a", "A b", "é", "a.*", "1Ki", "99Pi", "Unlimited",
        "1ms", "2h", "x".repeat(64), "x".repeat(300), [], ["a"], [null], {}, {"name": "a"}, {"unknown": 1},
    ]);
    let mut documents = Vec::new();
    for mut object in objects(EVERYTHING) {
        object["metadata"]["name"] = "NAME".into();
        let mut all = Vec::new();
        pointers(&object["spec"], "/spec".into(), &mut all);
        for (pointer, value) in all.iter().flat_map(|at| values.as_array().unwrap().iter().map(move |it| (at, it))) {
            let mut changed = object.clone();
            *changed.pointer_mut(pointer).unwrap() = value.clone();
            documents.push(changed.to_string());
        }
    }
    documents.shuffle(&mut StdRng::seed_from_u64(1));
    documents.truncate(size(200, usize::MAX));
    let namespace = Namespace::create().await;
    let mut verdicts = HashSet::new();
    for batch in documents.chunks(200) {
        verdicts.extend(
            judged_alike(&namespace, &batch.iter().map(|it| format!("# JSON\n{it}")).collect::<Vec<_>>()).await,
        );
    }
    assert_eq!(verdicts.len(), 2, "some are accepted and some refused");
}

#[tokio::test]
async fn each_rule_is_judged_alike() {
    let source = "source: {postgres: {secretRef: {name: db}}}";
    let (wal, tables) = ("wal: {cap: 50Gi}", "tables: [{name: t}]");
    let kafka = |more: &str| format!("sink: {{kafka: {{bootstrapServers: [k:1], {more}}}}}");
    let sink = kafka("");
    let with_wal = |wal: &str| format!("{source}, {tables}, {sink}, {wal}");
    let with = |more: &str| format!("{}, {more}", with_wal(wal));
    let with_kafka = |more: &str| format!("{source}, {tables}, {wal}, {}", kafka(more));
    let with_table = |more: &str| format!("{source}, {wal}, {sink}, tables: [{{name: t, {more}}}]");
    let with_source = |more: &str| format!("{tables}, {wal}, {sink}, source: {{postgres: {{{more}}}}}");
    let cases = [
        (true, with("suspend: no, format: ~")),
        (false, with("suspend: 'no'")),
        (true, with("alerts: {xminAge: 5e8, lagBytes: 1000}")),
        (false, with("alerts: {lagTime: 0s}")),
        (false, with("heartbeat: {interval: 10}")),
        (false, with("heartbeat: {interval: 99ms}")),
        (true, with("heartbeat: {interval: 60m}")),
        (false, with("slotRef: {name: s}")),
        (false, with("publication: {}, publicationRef: {name: p}")),
        (false, with("format: {keyEncoding: Avro}")),
        (false, with("format: {schemaRegistry: {url: 'http://r'}}")),
        (false, with("format: {encoding: Avro, schemaRegistry: {url: 'http://r', tls: {}}}")),
        (false, with("format: {encoding: Avro, schemaRegistry: {url: 'http://u:p@r'}}")),
        (false, with("worker: {image: other}")),
        (false, with_wal("")),
        (true, with_wal("slotRef: {name: s}")),
        (false, with_wal("slotRef: {name: s}, slot: {}")),
        (false, with_wal("wal: {cap: 50}")),
        (true, with_wal("wal: {cap: 1.5G, warnAt: 1499999999}")),
        (false, with_wal("wal: {cap: 1073741824, warnAt: 1Gi}")),
        (true, with_wal("wal: {cap: Unlimited, warnAt: 1Ti}")),
        (false, with_wal("wal: {cap: Unlimited, setServerCap: true}")),
        (true, with_kafka("delivery: AtLeastOnce, producer: {linger.ms: 5}")),
        (false, with_kafka("delivery: AtLeastOnce") + ", worker: {replicas: 2}"),
        (false, with_kafka("producer: {acks: '1'}")),
        (false, with_kafka("producer: {ssl.ca.location: ca.pem}")),
        (false, with_kafka("sasl: {mechanism: Plain, secretRef: {name: k}}")),
        (false, with_table("columns: [x, y]")),
        (true, with_table("columns: [x, 'y']")),
        (false, with_table("topic: a, route: b")),
        (false, with_table("topic: a, outbox: {}")),
        (false, with_table("mask: {v: {optional: true}}")),
        (false, with_table("mask: {v: {replace: x, truncate: 1}}")),
        (false, with_table("where: 'a) OR (b'")),
        (false, with_source("host: h")),
        (false, with_source("secretRef: {name: db}, tls: {mode: Disable, caSecretRef: {name: ca}}")),
    ];
    let head = format!("apiVersion: {API_VERSION}\nkind: CdcPipeline\nmetadata: {{name: NAME}}\n");
    let documents: Vec<_> = cases.iter().map(|(_, spec)| format!("{head}spec: {{{spec}}}")).collect();
    let verdicts = judged_alike(&Namespace::create().await, &documents).await;
    for ((expected, spec), verdict) in cases.iter().zip(verdicts) {
        assert_eq!(verdict, *expected, "{spec}");
    }
}

#[tokio::test]
async fn the_examples_are_admitted() {
    let mut documents = Vec::new();
    for entry in std::fs::read_dir(stack::repo_root().join("examples")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "yaml") {
            for mut object in objects(&std::fs::read_to_string(path).unwrap()) {
                object["metadata"]["name"] = "NAME".into();
                documents.extend((object["apiVersion"] == API_VERSION).then(|| yaml::write(&object)));
            }
        }
    }
    let verdicts = judged_alike(&Namespace::create().await, &documents).await;
    assert!(verdicts.len() >= 6 && !verdicts.contains(&false));
}

#[tokio::test]
async fn a_spec_reads_back_unchanged_and_keeps_the_names_of_its_stream() {
    let namespace = Namespace::create().await;
    namespace.apply(EVERYTHING).await;
    for object in objects(EVERYTHING) {
        let resource = format!("{}.tailrace.dev/{}", object["kind"], object["metadata"]["name"]).replace('"', "");
        assert_eq!(namespace.get(&resource).await["spec"], object["spec"]);
    }
    let patch = async |resource: &str, spec: &Value| {
        let patch = json!({ "spec": spec }).to_string();
        namespace.kubectl(&["patch", resource, "--dry-run=server", "--type=merge", "-p", &patch]).await
    };
    for (resource, spec) in [
        ("cdc/everything", json!({"slot": {"name": "other"}})),
        ("cdc/everything", json!({"slot": null})),
        ("cdc/everything", json!({"slot": null, "wal": null, "slotRef": {"name": "s"}})),
        ("cdc/everything", json!({"publication": {"name": "other"}})),
        ("cdc/everything", json!({"sink": {"kafka": {"topicPrefix": null}}})),
        ("cdc/everything", json!({"sink": {"kafka": {"checkpointTopic": "other"}}})),
        ("cdc/everything", json!({"sink": {"kafka": {"transactionalId": "other"}}})),
        ("cdcpub/everything-published", json!({"name": null})),
        ("cdcslot/everything-guarded", json!({"name": "other"})),
        ("cdcslot/everything-guarded", json!({"plugin": null})),
    ] {
        assert!(patch(resource, &spec).await.failure().contains("cannot be changed"), "{spec}");
    }
    // Nothing has been provisioned, so a wrong database can still be corrected.
    patch("cdc/everything", &json!({"source": {"postgres": {"database": "other"}}, "onGap": "Halt"})).await.success();
}

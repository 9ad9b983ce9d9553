//! Namespaces that share a server and a Kafka.

use serde_json::json;
use tailrace_e2e::*;

use super::fixture::*;

#[tokio::test]
async fn pipelines_of_the_same_longest_name_in_two_namespaces_keep_apart() {
    let f = Fixture::new().await;
    let neighbour = Namespace::create().await;
    let name = format!("{}orders", "orders.eu-1.".repeat(21))[5..].to_owned();
    assert_eq!(name.len(), 253);
    let mut m = f.manifest().spec(json!({"sink": {"kafka": {"topicPrefix": null}}}));
    m.pipeline["metadata"]["name"] = json!(name);

    let mut statuses = Vec::new();
    for ns in [&f.ns, &neighbour] {
        ns.apply(&m.yaml()).await;
        ns.wait_for_condition(&cdc(&m), "Ready", "True", None).await;
        statuses.push(ns.get(&cdc(&m)).await["status"].clone());
    }
    for field in ["slot", "publication", "role", "topicPrefix", "checkpointTopic"] {
        assert_ne!(statuses[0][field], statuses[1][field], "{field}");
    }
    assert_eq!(f.events("Streaming").await.len(), 1);

    // Manifests that were copied from the first namespace, with its names in them.
    let ours = &statuses[0];
    let same_topics = f.manifest().spec(json!({"sink": {"kafka": {"topicPrefix": ours["topicPrefix"]}}}));
    let same_slot = f.manifest().spec(json!({"slot": {"name": ours["slot"], "adopt": true}}));
    for (copy, reason) in [(same_topics, "PipelineConflict"), (same_slot, "OwnedByAnother")] {
        neighbour.apply(&copy.yaml()).await;
        neighbour.wait_for_condition(&cdc(&copy), "Stalled", "True", Some(reason)).await;
    }
    neighbour.kubectl(&["delete", "cdc", "--all", "--timeout=120s"]).await.success();

    assert_eq!(provisioned(&f.db).await, ONE_PIPELINE);
    f.write().await;
    let mut topic = f.kafka.topic(&format!("{}.public.t", ours["topicPrefix"].as_str().unwrap()));
    topic.wait_until_equals(&f.db, "t").await;
    f.finish().await;
}

//! No two pipelines share a slot, a checkpoint or their default topics.
//!
//! Marks in PostgreSQL keep a slot to one ReplicationSlot, and a worker refuses another's checkpoint. What is left
//! to check is what only the two specs show.

use std::sync::atomic::{AtomicU64, Ordering};

use tailrace_crds::CdcPipeline;
use tailrace_spec::{KafkaSink, Owner};

use crate::{
    context::Context,
    reason::Reason,
    reconcile::{Declared, Stop},
};

type Pipeline = Declared<CdcPipeline>;

/// Counts the changes to pipelines that could make a conflict, so that a settled fleet compares none.
#[derive(Default)]
pub struct Claims(AtomicU64);

impl Claims {
    pub fn changed(&self, old: Option<&Pipeline>, new: &Pipeline) {
        if old.is_none_or(|old| !new.asks_the_same_as(old) || rank(old) != rank(new)) {
            self.0.fetch_add(1, Ordering::SeqCst);
        }
    }
}

/// The count of [`Claims`], and the generation, at which a pipeline last had no conflict.
#[derive(Default, PartialEq)]
pub struct Clearance(Option<(u64, Option<i64>)>);

pub fn check(context: &Context, pipeline: &Pipeline, clearance: &mut Clearance) -> Result<(), Stop> {
    let now = Clearance(Some((context.claims.0.load(Ordering::SeqCst), pipeline.metadata.generation)));
    if *clearance == now {
        return Ok(());
    }
    let rivals = context.pipelines.store.state_filter(|other| rank(other) < rank(pipeline));
    if let Some(message) = rivals.iter().find_map(|rival| conflict(pipeline, rival)) {
        return Err(Stop::refused(Reason::PipelineConflict, message));
    }
    *clearance = now;
    Ok(())
}

/// One that has been running keeps what it has, and otherwise the older wins.
fn rank(pipeline: &Pipeline) -> impl Ord {
    let created = pipeline.metadata.creation_timestamp.as_ref();
    (pipeline.status.topic_prefix.is_none(), created, pipeline.namespace(), pipeline.name())
}

fn conflict(ours: &Pipeline, theirs: &Pipeline) -> Option<String> {
    let neighbours = ours.namespace() == theirs.namespace();
    if neighbours && ours.slot_resource() == theirs.slot_resource() {
        let (rival, slot) = (theirs.name(), ours.slot_resource());
        return Some(format!(
            "Pipeline {rival} consumes ReplicationSlot {slot}. Give each pipeline a slot of its own."
        ));
    }
    let (our_sink, their_sink) = (&ours.spec.as_ref().ok()?.sink.kafka, &theirs.spec.as_ref().ok()?.sink.kafka);
    // Default names hold the namespace and the name, so they differ.
    if !is_customised(our_sink) && !is_customised(their_sink) {
        return None;
    }
    let their_brokers = Vec::from_iter(brokers(their_sink, theirs.namespace()));
    brokers(our_sink, ours.namespace()).find(|broker| their_brokers.contains(broker))?;
    let mut names = kafka_names(our_sink, ours).into_iter().zip(kafka_names(their_sink, theirs));
    let ((field, value), _) = names.find(|(ours, theirs)| ours == theirs)?;
    // One tenant is not told another's names.
    let rival =
        if neighbours { format!("Pipeline {}", theirs.name()) } else { "A pipeline in another namespace".into() };
    Some(format!("{rival} uses {value} as its {field} in the same Kafka. Choose another sink.kafka.{field}."))
}

fn is_customised(sink: &KafkaSink) -> bool {
    sink.topic_prefix.is_some() || sink.checkpoint_topic.is_some() || sink.transactional_id.is_some()
}

fn kafka_names(sink: &KafkaSink, pipeline: &Pipeline) -> [(&'static str, String); 3] {
    let owner = Owner::new("", pipeline.namespace(), pipeline.name());
    [
        ("topicPrefix", sink.topic_prefix(&owner)),
        ("checkpointTopic", sink.checkpoint_topic(&owner)),
        ("transactionalId", sink.transactional_id(&owner)),
    ]
}

/// Hosts and ports, with the spellings of a Service's name brought to one.
fn brokers(sink: &KafkaSink, namespace: &str) -> impl Iterator<Item = String> {
    sink.bootstrap_servers.iter().map(move |server| {
        let (host, port) = server.rsplit_once(':').unwrap_or((server, "9092"));
        let host = host.trim_end_matches(".cluster.local").trim_end_matches(".svc").to_ascii_lowercase();
        if host.contains(['.', ':']) { format!("{host}:{port}") } else { format!("{host}.{namespace}:{port}") }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn pipeline(namespace: &str, name: &str, broker: &str, mut kafka: Value, slot: Option<&str>) -> Pipeline {
        kafka["bootstrapServers"] = json!([broker]);
        let spec = json!({
            "source": {"postgres": {}},
            "tables": [],
            "slotRef": slot.map(|name| json!({"name": name})),
            "sink": {"kafka": kafka},
        });
        serde_json::from_value(json!({"metadata": {"namespace": namespace, "name": name}, "spec": spec})).unwrap()
    }

    #[test]
    fn pipelines_conflict_over_a_slot_or_a_name_in_the_same_kafka() {
        let incumbent = pipeline("shop", "orders", "kafka:9092", json!({}), None);
        let its_kafka = "kafka.shop.svc.cluster.local:9092";
        for (newcomer, expected) in [
            (pipeline("billing", "orders", its_kafka, json!({}), None), None),
            (pipeline("billing", "x", its_kafka, json!({}), Some("orders")), None),
            (pipeline("shop", "x", its_kafka, json!({}), Some("orders")), Some("ReplicationSlot orders")),
            (pipeline("billing", "x", "kafka:9092", json!({"topicPrefix": "shop.orders"}), None), None),
            (pipeline("billing", "x", its_kafka, json!({"topicPrefix": "shop.orders"}), None), Some("topicPrefix")),
            (
                pipeline(
                    "billing",
                    "x",
                    its_kafka,
                    json!({"checkpointTopic": "shop.orders.tailrace-checkpoint"}),
                    None,
                ),
                Some("checkpointTopic"),
            ),
            (
                pipeline("shop", "x", "kafka:9092", json!({"transactionalId": "shop.orders.tailrace"}), None),
                Some("transactionalId"),
            ),
        ] {
            match (conflict(&newcomer, &incumbent), expected) {
                (Some(message), Some(words)) => assert!(message.contains(words), "{message}"),
                (found, expected) => assert_eq!(found.as_deref(), expected),
            }
        }
    }
}

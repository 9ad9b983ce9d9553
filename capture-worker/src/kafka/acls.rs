use std::{collections::BTreeSet, fmt};

use serde::Serialize;
use tailrace_spec::{Delivery, runtime::WorkerConfig};

/// What the pipeline's Kafka user must be allowed on one resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Acl {
    /// `Topic` or `TransactionalId`.
    pub resource: &'static str,
    pub name: String,
    /// It covers every name that starts with `name`.
    pub prefixed: bool,
    pub operations: Vec<&'static str>,
}

impl fmt::Display for Acl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pattern = if self.prefixed { "prefixed" } else { "literal" };
        write!(f, "{} {} ({pattern}): {}", self.resource, self.name, self.operations.join(", "))
    }
}

/// `Read` is for the checkpoint, for recovery and for `verify`; `DescribeConfigs` for a topic's size limit. A route may
/// give any topic, so it shows as `*`, to be narrowed by whoever knows its values.
pub fn acls(config: &WorkerConfig) -> Vec<Acl> {
    let prefix = format!("{}.", config.topic_prefix);
    let named = config.tables.iter().filter_map(|table| match (&table.route, &table.outbox) {
        (Some(_), _) => Some("*"),
        (None, Some(outbox)) => Some(&*outbox.topic),
        (None, None) => table.topic.as_deref(),
    });
    let others = named.chain([&*config.checkpoint_topic]).chain(config.heartbeat.topic.as_deref());
    let mut operations = vec!["Write", "Read", "Describe", "DescribeConfigs"];
    operations.extend(config.kafka.topics.create.then_some("Create"));
    let topic =
        |name: &str, prefixed| Acl { resource: "Topic", name: name.into(), prefixed, operations: operations.clone() };
    let mut acls = BTreeSet::from([topic(&prefix, true)]);
    acls.extend(others.filter(|name| !name.starts_with(&prefix)).map(|template| match template.split_once('{') {
        Some(("", _)) => topic("*", false),
        Some((start, _)) => topic(start, true),
        None => topic(template, false),
    }));
    if config.kafka.delivery == Delivery::ExactlyOnce {
        let name = config.transactional_id.clone();
        acls.insert(Acl { resource: "TransactionalId", name, prefixed: false, operations: vec!["Write", "Describe"] });
    }
    acls.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures;

    #[test]
    fn topics_outside_the_prefix_get_their_own() {
        let mut config = fixtures::config(&["a", "b", "c"]);
        config.tables[0].topic = Some("events.{table}".into());
        config.tables[1].outbox = Some(Default::default());
        config.heartbeat.topic = Some("beats".into());
        let found: Vec<_> = acls(&config).into_iter().map(|acl| (acl.name, acl.prefixed)).collect();
        let expected = [
            ("beats", false),
            ("events.", true),
            ("outbox.event.", true),
            ("shop.orders.", true),
            ("shop.orders.tailrace", false),
        ];
        assert_eq!(found, expected.map(|(name, prefixed)| (name.to_owned(), prefixed)));
    }
}

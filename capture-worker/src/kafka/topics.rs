//! Finding, creating and describing topics.

use std::{collections::BTreeMap, ops::Range};

use futures::executor::block_on;
use rdkafka::{
    admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication},
    client::Client,
    error::{KafkaError, RDKafkaErrorCode as Code},
};
use tailrace_spec::{Topics, runtime::Reason};

use super::{Link, link::REQUEST_TIMEOUT, settings};
use crate::fault::Fault;

const WEEK_MS: &str = "604800000";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// The rows of a keyed table.
    Compacted,
    Plain,
    Checkpoint,
}

impl Purpose {
    pub fn of(compacted: bool) -> Self {
        if compacted { Self::Compacted } else { Self::Plain }
    }

    fn config(self, declared: &Topics) -> BTreeMap<&str, &str> {
        let declared = declared.config.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        match self {
            Self::Compacted => {
                [("cleanup.policy", "compact"), ("min.compaction.lag.ms", WEEK_MS), ("delete.retention.ms", WEEK_MS)]
                    .into_iter()
                    .chain(declared)
                    .collect()
            }
            // Compaction would refuse null keys, and drop an outbox's earlier events.
            Self::Plain => [("cleanup.policy", "delete")]
                .into_iter()
                .chain(declared.filter(|(key, _)| *key != "cleanup.policy"))
                .collect(),
            Self::Checkpoint => {
                [("cleanup.policy", "compact"), ("segment.bytes", "67108864"), ("max.message.bytes", "8388608")]
                    .into_iter()
                    .chain(declared.filter(|(key, _)| *key == "min.insync.replicas"))
                    .collect()
            }
        }
    }
}

/// `None` if the topic does not exist. `collect_errors` polls the client, so that a failure can name its cause.
pub(super) fn partition_count(
    link: &Link,
    client: &Client<Link>,
    topic: &str,
    collect_errors: impl Fn(),
) -> Result<Option<i32>, Fault> {
    let action = format!("Describe topic {topic}");
    link.wait_for("a leader election", || {
        let metadata = client.fetch_metadata(Some(topic), REQUEST_TIMEOUT).map_err(|error| {
            collect_errors();
            link.failed("connect", &error)
        })?;
        let Some(found) = metadata.topics().first() else { return Ok(None) };
        match found.error().map(Code::from) {
            None => Ok(Some(Some(found.partitions().len() as i32))),
            Some(Code::UnknownTopicOrPartition) => Ok(Some(None)),
            Some(Code::LeaderNotAvailable) => Ok(None),
            Some(code) => Err(link.fault(&action, code)),
        }
    })
}

/// The offsets that `client` can read in each partition; none if the topic does not exist.
pub(super) fn extents(
    link: &Link,
    client: &Client<Link>,
    topic: &str,
    collect_errors: impl Fn(),
) -> Result<Vec<Range<i64>>, Fault> {
    let extent = |partition| {
        link.wait_for("a leader election", || match client.fetch_watermarks(topic, partition, REQUEST_TIMEOUT) {
            Ok((low, high)) => Ok(Some(low..high)),
            Err(KafkaError::MetadataFetch(
                Code::NotLeaderForPartition | Code::UnknownTopicOrPartition | Code::OffsetNotAvailable,
            )) => Ok(None),
            Err(error) => Err(link.failed(&format!("Describe topic {topic}"), &error)),
        })
    };
    (0..partition_count(link, client, topic, collect_errors)?.unwrap_or(0)).map(extent).collect()
}

/// Creates those of `topics` that `count` does not find, in one request, and waits for them.
pub fn ensure_topics(
    link: &Link,
    topics: &[(&str, Purpose)],
    count: impl Fn(&str) -> Result<Option<i32>, Fault>,
) -> Result<(), Fault> {
    let declared = &link.config.kafka.topics;
    let mut missing = BTreeMap::new();
    for &(name, purpose) in topics {
        if count(name)?.is_some() {
            continue;
        }
        let (partitions, kind) = match purpose {
            Purpose::Checkpoint => (1, " with one partition and cleanup.policy=compact"),
            _ => (declared.partitions.unwrap_or(-1), ""),
        };
        if !declared.create {
            let message = format!("Topic {name} does not exist. Create it{kind}, or set sink.kafka.topics.create.");
            return Err(Fault::retry(Reason::SinkRefused, message));
        }
        let replication = TopicReplication::Fixed(declared.replication_factor.unwrap_or(-1));
        let config = purpose.config(declared).into_iter().collect();
        missing.insert(name, NewTopic { config, ..NewTopic::new(name, partitions, replication) });
    }
    if missing.is_empty() {
        return Ok(());
    }
    let outcomes = with_admin(link, |admin, options| block_on(admin.create_topics(missing.values(), options)))?;
    if let Some((name, code)) = outcomes.into_iter().filter_map(Result::err).find(|e| e.1 != Code::TopicAlreadyExists) {
        return Err(link.fault(&format!("Create topic {name}"), code));
    }
    missing.keys().try_for_each(|name| link.wait_for("a new topic", || count(name)).map(drop))
}

/// The topic's `max.message.bytes`.
pub(super) fn size_limit(link: &Link, topic: &str) -> Result<usize, Fault> {
    let described = with_admin(link, |admin, options| {
        block_on(admin.describe_configs(&[ResourceSpecifier::Topic(topic)], options))
    })?;
    let limit =
        described.iter().flatten().find_map(|found| found.get("max.message.bytes")?.value.as_ref()?.parse().ok());
    // The crate drops the error of a single resource, and a refusal is the one that leaves it empty.
    limit.ok_or_else(|| link.fault(&format!("DescribeConfigs of topic {topic}"), Code::TopicAuthorizationFailed))
}

fn with_admin<T>(
    link: &Link,
    call: impl FnOnce(&AdminClient<Link>, &AdminOptions) -> rdkafka::error::KafkaResult<T>,
) -> Result<T, Fault> {
    let failed = |error| link.failed("manage topics", &error);
    let admin = settings::connection(&link.config).create_with_context(link.clone()).map_err(failed)?;
    let patience = Some(6 * REQUEST_TIMEOUT);
    let outcome = call(&admin, &AdminOptions::new().request_timeout(patience).operation_timeout(patience));
    // Its polling thread takes a tenth of a second to end.
    std::thread::spawn(move || drop(admin));
    outcome.map_err(failed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declared_settings_cannot_compact_a_keyless_topic_or_expire_the_checkpoint() {
        let config = [("cleanup.policy", "compact,delete"), ("retention.ms", "1"), ("min.insync.replicas", "2")];
        let declared = Topics { config: config.map(|(k, v)| (k.into(), v.into())).into(), ..Topics::default() };
        assert_eq!(Purpose::Compacted.config(&declared)["cleanup.policy"], "compact,delete");
        assert_eq!(Purpose::Plain.config(&declared)["cleanup.policy"], "delete");
        let checkpoint = Purpose::Checkpoint.config(&declared);
        assert_eq!((checkpoint["cleanup.policy"], checkpoint["min.insync.replicas"]), ("compact", "2"));
        assert!(!checkpoint.contains_key("retention.ms"));
    }
}

//! A consumer that keeps a few numbers for each key, so that it can follow millions of records.
//!
//! Its tables have a column `n` that numbers the key, and a column `v` that rises with each change of the row.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::{Message, Offset, TopicPartitionList};
use serde::Deserialize;
use tailrace_e2e::Kafka;

#[derive(Deserialize)]
struct Event {
    op: char,
    before: Option<Before>,
    after: Option<Row>,
    source: Source,
}

#[derive(Clone, Copy, Deserialize)]
struct Row {
    n: i64,
    v: i64,
}

/// Whole only under `REPLICA IDENTITY FULL`.
#[derive(Deserialize)]
struct Before {
    n: Option<i64>,
}

#[derive(Deserialize)]
struct Source {
    lsn: u64,
}

#[derive(Default)]
struct Key {
    /// The last state that it had, also after a delete.
    row: Option<Row>,
    live: bool,
    lsn: u64,
}

pub struct Replay {
    /// Each `n` with its `v`, sorted.
    pub rows: Vec<(i64, i64)>,
    pub reads: u64,
}

/// Panics if a key steps back, if a row that never changed comes twice, or if a merge by `source.lsn` would drop an event.
pub fn replay(kafka: &Kafka, topic: &str) -> Replay {
    let (mut keys, hasher, mut reads) = (HashMap::<u64, Key>::new(), RandomState::new(), 0);
    scan(kafka, topic, "read_committed", |key, value| {
        let Event { op, after, source, .. } = serde_json::from_slice(value).expect("an event");
        let (state, text) = (keys.entry(hasher.hash_one(key)).or_default(), || String::from_utf8_lossy(value));
        assert!(source.lsn > state.lsn, "source.lsn was {} before {}", state.lsn, text());
        if let (Some(then), Some(now)) = (state.row, after) {
            let restates = op == 'r' && state.live && now.v == then.v && now.v > 0;
            assert!(now.v > then.v || restates, "v was {} before {}", then.v, text());
        }
        *state = Key { row: after.or(state.row), live: after.is_some(), lsn: source.lsn };
        reads += u64::from(op == 'r');
    });
    let mut rows =
        Vec::from_iter(keys.values().filter(|key| key.live).filter_map(|key| key.row).map(|it| (it.n, it.v)));
    rows.sort_unstable();
    Replay { rows, reads }
}

/// The rows of a table with a full identity, whose read may start again. Only a keyed one may restate a row.
pub fn rows(kafka: &Kafka, topic: &str, keyed: bool) -> Vec<(i64, i64)> {
    let (mut rows, mut misfit) = (HashMap::new(), None);
    scan(kafka, topic, "read_committed", |_, value| {
        let Event { op, before, after, .. } = serde_json::from_slice(value).expect("an event");
        if op == 't' {
            (rows, misfit) = (HashMap::new(), None);
        }
        let removed = before.map(|before| rows.remove(&before.n.expect("a whole row")));
        let replaced = after.and_then(|row| rows.insert(row.n, row.v));
        if !keyed && (replaced.is_some() || removed == Some(None)) {
            misfit.get_or_insert_with(|| String::from_utf8_lossy(value).into_owned());
        }
    });
    assert_eq!(misfit, None, "an event since the last truncate does not fit the rows before it");
    let mut rows = Vec::from_iter(rows);
    rows.sort_unstable();
    rows
}

/// Counts the rows of reads, those in aborted transactions included.
pub fn reads_sent(kafka: &Kafka, topic: &str) -> u64 {
    let (read, mut reads) = (memchr::memmem::Finder::new(r#""op":"r""#), 0);
    scan(kafka, topic, "read_uncommitted", |_, value| reads += u64::from(read.find(value).is_some()));
    reads
}

/// Visits the key and value of each record but the tombstones. The topic has one partition.
fn scan(kafka: &Kafka, topic: &str, isolation: &str, mut visit: impl FnMut(&[u8], &[u8])) {
    let mut config = kafka.client_config();
    config.set("group.id", "tests").set("enable.auto.commit", "false").set("enable.partition.eof", "true");
    config.set("isolation.level", isolation).set("fetch.wait.max.ms", "10").set("fetch.queue.backoff.ms", "5");
    let (consumer, mut assignment) = (config.create::<BaseConsumer>().unwrap(), TopicPartitionList::new());
    assignment.add_partition_offset(topic, 0, Offset::Beginning).unwrap();
    consumer.assign(&assignment).unwrap();
    let mut heard = Instant::now();
    loop {
        match consumer.poll(Duration::from_secs(1)) {
            Some(Ok(record)) => {
                record.payload().into_iter().for_each(|value| visit(record.key().unwrap_or_default(), value));
                heard = Instant::now();
            }
            Some(Err(KafkaError::PartitionEOF(_))) => return,
            other => assert!(heard.elapsed().as_secs() < 120, "{topic} stays silent: {other:?}"),
        }
    }
}

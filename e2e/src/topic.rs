//! Reading a topic as it grows.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use crate::background::blocking;
use crate::{Database, Record, eventually, fold, repeated_position};

/// How long a broker may stay silent before an attempt to read fails.
const SILENCE: Duration = Duration::from_secs(10);

/// Keeps what it has read, and reads on from there.
pub struct Topic {
    name: String,
    consumer: Arc<BaseConsumer>,
    records: Vec<Record>,
    next: HashMap<i32, i64>,
}

impl Topic {
    pub(crate) fn new(mut config: ClientConfig, name: &str, isolation: &str) -> Self {
        let consumer = config
            .set("group.id", "tests")
            .set("isolation.level", isolation)
            .set("enable.auto.commit", "false")
            .set("enable.partition.eof", "true")
            .set("auto.offset.reset", "earliest")
            .set("fetch.wait.max.ms", "10")
            .set("fetch.queue.backoff.ms", "10")
            .create()
            .expect("a consumer");
        Self { name: name.to_owned(), consumer: Arc::new(consumer), records: Vec::new(), next: HashMap::new() }
    }

    /// Every record up to the present end, in order within each partition. Fails if the topic does not exist.
    pub async fn try_read(&mut self) -> anyhow::Result<&[Record]> {
        let (consumer, name, next) = (self.consumer.clone(), self.name.clone(), self.next.clone());
        let new = blocking(move || read_to_end(&consumer, &name, &next)).await.with_context(|| self.name.clone())?;
        self.next.extend(new.iter().map(|record| (record.partition, record.offset + 1)));
        self.records.extend(new);
        Ok(&self.records)
    }

    /// Waits until `check` accepts the records, and gives them.
    pub async fn wait_until(&mut self, what: &str, check: impl Fn(&[Record]) -> bool) -> &[Record] {
        eventually(&format!("{what} in {}", self.name), async || {
            let records = self.try_read().await?;
            ensure!(check(records), "it has {} records; the last is {:?}", records.len(), records.last());
            Ok(())
        })
        .await;
        &self.records
    }

    /// Waits for at least `count` records, and gives all.
    pub async fn wait_for(&mut self, count: usize) -> &[Record] {
        self.wait_until(&format!("{count} records"), |records| records.len() >= count).await
    }

    /// Every record up to the present end, once the topic exists.
    pub async fn read(&mut self) -> &[Record] {
        self.wait_for(0).await
    }

    /// Waits until the topic, folded, equals a table or view. It takes Debezium envelopes in plain JSON.
    pub async fn wait_until_equals(&mut self, db: &Database, table: &str) -> &[Record] {
        eventually(&format!("{} to equal {table}", self.name), async || {
            // While records pour in, comparing would only slow them down.
            let before = self.records.len();
            let now = self.try_read().await?.len();
            ensure!(now - before < 1000, "records are still arriving; it has {now}");
            db.compare(table, &fold(&self.records)).await
        })
        .await;
        &self.records
    }

    /// Panics if a record read so far repeats a position or is out of order.
    #[track_caller]
    pub fn assert_exactly_once(&self) {
        if let Some(record) = repeated_position(&self.records) {
            panic!("{} repeats or reorders position {:?}: {record:?}", self.name, record.position());
        }
    }
}

fn read_to_end(consumer: &BaseConsumer, name: &str, next: &HashMap<i32, i64>) -> anyhow::Result<Vec<Record>> {
    let metadata = consumer.fetch_metadata(Some(name), SILENCE)?;
    let topic = metadata.topics().first().context("no metadata")?;
    if let Some(error) = topic.error() {
        bail!("{error:?}");
    }
    let mut unfinished: HashSet<_> = topic.partitions().iter().map(|partition| partition.id()).collect();
    let mut assignment = TopicPartitionList::new();
    for partition in &unfinished {
        assignment.add_partition_offset(name, *partition, Offset::Offset(next.get(partition).copied().unwrap_or(0)))?;
    }
    consumer.assign(&assignment)?;

    let mut records = Vec::new();
    let mut heard = Instant::now();
    while !unfinished.is_empty() && heard.elapsed() < SILENCE {
        match consumer.poll(Duration::from_millis(200)) {
            Some(Ok(message)) => records.push(Record::from_message(&message)),
            Some(Err(KafkaError::PartitionEOF(partition))) => drop(unfinished.remove(&partition)),
            // The client recovers from a lost connection by itself.
            Some(Err(_)) | None => continue,
        }
        heard = Instant::now();
    }
    consumer.unassign()?;
    ensure!(unfinished.is_empty(), "no answer for partitions {unfinished:?}");
    Ok(records)
}

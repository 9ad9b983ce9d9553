//! Tells when a consumer could first read the last event, without a consumer competing for the cores meanwhile.
//!
//! During a run only the topics' committed end offsets are sampled. Reading the topics afterwards checks the output,
//! and gives the offsets to look up in the samples.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::{Message, Offset, TopicPartitionList};
use serde_json::value::RawValue;
use tailrace_e2e::Kafka;

use crate::usage::cpu_seconds;

const TIMEOUT: Duration = Duration::from_secs(120);

/// What one topic, with one partition, must hold in the end.
pub struct Expected {
    pub topic: String,
    pub events: i64,
    /// The path to an integer in each value, and the sum of them all.
    pub checksum: Option<(Vec<String>, i64)>,
}

#[derive(Clone)]
pub struct Sample {
    pub at: Instant,
    pub cpu_seconds: f64,
    ends: HashMap<String, i64>,
}

pub struct Progress {
    consumer: BaseConsumer,
    expected: Vec<Expected>,
    samples: Vec<Sample>,
}

pub fn consumer(kafka: &Kafka, isolation: &str) -> BaseConsumer {
    let mut config = kafka.client_config();
    config.set("group.id", "bench").set("enable.auto.commit", "false").set("isolation.level", isolation);
    config.set("enable.partition.eof", "true").set("fetch.queue.backoff.ms", "5").set("socket.nagle.disable", "true");
    config.create().expect("a consumer")
}

/// The integer at `path` in a JSON document.
pub fn integer_at(json: &[u8], path: &[impl AsRef<str>]) -> Option<i64> {
    let mut value: &RawValue = serde_json::from_slice(json).ok()?;
    for name in path {
        value = serde_json::from_str::<HashMap<&str, &RawValue>>(value.get()).ok()?.remove(name.as_ref())?;
    }
    value.get().parse().ok()
}

impl Progress {
    pub fn new(kafka: &Kafka, expected: Vec<Expected>) -> Self {
        Self { consumer: consumer(kafka, "read_committed"), expected, samples: Vec::new() }
    }

    pub fn events(&self) -> i64 {
        self.expected.iter().map(|expected| expected.events).sum()
    }

    fn partitions(&self, offset: Offset) -> TopicPartitionList {
        let mut partitions = TopicPartitionList::new();
        for expected in &self.expected {
            partitions.add_partition_offset(&expected.topic, 0, offset).expect("a valid offset");
        }
        partitions
    }

    fn ends(&self) -> HashMap<String, i64> {
        let ends = self.consumer.offsets_for_times(self.partitions(Offset::End), TIMEOUT).expect("end offsets");
        ends.elements().iter().map(|end| (end.topic().to_owned(), end.offset().to_raw().unwrap_or(0))).collect()
    }

    /// Samples until the topics are long enough and have stopped growing. Commit markers take offsets too.
    pub fn watch(&mut self, pid: u32) {
        let interval = Duration::from_millis(25 + self.expected.len() as u64 / 5);
        let mut grew = Instant::now();
        loop {
            let sample = Sample { ends: self.ends(), at: Instant::now(), cpu_seconds: cpu_seconds(pid) };
            let offsets: i64 = sample.ends.values().sum();
            if self.samples.last().is_none_or(|last| last.ends != sample.ends) {
                grew = sample.at;
                self.samples.push(sample);
            } else if offsets >= self.events() && grew.elapsed() > Duration::from_secs(2) {
                return;
            }
            assert!(grew.elapsed() < TIMEOUT, "delivery stalled at about {offsets} of {} events", self.events());
            std::thread::sleep(interval);
        }
    }

    /// Checks the output, and gives the first sample in which all of it was readable.
    pub fn finish(&self) -> Sample {
        let last_offsets = self.check();
        let complete = |sample: &&Sample| last_offsets.iter().all(|(topic, last)| sample.ends[*topic] > *last);
        self.samples.iter().find(complete).expect("a sample with every event").clone()
    }

    /// Reads and checks the output, and gives the offset of each topic's last event.
    pub fn check(&self) -> Vec<(&str, i64)> {
        let mut read: HashMap<&str, Read> = self.expected.iter().map(|e| (e.topic.as_str(), Read::new(e))).collect();
        self.consumer.assign(&self.partitions(Offset::Beginning)).expect("an assignment");
        let mut unfinished = self.expected.len();
        while unfinished > 0 {
            match self.consumer.poll(TIMEOUT).expect("an answer from Kafka") {
                Ok(message) => read.get_mut(message.topic()).expect("an assigned topic").add(&message),
                Err(KafkaError::PartitionEOF(_)) => unfinished -= 1,
                Err(error) => panic!("reading the output: {error}"),
            }
        }
        read.values().for_each(Read::check);
        read.into_iter().map(|(topic, read)| (topic, read.last_offset)).collect()
    }
}

struct Read<'a> {
    expected: &'a Expected,
    events: i64,
    sum: i64,
    last_offset: i64,
}

impl<'a> Read<'a> {
    fn new(expected: &'a Expected) -> Self {
        Self { expected, events: 0, sum: 0, last_offset: -1 }
    }

    fn add(&mut self, message: &impl Message) {
        self.events += 1;
        self.last_offset = message.offset();
        if let Some((path, _)) = &self.expected.checksum {
            let value = message.payload().unwrap_or_default();
            self.sum += integer_at(value, path)
                .unwrap_or_else(|| panic!("no {path:?} in {:.500}", String::from_utf8_lossy(value)));
        }
    }

    fn check(&self) {
        let Expected { topic, events, checksum } = self.expected;
        assert_eq!(self.events, *events, "the number of events in {topic}");
        if let Some((path, sum)) = checksum {
            assert_eq!(self.sum, *sum, "the sum of {path:?} in {topic}");
        }
    }
}

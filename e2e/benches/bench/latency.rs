//! The time from a commit to its consumer, at 1,000 transactions a second.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::{Message, Offset, TopicPartitionList};
use serde_json::json;
use tailrace_e2e::{Database, Kafka, Process, stack};
use tailrace_spec::Delivery;

use crate::contender::{Aim, Contender, Pipeline};
use crate::lab::Lab;
use crate::progress::{consumer, integer_at};
use crate::report::percentile;

const ISOLATIONS: [&str; 2] = ["read_uncommitted", "read_committed"];
const CLIENTS: u64 = 2;

pub const STAMPED_INSERT: &str = "INSERT INTO marks (sent) VALUES (extract(epoch FROM clock_timestamp()) * 1e6)";

pub async fn run(lab: &Lab) {
    // The first round only warms the JVMs, the broker's included.
    for round in 0..=lab.runs() {
        for contender in lab.pipelines() {
            measure(lab, contender, Delivery::ExactlyOnce, round > 0).await;
        }
        // Shows what Kafka's transactions cost.
        if round > 0 && lab.wants(Contender::Tailrace) {
            measure(lab, Contender::Tailrace, Delivery::AtLeastOnce, true).await;
        }
    }
}

async fn measure(lab: &Lab, contender: Contender, delivery: Delivery, counted: bool) {
    let db = lab.database().await;
    let mut pipeline = Pipeline::new(lab, &db, contender, Aim::Latency);
    pipeline.manifest = pipeline.manifest.clone().spec(json!({"sink": {"kafka": {"delivery": delivery}}}));
    pipeline.start_streaming().await;

    let transactions = lab.size(30_000 / CLIENTS) * CLIENTS;
    let readers = ISOLATIONS.map(|isolation| {
        let stamps = Stamps::new(&lab.kafka, &pipeline.topic("marks"), isolation);
        tokio::task::spawn_blocking(move || (0..transactions).map(|_| stamps.next_delay_ms()).collect::<Vec<_>>())
    });
    write(&db, transactions).await;

    for (isolation, reader) in ISOLATIONS.into_iter().zip(readers) {
        let delays = reader.await.expect("every event");
        // The first third is warm-up.
        let delays = &delays[delays.len() / 3..];
        let name = if delivery == Delivery::AtLeastOnce { "AtLeastOnce" } else { isolation };
        let (p50, p99) = (format!("p50 ms, {name}"), format!("p99 ms, {name}"));
        if counted && (delivery == Delivery::ExactlyOnce || isolation == ISOLATIONS[0]) {
            lab.report.add(contender, &[(&p50, percentile(delays, 0.5)), (&p99, percentile(delays, 0.99))]);
        }
    }
    pipeline.finish().await;
    lab.discard(db).await;
}

async fn write(db: &Database, transactions: u64) {
    let folder = stack::scratch();
    let script = folder.path().join("insert.sql");
    std::fs::write(&script, STAMPED_INSERT).expect("a script");
    let mut pgbench = db.pgbench(&[
        "--no-vacuum",
        "--protocol=prepared",
        "--rate=1000",
        &format!("--client={CLIENTS}"),
        &format!("--transactions={}", transactions / CLIENTS),
        &format!("--file={}", script.display()),
    ]);
    pgbench.env("PGSSLMODE", "disable");
    Process::spawn(pgbench).wait().await.success();
}

/// Follows the rows that [`STAMPED_INSERT`] writes.
pub struct Stamps(BaseConsumer);

impl Stamps {
    pub fn new(kafka: &Kafka, topic: &str, isolation: &str) -> Self {
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition_offset(topic, 0, Offset::Beginning).expect("a valid offset");
        let consumer = consumer(kafka, isolation);
        consumer.assign(&partitions).expect("an assignment");
        Self(consumer)
    }

    /// Waits for the next stamped row, and tells how long ago it was written.
    pub fn next_delay_ms(&self) -> f64 {
        loop {
            let message = match self.0.poll(Duration::from_secs(120)).expect("another event") {
                Err(KafkaError::PartitionEOF(_)) => continue,
                message => message.expect("a record"),
            };
            let now = SystemTime::now().duration_since(UNIX_EPOCH).expect("a time after 1970");
            if let Some(sent) = integer_at(message.payload().unwrap_or_default(), &["after", "sent"]) {
                return (now.as_micros() as i64 - sent) as f64 / 1000.0;
            }
        }
    }
}

//! Tailrace and Debezium behind one interface, set up to write the same records.

use clap::ValueEnum;
use serde_json::{Value, json};
use tailrace_e2e::{Database, Debezium, Manifest, Process, Record, unique};

use crate::lab::Lab;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Contender {
    Tailrace,
    /// Debezium as it comes
    Debezium,
    /// Debezium, tuned
    Tuned,
    /// A reader that discards what it reads
    Limit,
}

impl Contender {
    pub fn name(self) -> String {
        self.to_possible_value().expect("a name").get_name().to_owned()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    Snapshot,
    Backlog,
    Latency,
}

/// Tailrace's default, which Debezium is given too.
const COMPRESSION: &str = "lz4";

/// One contender's capture of every table in a database. It can be stopped and resumed.
pub struct Pipeline<'a> {
    pub contender: Contender,
    /// What Tailrace runs. Its name is the slot's and the topic prefix for Debezium too.
    pub manifest: Manifest,
    connector: Value,
    process: Option<Process>,
    lab: &'a Lab,
    db: &'a Database,
}

impl<'a> Pipeline<'a> {
    pub fn new(lab: &'a Lab, db: &'a Database, contender: Contender, aim: Aim) -> Self {
        let manifest = Manifest::new(db, &lab.kafka, &["public.*"]);
        let spec = json!({
            "slot": {"name": manifest.name()},
            "wal": {"cap": "Unlimited"},
            "snapshot": {"mode": if aim == Aim::Snapshot { "Initial" } else { "Never" }},
        });
        let manifest = manifest.spec(spec).database_url(&format!("{}?sslmode=disable", db.url()));
        let connector = Debezium::config(manifest.name(), db, connector_settings(contender, aim));
        Self { contender, manifest, connector, process: None, lab, db }
    }

    pub fn name(&self) -> &str {
        self.manifest.name()
    }

    pub fn topic(&self, table: &str) -> String {
        self.manifest.topic(&format!("public.{table}"))
    }

    /// Gives the id of the process that does the work.
    pub async fn start(&mut self) -> u32 {
        if self.contender == Contender::Tailrace {
            return self.process.insert(self.manifest.run()).pid();
        }
        let worker = self.lab.worker(self.contender).await;
        worker.add(self.name(), &self.connector).await;
        worker.pid()
    }

    /// Starts it, and waits until a change has come through.
    pub async fn start_streaming(&mut self) -> u32 {
        let pid = self.start().await;
        self.db
            .wait_until(&format!(
                "SELECT state = 'streaming' FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid
                 WHERE slot_name = '{}'",
                self.name()
            ))
            .await;
        self.pass_mark().await;
        pid
    }

    /// Writes a row, and waits until a `read_committed` consumer has it.
    pub async fn pass_mark(&self) {
        let mark = unique("mark");
        self.db.execute(&format!("INSERT INTO marks (note) VALUES ('{mark}')")).await;
        // Searching the bytes works in every encoding.
        let is_mark =
            |record: &Record| String::from_utf8_lossy(record.value.as_deref().unwrap_or_default()).contains(&mark);
        self.lab.kafka.topic(&self.topic("marks")).wait_until(&mark, |records| records.iter().any(is_mark)).await;
    }

    /// Kills Tailrace, and takes `standby` for it from here on.
    pub fn kill_and_replace(&mut self, standby: Process) {
        self.process.replace(standby).expect("a running Tailrace").kill();
    }

    pub async fn stop(&mut self) {
        match self.process.take() {
            Some(mut process) => drop(process.terminate().await.success()),
            None => self.lab.worker(self.contender).await.remove(self.name()).await,
        }
    }

    /// Stops it, and deletes its slot and topics.
    pub async fn finish(mut self) {
        self.stop().await;
        let slot = format!("FROM pg_replication_slots WHERE slot_name = '{}'", self.name());
        self.db.wait_until(&format!("SELECT NOT EXISTS (SELECT {slot} AND active)")).await;
        self.db.execute(&format!("SELECT pg_drop_replication_slot(slot_name) {slot}")).await;
        self.lab.kafka.delete_topics(self.name()).await;
    }
}

fn connector_settings(contender: Contender, aim: Aim) -> Value {
    let mut settings = json!({
        "database.sslmode": "disable",
        "snapshot.mode": if aim == Aim::Snapshot { "initial" } else { "no_data" },
        "decimal.handling.mode": "string",
        "time.precision.mode": "isostring",
        "key.converter": "org.apache.kafka.connect.json.JsonConverter",
        "key.converter.schemas.enable": "false",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter.schemas.enable": "false",
        "producer.override.acks": "all",
        "producer.override.compression.type": COMPRESSION,
    });
    if contender == Contender::Tuned {
        for (name, value) in [
            ("max.batch.size", "16384"),
            ("max.queue.size", "65536"),
            ("poll.interval.ms", "5"),
            ("snapshot.fetch.size", "20000"),
            ("snapshot.max.threads", "2"),
            ("producer.override.batch.size", if aim == Aim::Latency { "16384" } else { "1000000" }),
            ("producer.override.buffer.memory", "134217728"),
            ("producer.override.enable.idempotence", "true"),
            ("producer.override.max.in.flight.requests.per.connection", "5"),
            ("producer.override.linger.ms", if aim == Aim::Latency { "0" } else { "20" }),
        ] {
            settings[name] = value.into();
        }
    }
    settings
}

//! The servers that all benchmarks share.

use std::time::Duration;

use tailrace_e2e::{Database, Debezium, Kafka, Postgres, SchemaRegistry, unique};
use tokio::sync::OnceCell;

use crate::Options;
use crate::contender::Contender;
use crate::report::Report;

pub struct Lab {
    pub report: Report,
    pub kafka: Kafka,
    options: Options,
    postgres: Postgres,
    default_worker: OnceCell<Debezium>,
    tuned_worker: OnceCell<Debezium>,
    registry: OnceCell<SchemaRegistry>,
}

pub fn scaled(scale: f64, size: u64) -> u64 {
    ((size as f64 * scale) as u64).max(1)
}

impl Lab {
    pub async fn start(options: Options) -> Self {
        let postgres = Postgres::builder()
            .setting("shared_buffers", "1GB")
            .setting("max_wal_size", "20GB")
            .setting("max_replication_slots", "2000")
            .setting("max_connections", "300")
            .setting("checkpoint_timeout", "1d")
            // It would take a core from whichever contender happened to be running.
            .setting("autovacuum", "off")
            .hba("host all postgres 127.0.0.1/32 trust");
        let kafka = Kafka::builder()
            .optimized()
            .secure()
            .setting("message.max.bytes", "8388608")
            .setting("log.segment.delete.delay.ms", "0")
            .setting("log.index.size.max.bytes", "10485760")
            .setting("broker.session.timeout.ms", "60000");
        Self {
            report: Report::new(&options),
            postgres: postgres.start().await,
            kafka: kafka.start().await,
            options,
            default_worker: OnceCell::new(),
            tuned_worker: OnceCell::new(),
            registry: OnceCell::new(),
        }
    }

    pub fn wants(&self, contender: Contender) -> bool {
        self.options.only.is_empty() || self.options.only.contains(&contender)
    }

    /// The chosen contenders that deliver to Kafka.
    pub fn pipelines(&self) -> Vec<Contender> {
        [Contender::Tailrace, Contender::Debezium, Contender::Tuned].into_iter().filter(|c| self.wants(*c)).collect()
    }

    pub fn runs(&self) -> usize {
        self.options.runs.into()
    }

    pub fn size(&self, size: u64) -> u64 {
        scaled(self.options.scale, size)
    }

    pub fn seconds(&self, seconds: u64) -> Duration {
        Duration::from_secs(self.size(seconds))
    }

    /// The Connect worker of a Debezium contender. It stays up, so that its JVM stays warm.
    pub async fn worker(&self, contender: Contender) -> &Debezium {
        let worker = if contender == Contender::Tuned { &self.tuned_worker } else { &self.default_worker };
        worker.get_or_init(|| Debezium::start_optimized(&self.kafka)).await
    }

    pub async fn registry(&self) -> &SchemaRegistry {
        self.registry.get_or_init(SchemaRegistry::start).await
    }

    /// A new database with the table `marks`, whose rows show that a pipeline has got that far.
    pub async fn database(&self) -> Database {
        let db = self.postgres.create_database(&unique("bench")).await;
        db.execute("CREATE TABLE marks (id serial PRIMARY KEY, note text, sent bigint)").await;
        db
    }

    /// Frees the disk for the next benchmark.
    pub async fn discard(&self, db: Database) {
        db.wait_until("SELECT NOT EXISTS (SELECT FROM pg_replication_slots WHERE active)").await;
        let admin = self.postgres.db();
        admin.execute(&format!("DROP DATABASE {} WITH (FORCE)", db.name())).await;
        admin.execute("CHECKPOINT").await;
    }
}

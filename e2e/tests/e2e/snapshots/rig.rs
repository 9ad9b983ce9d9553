//! A pipeline under `tailrace run`, and its worker's report.

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tailrace_e2e::*;
use tailrace_spec::runtime::{Lsn, Report, State, TableProgress};

pub struct Rig {
    run: Option<Process>,
    pub db: Database,
    pub kafka: Kafka,
    pub manifest: Manifest,
    port: Port,
}

/// A table of `rows` rows, with the key `id`.
pub fn table(name: &str, rows: u64) -> String {
    format!(
        "CREATE TABLE {name} (id int PRIMARY KEY, v text);
        INSERT INTO {name} SELECT n, 'old' FROM generate_series(1, {rows}) n;"
    )
}

pub fn count(records: &[Record], op: &str) -> usize {
    records.iter().filter(|record| record.op() == op).count()
}

impl Rig {
    /// Runs `sql` in a new database. Nothing is started yet.
    pub async fn new(sql: &str, spec: Value) -> Self {
        Self::on(Database::shared().await, sql, spec).await
    }

    /// The pipeline captures `public.*` unless `spec` has tables.
    pub async fn on(db: Database, sql: &str, spec: Value) -> Self {
        db.execute(sql).await;
        let kafka = Kafka::shared();
        let manifest = Manifest::new(&db, &kafka, &["public.*"]).spec(json!({"heartbeat": {"interval": "1s"}}));
        Self { run: None, db, kafka, manifest: manifest.spec(spec), port: Port::reserve() }
    }

    /// Holds from the next start.
    pub fn edit(&mut self, patch: Value) {
        self.manifest = self.manifest.clone().spec(patch);
    }

    pub fn limit_rate(&mut self, rows_per_second: Option<u64>) {
        self.edit(json!({"snapshot": {"maxRowsPerSecond": rows_per_second}}));
    }

    /// Kills the last run first.
    pub fn start(&mut self) {
        self.start_with(&[]);
    }

    pub fn start_with(&mut self, flags: &[&str]) {
        self.run = None;
        let address = format!("127.0.0.1:{}", self.port);
        self.run = Some(self.manifest.run_with(&[&["--listen", &address], flags].concat()));
    }

    pub async fn stop(&mut self) {
        self.run().terminate().await.success();
    }

    pub fn run(&mut self) -> &mut Process {
        self.run.as_mut().expect("it was started")
    }

    /// Starts again with a backfill annotation.
    pub fn request(&mut self, words: &str) {
        let value = format!("{} {words}", rand::random::<u32>());
        self.manifest.pipeline["metadata"]["annotations"] = json!({"tailrace.dev/backfill": value});
        self.start();
    }

    pub async fn get(&self, path: &str) -> anyhow::Result<String> {
        Ok(reqwest::get(format!("http://127.0.0.1:{}/{path}", self.port)).await?.text().await?)
    }

    pub async fn report_with<T>(&self, what: &str, find: impl Fn(&Report) -> Option<T>) -> T {
        eventually(what, async || {
            let report = serde_json::from_str(&self.get("report").await?)?;
            find(&report).with_context(|| format!("{report:?}"))
        })
        .await
    }

    pub async fn progress(&self, table: &str, holds: impl Fn(&TableProgress) -> bool) -> TableProgress {
        let name = format!("public.{table}");
        let find = |report: &Report| report.snapshots.iter().find(|it| it.table == name && holds(it)).cloned();
        self.report_with(&format!("the read of {table} to get there"), find).await
    }

    /// Waits for a notice that has `words`.
    pub async fn notice(&self, reason: &str, words: &str) {
        let found = |report: &Report| report.notices.iter().any(|it| it.reason == reason && it.message.contains(words));
        self.report_with(&format!("{reason} with {words:?}"), |report| found(report).then_some(())).await;
    }

    /// Waits until no table is left to read, and everything written so far is in Kafka.
    pub async fn settle(&self) -> Report {
        let now: Lsn = self.db.value("SELECT pg_current_wal_flush_lsn()").await.parse().unwrap();
        let settled =
            |it: &Report| it.state == State::Streaming && it.snapshots.is_empty() && it.confirmed >= Some(now);
        self.report_with("the pipeline to settle", |report| settled(report).then(|| report.clone())).await
    }

    pub fn topic(&self, table: &str) -> Topic {
        self.kafka.topic(&self.manifest.topic(&format!("public.{table}")))
    }

    pub async fn records(&self, table: &str) -> Vec<Record> {
        self.topic(table).read().await.to_vec()
    }

    /// Waits until the topic of `table` gives the rows of `rows`, a table or view.
    pub async fn gives(&self, table: &str, rows: &str) -> Vec<Record> {
        let mut topic = self.topic(table);
        let records = topic.wait_until_equals(&self.db, rows).await.to_vec();
        topic.assert_exactly_once();
        records
    }

    pub async fn equals(&self, table: &str) -> Vec<Record> {
        self.gives(table, table).await
    }

    /// Each table's verdict, by name. Checks that the exit status agrees with them.
    pub async fn verify(&self) -> Value {
        let output = self.manifest.tailrace(&["verify", "-o", "json"]).await;
        let found: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        let tables = found["tables"].as_array().unwrap_or_else(|| panic!("{found}"));
        let differs = tables.iter().any(|table| differences(table) != [0, 0, 0]);
        assert_eq!(output.status.success(), !differs, "{found}");
        let named = tables.iter().map(|it| (it["table"].as_str().unwrap().replace("public.", ""), it.clone()));
        named.chain([("note".into(), found["note"].clone())]).collect()
    }

    /// Checks that verify judges these tables, and finds them equal.
    pub async fn assert_verified(&self, tables: &[&str]) {
        let verdicts = self.verify().await;
        for table in tables {
            assert!(verdicts[table]["topic"].is_string() && differences(&verdicts[table]) == [0, 0, 0], "{verdicts:#}");
        }
    }

    pub async fn wait_for_slot(&self, condition: &str) {
        let query = format!("SELECT FROM pg_replication_slots WHERE database = current_database() AND {condition}");
        eventually(&query, async || {
            ensure!(!self.db.try_rows(&query).await?.is_empty());
            Ok(())
        })
        .await;
    }
}

/// How many keys are missing, extra and different.
pub fn differences(verdict: &Value) -> [u64; 3] {
    ["missing", "extra", "different"].map(|kind| verdict[kind]["count"].as_u64().expect("a count"))
}

//! A pipeline on a server of its own, and the processes that run it.

use anyhow::{Context, ensure};
use serde_json::Value;
use tailrace_e2e::*;
use tailrace_spec::runtime::{Lsn, Reason, Report, State};

/// `tailrace run`, with its report.
pub struct Run {
    pub process: Process,
    port: Port,
}

impl Run {
    pub fn start(manifest: &Manifest, flags: &[&str]) -> Self {
        let port = Port::reserve();
        Self { process: manifest.run_with(&[&["--listen", &format!("127.0.0.1:{port}")], flags].concat()), port }
    }

    /// Starts, and waits until it delivers.
    pub async fn streaming(manifest: &Manifest, flags: &[&str]) -> Self {
        let mut run = Self::start(manifest, flags);
        run.wait_for_streaming().await;
        run
    }

    async fn get(&self, path: &str) -> anyhow::Result<String> {
        // Loading the system's roots for each request would cost more than the request.
        let client =
            reqwest::Client::builder().tls_certs_only([]).timeout(std::time::Duration::from_secs(2)).build()?;
        Ok(client.get(format!("http://127.0.0.1:{}/{path}", self.port)).send().await?.text().await?)
    }

    pub async fn report(&self) -> anyhow::Result<Report> {
        Ok(serde_json::from_str(&self.get("report").await?)?)
    }

    /// How often it has rebuilt its stream.
    pub async fn restarts(&self) -> u32 {
        self.counter("restarts").await
    }

    pub async fn counter(&self, name: &str) -> u32 {
        let page = self.get("metrics").await.unwrap();
        let line = page.lines().find(|line| line.starts_with(&format!("tailrace_worker_{name}_total"))).unwrap();
        line.rsplit(' ').next().unwrap().parse().unwrap()
    }

    pub async fn wait_until(&mut self, what: &str, check: impl Fn(&Report) -> bool) -> Report {
        eventually(what, async || {
            assert!(self.process.is_running(), "it exited before {what}");
            let report = self.report().await?;
            ensure!(check(&report), "{report:?}");
            Ok(report)
        })
        .await
    }

    pub async fn wait_for_streaming(&mut self) {
        self.wait_until("streaming", |report| report.state == State::Streaming && report.snapshots.is_empty()).await;
    }

    /// Waits for a problem of this reason whose message holds `words`.
    pub async fn wait_for_problem(&mut self, reason: Reason, words: &str) {
        let fits = |report: &Report| {
            report.state.problem().is_some_and(|problem| problem.reason == reason && problem.message.contains(words))
        };
        self.wait_until(&format!("{reason} with {words:?}"), fits).await;
    }

    /// Waits until a committed checkpoint covers all that `db` has flushed by now.
    pub async fn catch_up(&mut self, db: &Database) {
        let now = Some(flushed(db).await);
        self.wait_until("a checkpoint of the present", |report| report.confirmed >= now).await;
    }

    pub async fn stop(mut self) {
        self.process.terminate().await.success();
    }

    /// Waits for the exit that a halt causes, and checks its last words.
    pub async fn halts(mut self, reason: Reason, words: &[&str]) -> String {
        let log = self.process.wait().await.failure();
        let (_, cause) = log.rsplit_once("has halted. ").with_context(|| log.clone()).unwrap();
        assert!(cause.starts_with(reason.as_str()) && words.iter().all(|it| cause.contains(it)), "{words:?}: {cause}");
        cause.to_owned()
    }
}

pub async fn flushed(db: &Database) -> Lsn {
    db.value("SELECT pg_current_wal_flush_lsn()").await.parse().unwrap()
}

/// A table `t` and a pipeline for it, on the shared Kafka.
pub struct Rig {
    pub server: Postgres,
    pub db: Database,
    pub kafka: Kafka,
    pub manifest: Manifest,
    pub topic: Topic,
    /// Of the slot and of the publication.
    pub name: String,
}

impl Rig {
    pub async fn new() -> Self {
        Self::on(Postgres::start().await, Kafka::shared()).await
    }

    pub async fn on(server: Postgres, kafka: Kafka) -> Self {
        let db = server.db();
        db.execute("CREATE TABLE t (id int PRIMARY KEY, v text)").await;
        let manifest = Manifest::new(&db, &kafka, &["t"]).spec(serde_json::json!({"heartbeat": {"interval": "1s"}}));
        let (topic, name) = (kafka.topic(&manifest.topic("public.t")), format!("tailrace_default_{}", manifest.name()));
        Self { server, db, kafka, manifest, topic, name }
    }

    pub fn spec(&mut self, patch: Value) {
        self.manifest = self.manifest.clone().spec(patch);
    }

    /// Sends the pipeline's traffic to Kafka through a proxy.
    pub fn kafka_link(&mut self) -> Proxy {
        let proxy = self.kafka.proxy();
        self.manifest = self.manifest.clone().bootstrap(&proxy.address());
        proxy
    }

    /// Sends the pipeline's traffic to PostgreSQL through a proxy, which can stand for a Service too.
    pub fn database_link(&mut self) -> Proxy {
        let proxy = self.db.proxy();
        self.manifest = self.manifest.clone().database_url(&self.db.url_through(&proxy));
        proxy
    }

    /// Makes `server` the one that the rig looks at and writes to, and gives the former one.
    pub fn move_to(&mut self, server: Postgres) -> Postgres {
        self.db = server.db();
        std::mem::replace(&mut self.server, server)
    }

    pub fn start(&self) -> Run {
        Run::start(&self.manifest, &[])
    }

    pub async fn run(&self) -> Run {
        Run::streaming(&self.manifest, &[]).await
    }

    pub async fn insert(&self, first: u32, last: u32) {
        self.db.execute(&format!("INSERT INTO t SELECT generate_series({first}, {last}), 'v'")).await;
    }

    pub async fn slot_position(&self) -> Lsn {
        let sql = format!("SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = '{}'", self.name);
        self.db.value(&sql).await.parse().unwrap()
    }

    /// Waits until the topic equals the table, and checks that it has `count` records and repeats none.
    pub async fn assert_delivered(&mut self, count: usize) {
        self.topic.wait_for(count).await;
        assert_eq!(self.topic.wait_until_equals(&self.db, "t").await.len(), count);
        self.topic.assert_exactly_once();
    }

    /// Waits for the row `last`, and gives the ids of all events, in order.
    pub async fn ids_up_to(&mut self, last: u64) -> Vec<u64> {
        let id = |record: &Record| record.key_json()["id"].as_u64().unwrap();
        let records = self.topic.wait_until(&format!("row {last}"), |all| all.iter().any(|it| id(it) == last)).await;
        records.iter().map(id).collect()
    }
}

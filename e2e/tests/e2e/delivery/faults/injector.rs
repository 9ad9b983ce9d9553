//! The servers and workers, and what is done to them.

use std::time::Duration;

use anyhow::bail;
use rand::prelude::*;
use tailrace_e2e::*;
use tokio::time::sleep;

use crate::delivery::rig::{Run, flushed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    KillWorker,
    /// The worker dies with changes that it has read and cannot commit.
    KillWorkerWhileKafkaHangs,
    StopWorker,
    FreezeWorker,
    /// The standby takes over, and then the frozen worker thaws.
    FreezeAndReplaceWorker,
    CrashPostgres,
    RestartPostgres,
    EndWalsender,
    PauseBroker,
    KillBroker,
    RestartBroker,
    CutPostgresLink,
    CutKafkaLink,
    /// Kafka gets requests whose answers never arrive, so a commit's outcome is unknown.
    LoseKafkaAnswers,
}

/// Each fault, and its weight. Starting a broker takes as long as ten of the others.
pub const FAULTS: [(Fault, u32); 14] = [
    (Fault::KillWorker, 40),
    (Fault::KillWorkerWhileKafkaHangs, 12),
    (Fault::StopWorker, 10),
    (Fault::FreezeWorker, 20),
    (Fault::FreezeAndReplaceWorker, 12),
    (Fault::CrashPostgres, 12),
    (Fault::RestartPostgres, 3),
    (Fault::EndWalsender, 16),
    (Fault::PauseBroker, 20),
    (Fault::KillBroker, 1),
    (Fault::RestartBroker, 1),
    (Fault::CutPostgresLink, 20),
    (Fault::CutKafkaLink, 20),
    (Fault::LoseKafkaAnswers, 20),
];

pub struct Injector {
    pub server: Postgres,
    pub kafka: Kafka,
    pub manifest: Manifest,
    /// Why a worker exited by itself. It goes on with `--accept-gap`, so that the checker sees the damage.
    pub exits: Vec<String>,
    database_link: Proxy,
    kafka_link: Proxy,
    workers: [Run; 2],
    /// The worker that last delivered.
    active: usize,
}

impl Injector {
    pub async fn start(server: Postgres, kafka: Kafka, manifest: Manifest) -> Self {
        let db = server.db();
        let (database_link, kafka_link) = (db.proxy(), kafka.proxy());
        let manifest = manifest.database_url(&db.url_through(&database_link)).bootstrap(&kafka_link.address());
        let workers = [Run::streaming(&manifest, &[]).await, Run::start(&manifest, &[])];
        Self { server, kafka, manifest, exits: Vec::new(), database_link, kafka_link, workers, active: 0 }
    }

    /// Causes a fault and ends it, without waiting for the pipeline to recover.
    pub async fn inject(&mut self, fault: Fault, random: &mut StdRng) {
        let (active, span) = (self.active, Duration::from_millis(random.random_range(0..400)));
        match fault {
            Fault::KillWorker => self.replace(active),
            Fault::KillWorkerWhileKafkaHangs => {
                self.kafka_link.black_hole();
                // Long enough for the worker to answer the server.
                sleep(span + Duration::from_secs(1)).await;
                self.workers[active].process.kill();
                self.kafka_link.disconnect();
                self.kafka_link.restore();
                self.replace(active);
            }
            Fault::StopWorker => {
                self.workers[active].process.terminate().await;
                self.replace(active);
            }
            Fault::FreezeWorker => {
                self.workers[active].process.signal(Signal::Stop);
                sleep(span).await;
                self.workers[active].process.signal(Signal::Cont);
            }
            Fault::FreezeAndReplaceWorker => {
                self.workers[active].process.signal(Signal::Stop);
                self.end_walsender().await;
                self.recover_among(&[1 - active]).await;
                self.workers[active].process.signal(Signal::Cont);
            }
            Fault::CrashPostgres => {
                self.server.crash().await;
                self.server.resume().await;
            }
            Fault::RestartPostgres => self.server.restart().await,
            Fault::EndWalsender => self.end_walsender().await,
            Fault::PauseBroker => {
                self.kafka.pause(1);
                sleep(span).await;
                self.kafka.unpause(1);
            }
            Fault::KillBroker => {
                self.kafka.kill(1);
                self.kafka.resume(1).await;
            }
            Fault::RestartBroker => {
                self.kafka.stop(1).await;
                self.kafka.resume(1).await;
            }
            Fault::CutPostgresLink | Fault::CutKafkaLink => {
                let link = if fault == Fault::CutKafkaLink { &self.kafka_link } else { &self.database_link };
                link.cut();
                sleep(span / 2).await;
                link.restore();
            }
            Fault::LoseKafkaAnswers => {
                self.kafka_link.delay(Duration::from_millis(30));
                sleep(span).await;
                self.kafka_link.disconnect();
                self.kafka_link.restore();
            }
        }
    }

    fn replace(&mut self, worker: usize) {
        self.workers[worker].process.kill();
        self.workers[worker] = Run::start(&self.manifest, &[]);
        self.active = 1 - worker;
    }

    async fn end_walsender(&self) {
        self.server.db().execute("SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots").await;
    }

    /// Waits until a worker has delivered all that has committed by now.
    pub async fn recover(&mut self) {
        self.recover_among(&[self.active, 1 - self.active]).await;
    }

    async fn recover_among(&mut self, workers: &[usize]) {
        let (now, mut last) = (Some(flushed(&self.server.db()).await), String::new());
        self.active = eventually("the pipeline to recover", async || {
            let mut states = Vec::new();
            for &at in workers {
                let worker = &mut self.workers[at];
                if !worker.process.is_running() {
                    self.exits.extend(worker.process.stderr().lines().last().map(str::to_owned));
                    *worker = Run::start(&self.manifest, &["--accept-gap"]);
                }
                match worker.report().await {
                    Ok(report) if report.confirmed >= now => return Ok(at),
                    other => states.push(other.ok().map(|report| report.state)),
                }
            }
            let states = format!("{states:?}");
            if states != last {
                println!("{:.1}   {states}", jiff::Timestamp::now());
                last.clone_from(&states);
            }
            bail!(states)
        })
        .await;
    }
}

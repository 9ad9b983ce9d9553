//! Compares each table with its topic while writes go on.
//!
//! The checkpoint is read first, then each table under one snapshot, and then each topic, once the worker has
//! delivered everything that the snapshots saw. So a row's state must be the one that its key had at that first
//! checkpoint, or one that a later record gave it. Both sides go through a scratch file, so memory stays bounded.

mod fold;
mod verdict;

use std::{
    sync::{Arc, Once},
    time::{Duration, Instant},
};

use tailrace_events::{Change, EncodeError, Op, ReadBack, Records, copy};
use tailrace_postgres::{Client, slots};
use tailrace_spec::{
    Operation, SnapshotMode, UnchangedToast,
    runtime::{Lsn, Reason, WorkerConfig},
    table_for,
};
use tokio::{sync::mpsc, time::sleep};
pub use verdict::{TableVerdict, Verification};

use self::fold::{Author, Ledger};
use crate::{
    backfill::{Hitch, Part, Pool, Target, lines, outwait_writers, read_whole},
    catalog,
    checkpoint::{Checkpoint, CheckpointReader, TableRecord},
    fault::{Fault, Trip},
    kafka::Link,
    planner::{Planner, PrimaryKey},
    position::Position,
    sequencer::{Planned, requests::TablePatterns},
    worker::on_own_thread,
};

/// Tables wait for the worker together, until they take this much memory.
const BYTES_AT_ONCE: usize = 16 << 20;

/// Checks the tables that `only` names or matches; none means all.
pub async fn verify(config: &WorkerConfig, only: &[String]) -> Result<Verification, Fault> {
    let (mut config, only) = (config.clone(), only.to_vec());
    config.snapshot.max_rows_per_second = None;
    let outcome = on_own_thread(async move || Verifier::new(config).await?.run(&only).await);
    outcome.await.unwrap_or_else(|_| Err(Fault::halt(Reason::WorkerFault, "Verification met a fault of its own.")))
}

struct Verifier {
    config: Arc<WorkerConfig>,
    checkpoints: CheckpointReader,
    pool: Arc<Pool>,
    sql: Client,
    planner: Planner,
}

impl Verifier {
    async fn new(config: WorkerConfig) -> Result<Self, Fault> {
        let config = Arc::new(config);
        Ok(Self {
            checkpoints: CheckpointReader::open(&Link::new(config.clone(), Trip::default()))?,
            pool: Arc::new(Pool::new(config.clone())),
            sql: tailrace_postgres::connect(&config.postgres, "tailrace-verify").await?,
            planner: Planner::new(&config)?,
            config,
        })
    }

    async fn run(mut self, only: &[String]) -> Result<Verification, Fault> {
        let refused = |message| Fault::halt(Reason::TableRefused, message);
        let start = self.checkpoint()?;
        let tables = TablePatterns::parse(only).map_err(refused)?.select(start.tables()).map_err(refused)?;
        let mut verification = Verification::default();
        let (mut waiting, mut left) = (Vec::new(), tables.len());
        for (oid, record) in tables {
            left -= 1;
            match self.unjudgeable(record) {
                Some(cause) => verification.tables.push(TableVerdict::unjudged(&record.name, cause)),
                None => waiting.push(self.read_table(oid, record, start.head.position).await?),
            }
            if left > 0 && waiting.iter().map(|(_, ledger)| ledger.buffered()).sum::<usize>() < BYTES_AT_ONCE {
                continue;
            }
            if !waiting.is_empty() && !self.outwait_worker().await? {
                verification.note =
                    Some("The pipeline is not delivering, so recent changes count as differences.".into());
            }
            for (table, ledger) in waiting.drain(..) {
                verification.tables.push(self.compare(table, ledger)?);
            }
        }
        verification.tables.sort_by(|a, b| a.table.cmp(&b.table));
        Ok(verification)
    }

    fn checkpoint(&self) -> Result<Checkpoint, Fault> {
        let topic = &self.config.checkpoint_topic;
        let missing = || format!("Topic {topic} holds no checkpoint: the pipeline has not run against this Kafka.");
        self.checkpoints.load()?.ok_or_else(|| Fault::halt(Reason::CheckpointUnreadable, missing()))
    }

    fn unjudgeable(&self, record: &TableRecord) -> Option<&'static str> {
        let Some(entry) = table_for(&self.config.tables, &record.declared_as) else {
            return Some("the running pipeline captures it, and this spec does not");
        };
        [
            (entry.outbox.is_some(), "an outbox's topics hold events, not the table's rows"),
            (entry.route.is_some(), "its rows are routed to several topics"),
            (entry.filter.is_some(), "its filter leaves changes out"),
            (
                Operation::all().iter().any(|op| !self.config.operations.contains(op)),
                "not all operations are published",
            ),
            (record.backfill.is_some(), "it is still being read"),
        ]
        .into_iter()
        .find_map(|(holds, cause)| holds.then_some(cause))
    }

    async fn read_table(
        &mut self,
        oid: u32,
        record: &TableRecord,
        start: Position,
    ) -> Result<(Planned, Ledger), Fault> {
        let config = self.config.clone();
        let entry = table_for(&config.tables, &record.declared_as).expect("checked by `unjudgeable`");
        let target = Target::new(self.pool.clone(), oid, record).whatever_its_files();
        let (sender, mut parts) = mpsc::channel(2);
        let read = tokio::spawn(async move {
            let told = Once::new();
            outwait_writers(&target, async |cause, _| told.call_once(|| tracing::info!("waiting for {cause}"))).await?;
            read_whole(&target, &sender, |part| part).await
        });
        let (mut state, mut encoder, mut records) = (None, self.planner.encoder(), Records::default());
        while let Some(part) = parts.recv().await {
            match (part, &mut state) {
                (Part::Layout(layout), _) => {
                    let key = PrimaryKey::Recorded(&record.shape.primary_key);
                    let table =
                        Planned::new(&mut self.planner, &self.sql, &config, entry, layout.relation, key).await?;
                    let ledger = Ledger::new(&table.plan, start);
                    state = Some((table, ledger));
                }
                (Part::Rows(mut rows), Some((table, ledger))) => {
                    let mut values = Vec::new();
                    for line in lines(&mut rows) {
                        copy::read_row(line, &mut values)?;
                        let op = Op::Read(&values);
                        let change =
                            Change { op, lsn: 0, previous_commit: None, transaction: None, now_us: 0, reselected: &[] };
                        while encoder.change(&mut table.plan, &change, &mut records) == Err(EncodeError::Unregistered) {
                            self.planner.register(&mut encoder, Some(&mut table.plan)).await?;
                        }
                        match records.iter().next().map(|row| (row.key, table.plan.read_back(row.key, row.value))) {
                            Some((key, ReadBack::Row { after, .. })) => ledger.table_has(key, &after)?,
                            _ => ledger.unencodable += 1,
                        }
                    }
                }
                (Part::Rows(_), None) => {}
            }
        }
        match (read.await, state) {
            (Ok(Ok(_)), Some(state)) => Ok(state),
            (Ok(Err(Hitch::Passing(cause) | Hitch::BadFilter(cause))), _) => {
                let message = format!("Table {} cannot be read now: it waits for {cause}. Try again.", record.name);
                Err(Fault::retry(Reason::SourceUnavailable, message))
            }
            _ => Err(Fault::source("a read ended early")),
        }
    }

    /// Waits until everything written so far is in Kafka. Returns false if the worker does not get on.
    async fn outwait_worker(&self) -> Result<bool, Fault> {
        let watermark = catalog::watermark(&self.sql).await?;
        let patience = 3 * self.config.heartbeat.interval.get() + Duration::from_secs(10);
        let (mut reached, mut progress) = ((Lsn(0), Position::default()), Instant::now());
        while progress.elapsed() < patience {
            let head = self.checkpoint()?.head;
            if head.confirmed >= watermark {
                return Ok(true);
            }
            if slots::read(&self.sql, &self.config.slot).await?.is_none_or(|slot| slot.active_pid.is_none()) {
                return Ok(false);
            }
            if (head.confirmed, head.position) != reached {
                (reached, progress) = ((head.confirmed, head.position), Instant::now());
            }
            catalog::prompt_flush(&self.sql).await?;
            sleep(Duration::from_millis(250)).await;
        }
        Ok(false)
    }

    fn compare(&self, table: Planned, mut ledger: Ledger) -> Result<TableVerdict, Fault> {
        let topic = table.plan.topic().expect("checked by `unjudgeable`");
        let reader = &self.checkpoints.committed;
        let extents = reader.extents_level_with(&self.checkpoints.everything, topic)?;
        let mut foreign = 0;
        for (partition, extent) in extents.iter().enumerate() {
            reader.scan(topic, partition, extent.clone(), |record| {
                let author = match record.stamp {
                    stamp if table.wrote(stamp) => Author::Table,
                    Some(_) => Author::Other,
                    None => Author::Unknown,
                };
                foreign += u64::from(author != Author::Table);
                let (position, row) = (record.stamp.map(|(at, _)| at), table.plan.read_back(record.key, record.value));
                Ok(ledger.topic_has(partition, record.key, row, position, author)?)
            })?;
        }
        let mut verdict = ledger.judge(&table, topic)?;
        if extents.iter().any(|extent| extent.start > 0) && verdict.missing.count > 0 {
            verdict.excuse_missing("the topic's oldest records have expired");
        }
        if self.config.snapshot.mode == SnapshotMode::Never && verdict.missing.count > 0 {
            verdict.notes.push("with snapshot.mode Never, a row is missing until it changes or is backfilled".into());
        }
        if self.config.format.unchanged_toast == UnchangedToast::Placeholder && verdict.different.count > 0 {
            verdict
                .notes
                .push("with unchangedToast: Placeholder, a large value that an update left out differs".into());
        }
        if foreign > 0 {
            verdict.notes.push(format!("{foreign} records are of other writers, whose keys are not judged"));
        }
        Ok(verdict)
    }
}

//! Reads tables while the stream runs: the first snapshot, a table added later, a request, or recovery from a gap.
//!
//! A read begins by letting the stream catch up, and from then on remembers which keys the stream changes. It then
//! waits for the table's open writers, after which every transaction streamed earlier is visible to SQL.
//!
//! A keyed table is read in chunks, each under its own snapshot. A chunk is held until the stream has passed its
//! watermark, so that every change that the snapshot saw is already out. Its rows are then emitted, but for the keys
//! that a transaction which it did not see has changed: for those, the stream has already said something newer.
//!
//! A keyless table is read under one snapshot. Its changes are held back meanwhile, and those that the snapshot did
//! not see follow its rows.

mod chunks;
mod hold;
mod job;
mod news;
mod outbox;
mod pool;
mod ranges;
mod reads;
mod sweep;
mod watermarks;
mod whole;
mod window;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

pub use outbox::note_sent;
pub use pool::Pool;
pub use reads::{Hitch, Part, Target, lines, outwait_writers, read_whole};
use tailrace_events::pgoutput::{Relation, Transaction};
use tailrace_spec::{
    Operation,
    runtime::{Lsn, TableProgress},
    table_for,
};
use tokio::{sync::mpsc, time::Instant};

use self::{
    job::{Job, Outcome},
    news::{Mailbox, News, Progress},
};
use crate::{
    catalog::Survey,
    checkpoint::{Checkpoint, Step},
    fault::Fault,
    reason::Notice,
    sequencer::{Emitter, Planned, RowChange},
};

const RETRY_AFTER: Duration = Duration::from_secs(1);
/// Reads that wait for a writer do not take a reader's place, up to this many.
const MOST_WAITING: usize = 4;

pub struct Backfills {
    pool: Arc<Pool>,
    /// The tables that have a backfill, by oid.
    pending: BTreeMap<u32, Turn>,
    jobs: BTreeMap<u32, Job>,
    /// News whose watermark the stream may not have passed yet.
    arrived: Vec<News>,
    sender: mpsc::Sender<News>,
    receiver: mpsc::Receiver<News>,
    attempts: u64,
    streams_updates: bool,
    streams_deletes: bool,
    /// Something has happened that may let another read start.
    stirred: bool,
}

#[derive(Default)]
struct Turn {
    round: u32,
    /// It goes first, since the events that are streamed before its read ends have to be remembered.
    outbox: bool,
    /// After a hitch: when to try again, and why.
    paused: Option<(Instant, String)>,
}

impl Backfills {
    pub fn new(pool: Arc<Pool>, survey: &Survey) -> Self {
        let (sender, receiver) = mpsc::channel(1);
        let mut backfills = Self {
            pool,
            pending: BTreeMap::new(),
            jobs: BTreeMap::new(),
            arrived: Vec::new(),
            sender,
            receiver,
            attempts: 0,
            streams_updates: false,
            streams_deletes: false,
            stirred: false,
        };
        backfills.follow(survey);
        backfills
    }

    pub fn follow(&mut self, survey: &Survey) {
        let (publication, operations) = (survey.publication.clone().unwrap_or_default(), &self.pool.config.operations);
        // A row that moves to another partition comes as an insert.
        self.streams_updates = publication.publishes_updates
            && [Operation::Insert, Operation::Update].iter().all(|op| operations.contains(op));
        self.streams_deletes = publication.publishes_deletes && operations.contains(&Operation::Delete);
    }

    /// Takes up the checkpoint's backfills, and abandons the reads that it has withdrawn or begun again.
    pub fn sync(&mut self, checkpoint: &Checkpoint) {
        let round = |oid: u32| checkpoint.backfill(oid).map(|backfill| backfill.round);
        self.pending.retain(|&oid, turn| round(oid) == Some(turn.round));
        self.jobs.retain(|oid, _| self.pending.contains_key(oid));
        for (&oid, record) in checkpoint.tables() {
            let Some(round) = round(oid) else { continue };
            let outbox = table_for(&self.pool.config.tables, &record.declared_as).is_some_and(|t| t.outbox.is_some());
            self.pending.entry(oid).or_insert(Turn { round, outbox, paused: None });
        }
        self.stirred = true;
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    pub fn is_reading(&self) -> bool {
        self.jobs.values().any(|job| job.waiting_for.is_none())
            && self.pool.config.snapshot.max_rows_per_second.is_none()
    }

    /// The stream has to wait for a keyless read to end.
    pub fn holds_too_much(&self) -> bool {
        self.jobs.values().any(Job::holds_too_much)
    }

    pub fn awaited(&self) -> Option<Lsn> {
        self.arrived.iter().map(|news| news.gate).min()
    }

    pub fn next_retry(&self) -> Option<Instant> {
        self.pending.values().filter_map(|turn| Some(turn.paused.as_ref()?.0)).filter(|at| *at > Instant::now()).min()
    }

    /// Waits for news from a read. Safe to cancel.
    pub async fn listen(&mut self) {
        let news = self.receiver.recv().await;
        self.receive(news);
    }

    pub fn glance(&mut self) {
        let news = self.receiver.try_recv().ok();
        self.receive(news);
    }

    fn receive(&mut self, news: Option<News>) {
        if let Some(news) = news
            && let Some(job) = self.jobs.get_mut(&news.oid).filter(|job| job.attempt() == news.attempt)
        {
            job.preview(&news.progress);
            self.arrived.push(news);
        }
    }

    /// Returns true if a keyless table's change is not to be emitted now: its read covers it, or emits it afterwards.
    pub fn withhold(
        &mut self,
        table: &Planned,
        checkpoint: &Checkpoint,
        transaction: Transaction,
        lsn: Lsn,
        message: &[u8],
    ) -> Result<bool, Fault> {
        let oid = table.relation.oid;
        if let Some(hold) = self.jobs.get_mut(&oid).and_then(Job::hold) {
            return hold.push(&table.relation, transaction, lsn, message).map(|()| true);
        }
        let pristine = checkpoint.backfill(oid).is_some_and(|backfill| backfill.pristine);
        Ok(pristine && table.plan.key_columns().is_empty() && table.entry.outbox.is_none())
    }

    pub fn note_change(&mut self, table: &Planned, row: &RowChange, xid: u32) {
        if self.jobs.get_mut(&row.oid).is_some_and(|job| !job.note_change(table, row, xid)) {
            self.jobs.remove(&row.oid);
            self.stirred = true;
        }
    }

    /// Emits what the stream has made way for, and starts more reads. Called between two transactions.
    pub async fn advance(&mut self, out: &mut Emitter) -> Result<(), Fault> {
        while let Some(at) = self.arrived.iter().position(|news| news.gate <= out.passed) {
            let News { oid, attempt, progress, .. } = self.arrived.remove(at);
            let share = (self.parallelism() / self.jobs.len().max(1)).max(1);
            let Some(job) = self.jobs.get_mut(&oid).filter(|job| job.attempt() == attempt) else { continue };
            self.stirred |= matches!(progress, Progress::Waiting(..));
            match job.take(progress, out, share).await? {
                Outcome::Going => {}
                Outcome::Done => self.finish(oid, out),
                Outcome::Hitch(Hitch::BadFilter(cause)) => {
                    let message = format!("The read of {} was given up: {cause}.", out.checkpoint.tables()[&oid].name);
                    out.status.notice(Notice::BackfillRefused, message);
                    self.finish(oid, out);
                }
                Outcome::Hitch(Hitch::Passing(cause)) => {
                    tracing::debug!(table = %out.checkpoint.tables()[&oid].name, "the read waits for {cause}");
                    self.jobs.remove(&oid);
                    self.pending.entry(oid).or_default().paused = Some((Instant::now() + RETRY_AFTER, cause));
                    self.stirred = true;
                    out.touch();
                }
            }
        }
        self.start_jobs(out);
        Ok(())
    }

    fn finish(&mut self, oid: u32, out: &mut Emitter) {
        self.jobs.remove(&oid);
        self.pending.remove(&oid);
        if let Some(record) = out.checkpoint.table_mut(oid) {
            tracing::info!(table = %record.name, rows = record.backfill.take().map(|done| done.rows), "table read");
        }
        out.touch();
        self.stirred = true;
        if self.is_idle() {
            self.pool.close();
        }
    }

    fn parallelism(&self) -> usize {
        self.pool.config.snapshot.parallelism.max(1) as usize
    }

    fn start_jobs(&mut self, out: &Emitter) {
        if self.is_idle() || !self.stirred {
            return;
        }
        let waiting = self.jobs.values().filter(|job| job.waiting_for.is_some()).count().min(MOST_WAITING);
        let (places, now) = (self.parallelism() + waiting, Instant::now());
        self.stirred = false;
        let turns = |outbox| self.pending.iter().filter(move |(_, turn)| turn.outbox == outbox);
        for (&oid, turn) in turns(true).chain(turns(false)) {
            if self.jobs.len() >= places + usize::from(turn.outbox) {
                break;
            } else if turn.paused.as_ref().is_some_and(|(until, _)| *until > now) {
                self.stirred = true;
            } else if !self.jobs.contains_key(&oid) {
                self.attempts += 1;
                let mailbox = Mailbox::new(self.sender.clone(), oid, self.attempts);
                let target = Target::new(self.pool.clone(), oid, &out.checkpoint.tables()[&oid]);
                self.jobs.insert(oid, Job::start(target, mailbox, self.streams_updates, self.streams_deletes));
            }
        }
    }

    pub fn progress(&self, checkpoint: &Checkpoint) -> Vec<TableProgress> {
        let of = |(oid, turn): (&u32, &Turn)| {
            let (record, job) = (&checkpoint.tables()[oid], self.jobs.get(oid));
            let backfill = record.backfill.as_ref()?;
            let fraction = match &backfill.step {
                Step::Pages { left, end } => 1.0 - ranges::length(left) as f64 / (*end).max(1) as f64,
                Step::Sweep => 1.0,
                _ => job.map_or(0.0, |job| (backfill.rows as f64 / job.estimated_rows.max(1.0)).min(0.99)),
            };
            let waiting_for = match job {
                Some(job) if job.has_read() || job.waiting_for.is_some() => job.waiting_for.clone(),
                _ => turn.paused.as_ref().map(|(_, cause)| cause.clone()),
            };
            let seconds_left = job.and_then(|job| job.seconds_left(backfill.rows, fraction));
            Some(TableProgress {
                table: record.name.to_string(),
                rows: backfill.rows,
                fraction,
                seconds_left,
                waiting_for,
            })
        };
        self.pending.iter().filter_map(of).collect()
    }
}

/// Plans the table again if its shape is no longer `relation`.
async fn replan(table: &mut Planned, relation: &Relation, out: &mut Emitter) -> Result<(), Fault> {
    if table.relation != *relation {
        *table =
            out.plan(relation.clone()).await?.ok_or_else(|| Fault::source("a table was renamed during its read"))?;
    }
    Ok(())
}

//! The one owner of the position. Changes, snapshot rows and checkpoints all pass through it in one order.
//!
//! Whatever is not a change (a heartbeat, a chunk of a table, a request) is dealt with between two transactions.

mod emitter;
mod planned;
pub mod requests;
mod reselect;
mod rows;
mod sink;
mod stream;
mod tables;

use std::{collections::VecDeque, ops::ControlFlow, sync::Arc, time::Duration};

pub use emitter::Emitter;
use foldhash::HashMap;
use jiff::Timestamp;
pub use planned::Planned;
pub use rows::{RowChange, write_key};
pub use sink::{Printer, Sink};
use tailrace_postgres::Client;
use tailrace_spec::{
    Delivery, SnapshotMode,
    runtime::{Directives, Lsn, State},
};
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep_until},
};
use tokio_util::task::AbortOnDropHandle;

use self::{reselect::Reselect, stream::OpenTransaction};
use crate::{
    backfill::{Backfills, Pool},
    catalog::{Survey, Surveyor},
    checkpoint::{Checkpoint, End},
    fault::{Fault, Trip},
    memory,
    session::{Feed, Pulse, Shared, Source},
};

/// The least time between two commits: short when caught up, for `read_committed` consumers, and long under load.
const COMMIT_INTERVAL: Duration = Duration::from_millis(15);
const BUSY_COMMIT_INTERVAL: Duration = Duration::from_millis(250);
/// A source transaction is split only once it has gone on for this long, or a stop has waited this long for it.
const SPLIT_AFTER: Duration = Duration::from_secs(3);
/// WAL that holds nothing for us is let go of at each heartbeat, and sooner once there is this much.
const IDLE_WAL_BYTES: u64 = 16 << 20;
/// Small tables are read before the worker calls itself streaming, so that `Ready` usually means caught up.
const SETTLING_TIME: Duration = Duration::from_secs(2);

/// A stream that runs, and that nobody reads yet.
pub struct Connected {
    shared: Arc<Shared>,
    trip: Trip,
    sql: Arc<Client>,
    surveyor: Surveyor,
    feed: Feed,
    confirmed: watch::Sender<Lsn>,
}

pub struct Sequencer {
    shared: Arc<Shared>,
    trip: Trip,
    out: Emitter,
    feed: Feed,
    pulses: mpsc::Receiver<Pulse>,
    _pulse_task: AbortOnDropHandle<()>,
    directives: watch::Receiver<Directives>,
    surveyor: Surveyor,
    pool: Arc<Pool>,
    backfills: Backfills,
    reselect: Reselect,
    /// By oid; `None` for a table that the spec does not capture.
    plans: HashMap<u32, Option<Planned>>,
    transaction: Option<OpenTransaction>,
    /// See [`Shared::halted_in`].
    halted_in: Option<Lsn>,
    /// Watermarks that the stream has yet to pass.
    heartbeats: VecDeque<(Lsn, Timestamp)>,
    /// The request, and the watermark that ends it.
    drain: Option<(String, Lsn)>,
    requests_changed: bool,
    tables_changed: bool,
    /// The server sends as fast as it can.
    busy: bool,
    /// The server's last word was that it has nothing more.
    caught_up: bool,
    chase: Chase,
    started: Instant,
    committed: Instant,
    dirty_since: Option<Instant>,
}

/// When next to ask the server for a watermark that has not come.
struct Chase {
    watermark: Lsn,
    at: Instant,
    pause: Duration,
}

impl Connected {
    pub fn begin(self, sink: Sink, checkpoint: Checkpoint, survey: Survey) -> Result<Sequencer, Fault> {
        let Self { shared, trip, sql, surveyor, feed, confirmed } = self;
        let (config, now) = (&shared.config, Instant::now());
        let pool = Arc::new(Pool::new(config.clone()));
        let backfills = Backfills::new(pool.clone(), &survey);
        let (sender, pulses) = mpsc::channel(4);
        let pulse = Pulse::run(sql.clone(), surveyor.clone(), survey, config.heartbeat.interval.get(), sender);
        Ok(Sequencer {
            out: Emitter::new(&shared, sql, sink, checkpoint, confirmed)?,
            _pulse_task: AbortOnDropHandle::new(tokio::spawn(trip.watch(pulse))),
            directives: shared.directives.subscribe(),
            reselect: Reselect::new(pool.clone()),
            plans: HashMap::default(),
            transaction: None,
            halted_in: shared.halted_in(),
            heartbeats: VecDeque::new(),
            drain: None,
            requests_changed: true,
            tables_changed: false,
            busy: false,
            caught_up: false,
            chase: Chase { watermark: Lsn(0), at: now, pause: Duration::ZERO },
            started: now,
            committed: now,
            dirty_since: None,
            shared,
            trip,
            feed,
            pulses,
            surveyor,
            pool,
            backfills,
        })
    }
}

impl Sequencer {
    /// `source` has started streaming, and must hear from us from now on.
    pub fn connect(shared: &Arc<Shared>, trip: &Trip, source: Source) -> Connected {
        let (confirmed, to_confirm) = watch::channel(Lsn(0));
        let Source { sql, replication, surveyor } = source;
        let feed = Feed::spawn(shared.clone(), trip, replication, sql.clone(), to_confirm);
        Connected { shared: shared.clone(), trip: trip.clone(), sql, surveyor, feed, confirmed }
    }

    /// Returns `None` after a stop.
    pub async fn run(mut self) -> Result<Option<End>, Fault> {
        let outcome = self.trip.clone().guard(self.sequence()).await;
        if let (Err(Fault { halts: true, .. }), Some(open)) = (&outcome, &self.transaction) {
            self.shared.set_halted_in(Some(open.header.commit_lsn));
            // What cannot be taken back is recorded, so that looking again does not repeat it.
            if self.shared.config.kafka.delivery == Delivery::AtLeastOnce {
                _ = self.out.commit();
            }
        }
        // The slot is free only once our transaction is over, or the next worker would have to abort it.
        drop(self.out);
        self.feed.close().await;
        outcome
    }

    async fn sequence(&mut self) -> Result<Option<End>, Fault> {
        // The first checkpoint records whom we read from, before anything is sent or confirmed.
        self.commit()?;
        let mut stopping: Option<Instant> = None;
        loop {
            let between = self.transaction.is_none();
            if between && let ControlFlow::Break(end) = self.between_transactions().await? {
                return Ok(Some(end));
            }
            if stopping.is_some_and(|since| between || since.elapsed() > SPLIT_AFTER) {
                return self.commit().map(|()| None);
            }
            if self.out.is_dirty() && self.dirty_since.get_or_insert_with(Instant::now).elapsed() > SPLIT_AFTER {
                self.commit()?;
            }
            let (alarm, stop) = (self.alarm(), &self.shared.stop);
            tokio::select! {
                Some(gulp) = self.feed.gulps.recv(), if !(between && self.backfills.holds_too_much()) => {
                    // Many small batches queue up behind a slow commit, and each must not get a request of its own.
                    self.busy = gulp.busy || !self.feed.gulps.is_empty();
                    self.caught_up = gulp.batch.ends_in_keepalive;
                    if let ControlFlow::Break(end) = self.take(&gulp.batch).await? {
                        return Ok(end);
                    }
                }
                Some(pulse) = self.pulses.recv() => match pulse {
                    Pulse::Heartbeat(watermark, time) => self.heartbeats.push_back((watermark, time)),
                    Pulse::Changed => self.tables_changed = true,
                },
                () = self.backfills.listen(), if between => {}
                Ok(()) = self.directives.changed() => self.requests_changed = true,
                () = stop.cancelled(), if stopping.is_none() => stopping = Some(Instant::now()),
                () = sleep_until(alarm) => {}
            }
        }
    }

    async fn between_transactions(&mut self) -> Result<ControlFlow<End>, Fault> {
        self.out.read_clock();
        while let Some((_, time)) = self.heartbeats.pop_front_if(|(watermark, _)| *watermark <= self.out.passed) {
            self.out.heartbeat(time).await?;
            if !self.is_loaded() {
                memory::trim();
            }
        }
        if std::mem::take(&mut self.tables_changed) {
            self.review_tables().await?;
        }
        if std::mem::take(&mut self.requests_changed) {
            self.take_requests().await?;
        }
        self.backfills.advance(&mut self.out).await?;
        if let Some(end) = self.planned_end().await? {
            self.out.checkpoint.head.end = Some(end);
            return self.commit().map(|()| ControlFlow::Break(end));
        }
        if self.out.passed.since(self.out.checkpoint.head.confirmed) > IDLE_WAL_BYTES {
            self.out.touch();
        }
        if self.commit_due().is_some_and(|due| due <= Instant::now()) {
            self.commit()?;
        } else if let Some(writer) = self.out.sink.kafka().filter(|_| !self.is_loaded()) {
            writer.flush()?;
        }
        self.announce();
        self.chase_watermark().await?;
        Ok(ControlFlow::Continue(()))
    }

    async fn planned_end(&mut self) -> Result<Option<End>, Fault> {
        let drained = self.drain.as_ref().is_some_and(|(_, watermark)| *watermark <= self.out.passed);
        let completed = self.shared.config.snapshot.mode == SnapshotMode::InitialOnly;
        if !(drained || completed) || !self.backfills.is_idle() {
            return Ok(None);
        }
        // An end is clean only if nothing was left out since the last look.
        self.review_tables().await?;
        if !self.backfills.is_idle() {
            return Ok(None);
        }
        if let Some((id, _)) = self.drain.take() {
            self.out.checkpoint.head.finish_request(&id, None);
        }
        Ok(Some(if completed { End::Completed } else { End::Drained }))
    }

    fn is_loaded(&self) -> bool {
        self.busy || self.backfills.is_reading()
    }

    fn commit_due(&self) -> Option<Instant> {
        let interval = if self.is_loaded() { BUSY_COMMIT_INTERVAL } else { COMMIT_INTERVAL };
        self.out.is_dirty().then(|| self.committed + interval)
    }

    fn commit(&mut self) -> Result<(), Fault> {
        self.out.commit()?;
        (self.committed, self.dirty_since) = (Instant::now(), None);
        let progress = self.backfills.progress(&self.out.checkpoint);
        let mut facts = self.shared.status.facts();
        (facts.report.snapshots, facts.behind) = (progress, self.busy || !self.heartbeats.is_empty());
        drop(facts);
        self.announce();
        Ok(())
    }

    /// A session that is bound to fail where the last one did must not look healthy in between.
    fn announce(&self) {
        let past_halt = self.halted_in.is_none_or(|commit| commit < self.out.checkpoint.head.confirmed);
        let settled = self.backfills.is_idle() && !self.out.is_dirty() || self.started.elapsed() > SETTLING_TIME;
        if self.out.has_delivered() && past_halt && settled {
            self.shared.set_halted_in(None);
            self.shared.status.set(State::Streaming);
        }
    }

    /// The nearest watermark that something waits for.
    fn awaited(&self) -> Option<Lsn> {
        let heartbeat = self.heartbeats.front().map(|(watermark, _)| *watermark);
        let drain = self.drain.as_ref().map(|(_, watermark)| *watermark);
        [heartbeat, drain, self.backfills.awaited()].into_iter().flatten().filter(|lsn| *lsn > self.out.passed).min()
    }

    async fn chase_watermark(&mut self) -> Result<(), Fault> {
        const FIRST_PAUSE: Duration = Duration::from_millis(5);
        let (Some(watermark), now) = (self.awaited(), Instant::now()) else { return Ok(()) };
        if watermark != self.chase.watermark {
            self.chase = Chase { watermark, at: now + FIRST_PAUSE, pause: FIRST_PAUSE };
        } else if now >= self.chase.at {
            self.feed.ask();
            if self.caught_up && self.chase.pause > FIRST_PAUSE {
                self.pool.watermarks.flush(&self.out.sql).await?;
            }
            self.chase.pause = (4 * self.chase.pause).min(Duration::from_millis(500));
            self.chase.at = now + self.chase.pause;
        }
        Ok(())
    }

    fn alarm(&self) -> Instant {
        let soon = Instant::now() + Duration::from_secs(1);
        let chase = self.awaited().map(|_| self.chase.at);
        let due = [self.commit_due(), chase, self.backfills.next_retry()].into_iter().flatten();
        due.filter(|_| self.transaction.is_none()).fold(soon, Instant::min)
    }
}

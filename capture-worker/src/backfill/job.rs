//! One attempt at one table's backfill. Its tasks read and report; the sequencer acts on their news in order.

use std::{thread, time::Instant};

use tailrace_spec::{Operation, runtime::Lsn};
use tokio::task::JoinSet;

use super::{
    Hitch, Part, Target,
    chunks::{Chunk, Chunks, Range},
    hold::Hold,
    news::{Mailbox, Progress},
    outwait_writers,
    ranges::SLOTS_PER_PAGE,
    read_whole, replan,
    sweep::Sweep,
    whole::Whole,
};
use crate::{
    catalog::Layout,
    checkpoint::Step,
    fault::{Fault, Trip},
    kafka::Link,
    sequencer::{Emitter, Planned, RowChange, write_key},
};

pub enum Outcome {
    Going,
    Done,
    Hitch(Hitch),
}

enum Method {
    /// Not known yet, or the rows have been read.
    None,
    Chunks(Box<Chunks>),
    Whole(Whole),
}

pub struct Job {
    target: Target,
    mailbox: Mailbox,
    tasks: JoinSet<()>,
    /// Ends the sweep's thread.
    trip: Trip,
    table: Option<Planned>,
    method: Method,
    streams_updates: bool,
    streams_deletes: bool,
    /// When the first rows were asked for, and how many the backfill had by then.
    reading_since: Option<(Instant, u64)>,
    pub estimated_rows: f64,
    pub waiting_for: Option<String>,
}

impl Job {
    pub fn start(target: Target, mailbox: Mailbox, streams_updates: bool, streams_deletes: bool) -> Self {
        let mut job = Self {
            target,
            mailbox,
            tasks: JoinSet::new(),
            trip: Trip::default(),
            table: None,
            method: Method::None,
            streams_updates,
            streams_deletes,
            reading_since: None,
            estimated_rows: 0.0,
            waiting_for: None,
        };
        job.spawn(|target, _| async move {
            let layout = target.peek().await?;
            Ok((layout.watermark, Progress::Marked(Box::new(layout))))
        });
        job
    }

    fn spawn<F>(&mut self, task: impl FnOnce(Target, Mailbox) -> F)
    where
        F: Future<Output = Result<(Lsn, Progress), Hitch>> + Send + 'static,
    {
        while self.tasks.try_join_next().is_some() {}
        let (task, mailbox) = (task(self.target.clone(), self.mailbox.clone()), self.mailbox.clone());
        self.tasks.spawn(async move { mailbox.post(task.await).await });
    }

    pub fn attempt(&self) -> u64 {
        self.mailbox.attempt
    }

    pub fn has_read(&self) -> bool {
        self.reading_since.is_some()
    }

    pub fn seconds_left(&self, rows: u64, fraction: f64) -> Option<u64> {
        let (since, rows_then) = self.reading_since.filter(|(_, then)| rows > *then && fraction > 0.0)?;
        let rows_left = rows as f64 * (1.0 - fraction) / fraction;
        Some((rows_left * since.elapsed().as_secs_f64() / (rows - rows_then) as f64).ceil() as u64)
    }

    pub fn hold(&mut self) -> Option<&mut Hold> {
        if let Method::Whole(whole) = &mut self.method { whole.hold.as_mut() } else { None }
    }

    pub fn holds_too_much(&self) -> bool {
        matches!(&self.method, Method::Whole(whole) if whole.holds_too_much())
    }

    /// Returns false if the chunks that are out can no longer be judged.
    pub fn note_change(&mut self, table: &Planned, row: &RowChange, xid: u32) -> bool {
        let Method::Chunks(chunks) = &mut self.method else { return true };
        let window = &mut chunks.window;
        !window.matters(xid)
            || row.operation != Operation::Truncate
                && [&row.old, &row.new].into_iter().filter(|values| !values.is_empty()).all(|values| {
                    let mut key = Vec::new();
                    write_key(values, table.plan.key_columns(), &mut key);
                    window.record(xid, key)
                })
    }

    /// Uses what news says before the stream has passed its watermark.
    pub fn preview(&mut self, progress: &Progress) {
        match (&mut self.method, progress) {
            (Method::Chunks(chunks), Progress::Chunk(chunk)) => {
                chunks.window.arrive(chunk.id, &chunk.layout.visibility)
            }
            (Method::Chunks(chunks), Progress::Waiting(_, snapshot)) => chunks.window.raise_floor(snapshot),
            (Method::Whole(whole), Progress::WholeRead) => whole.reading = false,
            _ => {}
        }
    }

    /// `share` is how many chunks this job may have out.
    pub async fn take(&mut self, progress: Progress, out: &mut Emitter, share: usize) -> Result<Outcome, Fault> {
        match progress {
            Progress::Marked(layout) => self.begin(*layout, out).await,
            Progress::Waiting(cause, _) => {
                if self.waiting_for.replace(cause) != self.waiting_for {
                    out.touch();
                }
                Ok(Outcome::Going)
            }
            Progress::Settled(layout) => self.settle(&layout, out, share),
            Progress::Chunk(chunk) => self.chunk(*chunk, out, share).await,
            Progress::Part(part) => {
                if let Part::Layout(layout) = &part {
                    self.start_reading(layout, out);
                }
                if let (Method::Whole(whole), Some(table)) = (&mut self.method, &mut self.table) {
                    whole.emit(part, table, out).await?;
                }
                Ok(Outcome::Going)
            }
            Progress::WholeRead => {
                if let (Method::Whole(whole), Some(table)) = (&mut self.method, &mut self.table) {
                    whole.finish(table, out).await?;
                }
                Ok(Outcome::Done)
            }
            Progress::Swept(sweep) => sweep.finish(out).await.map(|()| Outcome::Done),
            // Only a requested condition can be given up; anything else has to be read in the end.
            Progress::Hitch(Hitch::BadFilter(cause)) => {
                let requested = out.checkpoint.backfill(self.target.oid).is_some_and(|b| b.optional);
                Ok(Outcome::Hitch(match requested {
                    true => Hitch::BadFilter(cause),
                    false => Hitch::Passing(format!("this to be fixed: {cause}")),
                }))
            }
            Progress::Hitch(hitch) => Ok(Outcome::Hitch(hitch)),
        }
    }

    async fn begin(&mut self, layout: Layout, out: &mut Emitter) -> Result<Outcome, Fault> {
        let (table, position) = (out.plan(layout.relation).await?, out.checkpoint.head.position);
        let (Some(table), Some(backfill)) = (table, out.checkpoint.backfill_mut(self.target.oid)) else {
            return Ok(Outcome::Done);
        };
        let keyed = !table.plan.key_columns().is_empty();
        // Pages are right only while the stream restates every row that moves.
        self.streams_updates &= table.entry.filter.is_none() && table.entry.outbox.is_none();
        let resumable = match backfill.step {
            Step::Start => false,
            Step::Pages { .. } => keyed && self.streams_updates,
            Step::Keys { .. } | Step::Sweep => keyed,
        };
        if !resumable {
            (backfill.step, backfill.began, backfill.rows) = (Step::Start, position, 0);
        }
        backfill.pristine &= !keyed;
        self.method = match keyed {
            true => Method::Chunks(Box::new(Chunks::new(&self.target))),
            false => Method::Whole(Whole::new(&table)),
        };
        self.table = Some(table);
        if backfill.step == Step::Sweep {
            return self.sweep(out);
        }
        self.spawn(|target, mailbox| async move {
            let report = |cause, snapshot| mailbox.post(Ok((Lsn(0), Progress::Waiting(cause, snapshot))));
            outwait_writers(&target, report).await?;
            if keyed {
                return Ok((Lsn(0), Progress::Settled(Box::new(target.measure().await?))));
            }
            let wrap = |part| mailbox.news(Ok((Lsn(0), Progress::Part(part))));
            Ok((read_whole(&target, &mailbox.sender, wrap).await?, Progress::WholeRead))
        });
        Ok(Outcome::Going)
    }

    fn start_reading(&mut self, layout: &Layout, out: &Emitter) {
        let rows = out.checkpoint.backfill(self.target.oid).map_or(0, |backfill| backfill.rows);
        (self.reading_since, self.waiting_for) = (Some((Instant::now(), rows)), None);
        self.estimated_rows = layout.estimated_rows;
    }

    fn settle(&mut self, layout: &Layout, out: &mut Emitter, share: usize) -> Result<Outcome, Fault> {
        // A rewrite that was recorded since the measurement would not start this read again.
        if !layout.shape.keeps_files_of(&out.checkpoint.tables()[&self.target.oid].shape) {
            return Ok(Outcome::Hitch(Hitch::changed()));
        }
        self.start_reading(layout, out);
        if let (Method::Chunks(chunks), Some(backfill)) =
            (&mut self.method, out.checkpoint.backfill_mut(self.target.oid))
        {
            let end = layout.pages * SLOTS_PER_PAGE;
            match backfill.step {
                Step::Start if self.streams_updates => {
                    backfill.step = Step::Pages { left: Vec::from_iter((end > 0).then_some((0, end))), end };
                }
                Step::Start => backfill.step = Step::Keys { after: None },
                _ => {}
            }
            chunks.resume(&backfill.step);
        }
        self.carry_on(out, share)
    }

    async fn chunk(&mut self, chunk: Chunk, out: &mut Emitter, share: usize) -> Result<Outcome, Fault> {
        let Method::Chunks(chunks) = &mut self.method else { return Ok(Outcome::Going) };
        let Some(range) = chunks.land(&chunk) else { return Ok(Outcome::Going) };
        if matches!(range, Range::Pages(_)) {
            self.order_chunks(out, share);
        }
        if let (Method::Chunks(chunks), Some(table)) = (&mut self.method, &mut self.table) {
            replan(table, &chunk.layout.relation, out).await?;
            chunks.emit(chunk, range, table, out).await?;
        }
        self.carry_on(out, share)
    }

    fn order_chunks(&mut self, out: &Emitter, share: usize) {
        while let (Method::Chunks(chunks), Some(table)) = (&mut self.method, &self.table)
            && let Some(order) = out.checkpoint.backfill(self.target.oid).and_then(|b| chunks.order(b, table, share))
        {
            self.spawn(|target, _| async move {
                let chunk = order.read(&target).await?;
                Ok((chunk.layout.watermark, Progress::Chunk(Box::new(chunk))))
            });
        }
    }

    fn carry_on(&mut self, out: &mut Emitter, share: usize) -> Result<Outcome, Fault> {
        self.order_chunks(out, share);
        match (&self.method, out.checkpoint.backfill(self.target.oid)) {
            (Method::Chunks(chunks), Some(backfill)) if !chunks.is_done(&backfill.step) => Ok(Outcome::Going),
            _ => self.sweep(out),
        }
    }

    fn sweep(&mut self, out: &mut Emitter) -> Result<Outcome, Fault> {
        self.method = Method::None;
        let kafka = out.sink.kafka().is_some();
        let (Some(table), Some(backfill)) = (self.table.take(), out.checkpoint.backfill_mut(self.target.oid)) else {
            return Ok(Outcome::Done);
        };
        // Under a filter, a key may lack a new record though its row exists.
        let sound = self.streams_deletes && backfill.filter.is_none() && table.entry.filter.is_none();
        let Some(topic) = table.plan.topic().filter(|_| kafka && backfill.sweep && sound).map(str::to_owned) else {
            return Ok(Outcome::Done);
        };
        backfill.step = Step::Sweep;
        let (began, mailbox, pool) = (backfill.began, self.mailbox.clone(), self.target.pool.clone());
        let link = Link::new(out.config.clone(), self.trip.clone());
        // The scan must find every record from before the read.
        out.commit()?;
        out.touch();
        thread::spawn(move || {
            let swept = Sweep::scan(&link, &pool, table, topic, began);
            let swept = swept.map(|sweep| (Lsn(0), Progress::Swept(Box::new(sweep))));
            _ = mailbox.sender.blocking_send(mailbox.news(swept.map_err(Hitch::from)));
        });
        Ok(Outcome::Going)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.trip.fire(Fault::source("the read was abandoned"));
    }
}

//! Encodes and sends records, and keeps the checkpoint that covers them.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use tailrace_events::{Change, EncodeError, Encoder, Op, Records, pgoutput::Relation};
use tailrace_postgres::Client;
use tailrace_spec::{
    OnBadRecord, Table,
    runtime::{Lsn, Reason, WorkerConfig},
    table_for,
};
use tokio::sync::watch;

use super::{Planned, Sink};
use crate::{
    catalog,
    checkpoint::Checkpoint,
    continuity::declared_name,
    fault::Fault,
    kafka::Refusal,
    planner::{Planner, PrimaryKey},
    position::{Position, Stamp},
    reason::Notice,
    session::Shared,
    status::Status,
};

/// What the open Kafka transaction holds.
#[derive(Default)]
struct Pending {
    events: u64,
    bytes: u64,
    dead_letters: u64,
    heartbeat: bool,
    /// The checkpoint has changed in a way that should not wait for a heartbeat.
    touched: bool,
}

pub struct Emitter {
    pub config: Arc<WorkerConfig>,
    pub status: Arc<Status>,
    pub sql: Arc<Client>,
    pub sink: Sink,
    pub checkpoint: Checkpoint,
    /// Every transaction that committed before this has been dealt with.
    pub passed: Lsn,
    pub now_us: i64,
    planner: Planner,
    encoder: Encoder,
    records: Records,
    pending: Pending,
    as_of_us: i64,
    has_delivered: bool,
    confirmed: watch::Sender<Lsn>,
}

impl Emitter {
    pub fn new(
        shared: &Shared,
        sql: Arc<Client>,
        sink: Sink,
        checkpoint: Checkpoint,
        confirmed: watch::Sender<Lsn>,
    ) -> Result<Self, Fault> {
        let planner = Planner::new(&shared.config)?;
        Ok(Self {
            config: shared.config.clone(),
            status: shared.status.clone(),
            passed: checkpoint.head.confirmed,
            now_us: Timestamp::now().as_microsecond(),
            encoder: planner.encoder(),
            records: Records::default(),
            pending: Pending::default(),
            as_of_us: checkpoint.head.as_of.as_microsecond(),
            has_delivered: false,
            sql,
            sink,
            checkpoint,
            planner,
            confirmed,
        })
    }

    pub fn read_clock(&mut self) {
        self.now_us = Timestamp::now().as_microsecond();
    }

    #[inline]
    pub fn pass(&mut self, lsn: Lsn) {
        self.passed = self.passed.max(lsn);
    }

    #[inline]
    pub fn committed_at(&mut self, time_us: i64) {
        self.as_of_us = self.as_of_us.max(time_us.min(self.now_us));
    }

    /// Rises with every change, so that a consumer can merge by it.
    #[inline]
    pub fn source_lsn(&self, lsn: Lsn) -> u64 {
        lsn.0.max(self.checkpoint.head.source_lsn + 1)
    }

    pub fn touch(&mut self) {
        self.pending.touched = true;
    }

    pub fn is_dirty(&self) -> bool {
        self.pending.events > 0 || self.pending.heartbeat || self.pending.touched
    }

    /// Whether this session has committed an event or a heartbeat.
    pub fn has_delivered(&self) -> bool {
        self.has_delivered
    }

    /// `None` for a table that the spec does not capture.
    pub async fn plan(&mut self, mut relation: Relation) -> Result<Option<Planned>, Fault> {
        let (config, record) = (self.config.clone(), self.checkpoint.tables().get(&relation.oid));
        let entry = match (table_for(&config.tables, &relation.name), record.filter(|record| record.is_live())) {
            (Some(entry), _) => Some(entry),
            // A partition of a declared table, or a table that went by another name for a while.
            (None, Some(record)) => {
                relation.name = record.name.clone();
                table_for(&config.tables, &record.declared_as)
            }
            (None, None) => {
                let root = catalog::partition_root(&self.sql, relation.oid).await?;
                let declared = root.as_ref().and_then(|root| declared_name(&config.tables, &relation.name, root));
                let declared =
                    declared.or(record.filter(|gone| gone.name == relation.name).map(|gone| &gone.declared_as));
                declared.and_then(|name| table_for(&config.tables, name))
            }
        };
        let Some(entry) = entry else { return Ok(None) };
        let known_key = record.map(|record| record.shape.primary_key.clone()).unwrap_or_default();
        self.protect(entry, &relation).await?;
        let key = PrimaryKey::Recorded(&known_key);
        Planned::new(&mut self.planner, &self.sql, &config, entry, relation, key).await.map(Some)
    }

    /// Adds a plan for each former key that the relation has the columns of.
    pub async fn plan_former_keys(&mut self, table: &mut Planned) -> Result<(), Fault> {
        let record = self.checkpoint.tables().get(&table.relation.oid);
        for former in record.iter().flat_map(|record| &record.former_keys) {
            if former.until > self.passed && former.columns.iter().all(|it| table.relation.column_index(it).is_some()) {
                let (relation, key) = (table.relation.clone(), PrimaryKey::Former(&former.columns));
                let planned = Planned::new(&mut self.planner, &self.sql, &self.config, &table.entry, relation, key);
                let planned = planned.await?;
                table.former.push((former.clone(), planned));
            }
        }
        Ok(())
    }

    /// Follows masked and excluded columns by number: under a new name, one would be published as it is.
    async fn protect(&mut self, entry: &Table, relation: &Relation) -> Result<(), Fault> {
        if entry.mask.is_empty() && entry.exclude_columns.is_empty() {
            return Ok(());
        }
        let hidden = |name: &String| entry.mask.contains_key(name) || entry.exclude_columns.contains(name);
        let mut columns = catalog::column_names(&self.sql, relation.oid).await?;
        let Some(record) = self.checkpoint.table_mut(relation.oid) else { return Ok(()) };
        for (number, was) in record.protected.iter().filter(|(_, was)| hidden(was)) {
            if let Some((_, now)) = columns.iter().find(|(other, now)| other == number && !hidden(now)) {
                let message = format!(
                    "Column {was} of table {} is masked or excluded, and was renamed to {now}. Add the new name to \
                     the table's `mask` or `excludeColumns`.",
                    relation.name
                );
                return Err(Fault::halt(Reason::TableRefused, message));
            }
        }
        columns.retain(|(_, name)| hidden(name));
        record.protected = columns;
        Ok(())
    }

    /// Returns whether the change gave any record.
    #[inline]
    pub async fn change(
        &mut self,
        table: &mut Planned,
        change: &Change<'_>,
        position: Position,
    ) -> Result<bool, Fault> {
        let encoded = match self.encoder.change(&mut table.plan, change, &mut self.records) {
            Err(EncodeError::Unregistered) => Box::pin(self.encode(table, change)).await?,
            outcome => outcome,
        };
        let trouble = match encoded {
            Ok(()) => self.too_large()?,
            Err(error) => Some(error.to_string()),
        };
        if let Some(cause) = trouble {
            self.bad_record(table, change, position, &cause)?;
        }
        self.checkpoint.head.source_lsn = change.lsn;
        self.send(position, table.origin)
    }

    /// Emits what no change caused, between two transactions.
    pub async fn unstreamed(&mut self, table: &mut Planned, op: Op<'_>, lsn: u64) -> Result<bool, Fault> {
        let change = Change { op, lsn, previous_commit: None, transaction: None, now_us: self.now_us, reselected: &[] };
        self.change(table, &change, self.checkpoint.head.position.between(self.passed)).await
    }

    /// Lets a change that was delivered before count towards its transaction's metadata again.
    pub async fn rehearse(&mut self, table: &mut Planned, change: &Change<'_>) -> Result<(), Fault> {
        if self.config.format.transaction_metadata {
            _ = self.encode(table, change).await?;
        }
        Ok(())
    }

    async fn encode(&mut self, table: &mut Planned, change: &Change<'_>) -> Result<Result<(), EncodeError>, Fault> {
        loop {
            match self.encoder.change(&mut table.plan, change, &mut self.records) {
                Err(EncodeError::Unregistered) => {
                    self.planner.register(&mut self.encoder, Some(&mut table.plan)).await?
                }
                outcome => return Ok(outcome),
            }
        }
    }

    /// Emits records that belong to no table, unless the checkpoint covers them. Returns whether it did.
    pub async fn service(
        &mut self,
        position: Position,
        encode: impl Fn(&mut Encoder, &mut Records) -> Result<(), EncodeError>,
    ) -> Result<bool, Fault> {
        let trouble = loop {
            match encode(&mut self.encoder, &mut self.records) {
                Err(EncodeError::Unregistered) => self.planner.register(&mut self.encoder, None).await?,
                _ if position <= self.checkpoint.head.position => return Ok(false),
                Err(error) => break Some(error.to_string()),
                Ok(()) => break self.too_large()?,
            }
        };
        if let Some(cause) = trouble {
            let message = format!("A message at {} cannot be published: {cause}", position.commit);
            return Err(Fault::halt(Reason::BadRecord, message));
        }
        self.send(position, 0)
    }

    pub async fn heartbeat(&mut self, time: Timestamp) -> Result<(), Fault> {
        let (position, now_us) = (self.checkpoint.head.position.between(self.passed), self.now_us);
        self.service(position, |encoder, out| encoder.heartbeat(now_us, out)).await?;
        self.committed_at(time.as_microsecond());
        self.pending.heartbeat = true;
        Ok(())
    }

    #[inline]
    fn too_large(&mut self) -> Result<Option<String>, Fault> {
        let Sink::Kafka(writer) = &mut self.sink else { return Ok(None) };
        Ok(writer.refusal(&self.records)?.map(|Refusal { topic, size, limit }| {
            format!("it has {size} bytes, and topic {topic} takes {limit}. Raise that topic's max.message.bytes.")
        }))
    }

    /// Halts, or puts a dead letter in the record's place.
    #[cold]
    fn bad_record(
        &mut self,
        table: &mut Planned,
        change: &Change,
        position: Position,
        cause: &str,
    ) -> Result<(), Fault> {
        let stamp = Stamp::new(position, table.origin);
        let what =
            format!("A record of table {} at {} (position {})", table.relation.name, position.commit, stamp.as_str());
        if self.config.on_bad_record == OnBadRecord::Halt {
            let message =
                format!("{what} cannot be published: {cause} To go on without it, set onBadRecord: DeadLetter.");
            return Err(Fault::halt(Reason::BadRecord, message));
        }
        if self.pending.dead_letters == 0 && self.status.facts().report.dead_letters == 0 {
            self.status.notice(Notice::DeadLettered, format!("{what} went to the dead letters: {cause}"));
        }
        self.encoder.dead_letter(&mut table.plan, change, stamp.as_str(), cause, &mut self.records);
        self.pending.dead_letters += 1;
        Ok(())
    }

    #[inline]
    fn send(&mut self, position: Position, origin: u32) -> Result<bool, Fault> {
        if !self.records.is_empty() {
            let stamp = Stamp::new(position, origin);
            match &mut self.sink {
                Sink::Kafka(writer) => {
                    self.pending.bytes += writer.send(&self.records, stamp, origin, self.now_us / 1000)?
                }
                Sink::Print(printer) => printer.print(&self.records, stamp),
            }
            self.pending.events += self.records.len() as u64;
        }
        self.checkpoint.head.position = position;
        Ok(!self.records.is_empty())
    }

    /// Waits a moment for the database, with nothing left uncommitted.
    pub async fn idle(&mut self) -> Result<(), Fault> {
        if self.is_dirty() {
            self.commit()?;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
        Ok(())
    }

    pub fn commit(&mut self) -> Result<(), Fault> {
        let head = &mut self.checkpoint.head;
        (head.confirmed, head.as_of) = (self.passed, Timestamp::from_microsecond(self.as_of_us).unwrap_or(head.as_of));
        match &mut self.sink {
            Sink::Kafka(writer) => writer.commit(&mut self.checkpoint)?,
            Sink::Print(printer) => printer.flush(),
        }
        // Only now may the slot move.
        self.confirmed.send_replace(self.passed);
        self.status.record(&self.checkpoint.head);
        let Pending { events, bytes, dead_letters, heartbeat, .. } = std::mem::take(&mut self.pending);
        let mut facts = self.status.facts();
        facts.report.events += events;
        facts.report.dead_letters += dead_letters;
        facts.bytes += bytes;
        facts.commits += 1;
        // Behind a backlog a heartbeat comes late, and the events before it prove the path just as well.
        if heartbeat || events > 0 {
            (facts.heartbeat, self.has_delivered) = (Some(Instant::now()), true);
        }
        Ok(())
    }
}

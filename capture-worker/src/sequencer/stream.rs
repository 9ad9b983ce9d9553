//! The hot path: from a batch of pgoutput messages to records.

use std::ops::ControlFlow;

use tailrace_events::{
    Change, Op, Value,
    pgoutput::{self, Message, Transaction},
};
use tailrace_postgres::replication::{Batch, Item, Items};
use tailrace_spec::{UnchangedToast, runtime::Lsn};

use super::{Sequencer, rows::RowChange};
use crate::{checkpoint::End, fault::Fault, position::Position};

pub struct OpenTransaction {
    pub header: Transaction,
    /// Of its latest change.
    position: Position,
    previous_commit: Option<Lsn>,
    /// The checkpoint covers all of it.
    replayed: bool,
}

/// One change, with what is needed to read ahead of it or keep it for later.
struct Source<'a, 'b> {
    lsn: Lsn,
    payload: &'a [u8],
    following: &'b Items<'a>,
}

impl Sequencer {
    /// Breaks with `None` for a stop.
    pub(super) async fn take(&mut self, batch: &Batch) -> Result<ControlFlow<Option<End>>, Fault> {
        self.out.read_clock();
        self.reselect.forget();
        let (mut items, mut old, mut new) = (batch.items(), Vec::new(), Vec::new());
        // Under load a batch seldom ends where a transaction does, so the first such place in it has to do.
        let mut attend = self.transaction.is_some();
        while let Some(item) = items.next() {
            let (lsn, payload) = match item? {
                Item::Data { lsn, payload } => (lsn, payload),
                Item::Keepalive { sent } => {
                    if self.transaction.is_none() {
                        self.out.pass(sent);
                    }
                    continue;
                }
            };
            let source = Source { lsn, payload, following: &items };
            match pgoutput::parse(payload)? {
                Message::Begin(header) => self.begin(header)?,
                Message::Commit { end_lsn } => {
                    self.end(end_lsn).await?;
                    if std::mem::take(&mut attend) {
                        self.backfills.glance();
                        if let ControlFlow::Break(end) = self.between_transactions().await? {
                            return Ok(ControlFlow::Break(Some(end)));
                        }
                        while self.backfills.holds_too_much() && !self.shared.stop.is_cancelled() {
                            self.backfills.listen().await;
                            self.backfills.advance(&mut self.out).await?;
                            self.commit()?;
                        }
                        if self.shared.stop.is_cancelled() {
                            return self.commit().map(|()| ControlFlow::Break(None));
                        }
                    }
                }
                Message::Relation(relation) => {
                    self.reselect.forget();
                    self.follow_relation(relation).await?;
                }
                Message::Logical { transactional, lsn, prefix, content } => {
                    self.logical_message(transactional, lsn, prefix, content).await?;
                }
                Message::Truncate { relations } => {
                    for oid in relations {
                        self.change(&mut RowChange::truncate(oid, &mut old, &mut new), &source).await?;
                    }
                }
                message => {
                    if let Some(mut row) = RowChange::read(&message, &mut old, &mut new)? {
                        self.change(&mut row, &source).await?;
                    }
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn begin(&mut self, header: Transaction) -> Result<(), Fault> {
        if self.halted_in == Some(header.commit_lsn) && self.out.is_dirty() {
            self.commit()?;
        }
        let head = &self.out.checkpoint.head;
        self.transaction = Some(OpenTransaction {
            header,
            position: Position { epoch: head.position.epoch, commit: header.commit_lsn, ..Position::default() },
            previous_commit: head.last_transaction.map(|last| last.lsn).filter(|last| *last < header.commit_lsn),
            replayed: header.commit_lsn < self.out.passed,
        });
        Ok(())
    }

    async fn end(&mut self, end_lsn: Lsn) -> Result<(), Fault> {
        let open = self.transaction.as_ref().ok_or_else(outside_transaction)?;
        if self.shared.config.format.transaction_metadata && !open.replayed {
            let (header, now_us) = (open.header, self.out.now_us);
            self.out.service(open.position.then(Lsn(0)), |encoder, out| encoder.commit(&header, now_us, out)).await?;
        }
        self.out.committed_at(open.header.time_us);
        self.transaction = None;
        self.out.pass(end_lsn);
        Ok(())
    }

    async fn logical_message(
        &mut self,
        transactional: bool,
        lsn: Lsn,
        prefix: &str,
        content: &[u8],
    ) -> Result<(), Fault> {
        let (position, header) = match self.transaction.as_mut().filter(|_| transactional) {
            Some(open) if open.replayed => return Ok(()),
            Some(open) => {
                open.position = open.position.then(lsn);
                (open.position, Some(open.header))
            }
            None if lsn <= self.out.passed => return Ok(()),
            None => (self.out.checkpoint.head.position.between(lsn), None),
        };
        let (source_lsn, now_us) = (self.out.source_lsn(lsn), self.out.now_us);
        let encode = |encoder: &mut tailrace_events::Encoder, out: &mut _| {
            encoder.message(prefix, content, source_lsn, header, now_us, out)
        };
        if self.out.service(position, encode).await? {
            self.out.checkpoint.head.source_lsn = source_lsn;
        }
        if self.transaction.is_none() {
            self.out.pass(lsn);
        }
        Ok(())
    }

    #[inline]
    async fn change<'a>(&mut self, row: &mut RowChange<'a, '_>, source: &Source<'a, '_>) -> Result<(), Fault> {
        let open = self.transaction.as_mut().ok_or_else(outside_transaction)?;
        if open.replayed {
            return Ok(());
        }
        // Every change counts, captured or not, so that a position does not depend on the spec.
        open.position = open.position.then(source.lsn);
        let (position, header, previous_commit) = (open.position, open.header, open.previous_commit);
        self.out.checkpoint.head.last_transaction = Some(header.into());
        let planned = self.plans.get_mut(&row.oid).ok_or_else(|| Fault::source("a change came before its table"))?;
        let config = &self.shared.config;
        let Some(table) = planned.as_mut().filter(|_| config.operations.contains(&row.operation)) else {
            return Ok(());
        };
        row.complete(&table.relation)?;
        let table = table.as_of(&header, row);
        let mut change = Change {
            op: row.op(),
            lsn: self.out.source_lsn(source.lsn),
            previous_commit,
            transaction: Some(header),
            now_us: self.out.now_us,
            reselected: &[],
        };
        if position <= self.out.checkpoint.head.position {
            return self.out.rehearse(table, &change).await;
        }
        let being_read = !self.backfills.is_idle() && self.out.checkpoint.backfill(row.oid).is_some();
        if being_read && self.backfills.withhold(table, &self.out.checkpoint, header, source.lsn, source.payload)? {
            return Ok(());
        }
        // A read skips the rows that changed under it, so their changes must be whole whatever the spec says.
        let (found, reselected, whole): (Vec<_>, Vec<_>, Vec<_>);
        if row.new.contains(&Value::Unchanged)
            && (being_read || config.format.unchanged_toast == UnchangedToast::Reselect)
        {
            found = loop {
                match self.reselect.values(table, row.new, header.xid, source.payload, source.following).await? {
                    Some(found) => break found,
                    None => self.out.idle().await?,
                }
            };
            reselected = found.iter().map(|(column, _)| *column).collect();
            let mut values = row.new.clone();
            found.iter().for_each(|(at, value)| values[*at] = value.as_deref().map_or(Value::Null, Value::Text));
            whole = values;
            change.reselected = &reselected;
            change.op = match change.op {
                Op::Update { old, .. } => Op::Update { old, new: &whole },
                _ => Op::Insert(&whole),
            };
        }
        if self.out.change(table, &change, position).await? && being_read {
            self.backfills.note_change(table, row, header.xid);
            crate::backfill::note_sent(&mut self.out.checkpoint, table, row);
        }
        Ok(())
    }
}

fn outside_transaction() -> Fault {
    Fault::source("a change came outside a transaction")
}

//! Transaction metadata: BEGIN and END records, and each event's place in its transaction.

use foldhash::HashMap;

use super::{Change, Encoder, Metadata, Records};
use crate::{
    EncodeError,
    pgoutput::Transaction,
    wire::{Kind, Schema, Wire, push_integer},
};

/// The `transaction` block of an event.
#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub transaction: Transaction,
    pub total_order: i64,
    pub collection_order: i64,
}

/// Counts the events of the transaction in progress.
#[derive(Debug, Default)]
pub(super) struct Tally {
    transaction: Option<Transaction>,
    total: i64,
    /// Each table's rank by first event, and its count.
    collections: HashMap<String, (usize, i64)>,
    /// Events of the call in progress, which count once it has succeeded.
    unsettled: i64,
}

impl Tally {
    #[inline]
    pub fn settle(&mut self, collection: &str, succeeded: bool) {
        let events = std::mem::take(&mut self.unsettled);
        if events > 0 && succeeded {
            self.total += events;
            match self.collections.get_mut(collection) {
                Some((_, count)) => *count += events,
                None => drop(self.collections.insert(collection.to_owned(), (self.collections.len(), events))),
            }
        }
    }

    pub fn end(&mut self) {
        (self.transaction, self.total) = (None, 0);
        self.collections.clear();
    }
}

pub(super) fn id<'a>(transaction: &Transaction, scratch: &'a mut Vec<u8>) -> &'a [u8] {
    scratch.clear();
    push_integer(scratch, transaction.xid);
    scratch.push(b':');
    push_integer(scratch, transaction.commit_lsn.0);
    scratch
}

pub(crate) fn block_schema() -> Schema {
    Kind::record(Metadata::TRANSACTION.iter().map(|(name, field)| (*name, field.kind().required())))
        .logical("event.block")
        .optional()
}

pub(super) fn boundary_schema() -> Schema {
    let collection =
        Kind::record([("data_collection", Kind::String.required()), ("event_count", Kind::Int64.required())]);
    Kind::record([
        ("status", Kind::String.required()),
        ("id", Kind::String.required()),
        ("event_count", Kind::Int64.optional()),
        ("data_collections", Kind::array(collection.logical("event.collection").optional()).optional()),
        ("ts_ms", Kind::Int64.required()),
    ])
    .logical("io.debezium.connector.common.TransactionMetadataValue")
}

#[inline]
pub(super) fn write_block<W: Wire>(out: &mut Vec<u8>, block: Option<Block>, scratch: &mut Vec<u8>) {
    W::syntax(out, b",\"transaction\":");
    let Some(block) = block else { return W::null(out) };
    W::present(out);
    W::syntax(out, b"{\"id\":");
    W::string(out, id(&block.transaction, scratch));
    W::syntax(out, b",\"total_order\":");
    W::integer(out, block.total_order);
    W::syntax(out, b",\"data_collection_order\":");
    W::integer(out, block.collection_order);
    W::syntax(out, b"}");
}

impl Encoder {
    /// Counts an event that is about to be written, after the BEGIN record if it is the first.
    #[inline]
    pub(super) fn count<W: Wire>(
        &mut self,
        change: &Change<'_>,
        collection: &str,
        out: &mut Records,
    ) -> Result<Option<Block>, EncodeError> {
        let (Some(_), Some(transaction)) = (&self.topics.transaction, change.transaction) else { return Ok(None) };
        if self.tally.transaction != Some(transaction) {
            self.tally.end();
            self.tally.transaction = Some(transaction);
        }
        if self.tally.total + self.tally.unsettled == 0 {
            self.write_boundary::<W>(&transaction, "BEGIN", out)?;
        }
        self.tally.unsettled += 1;
        let Tally { total, collections, unsettled, .. } = &self.tally;
        let earlier = collections.get(collection).map_or(0, |(_, count)| *count);
        Ok(Some(Block { transaction, total_order: total + unsettled, collection_order: earlier + unsettled }))
    }

    pub(super) fn write_end<W: Wire>(
        &mut self,
        transaction: &Transaction,
        out: &mut Records,
    ) -> Result<(), EncodeError> {
        if self.tally.transaction == Some(*transaction) && self.tally.total > 0 {
            self.write_boundary::<W>(transaction, "END", out)?;
        }
        Ok(())
    }

    fn write_boundary<W: Wire>(
        &mut self,
        transaction: &Transaction,
        status: &str,
        out: &mut Records,
    ) -> Result<(), EncodeError> {
        let Self { topics, tally, registry, scratch, .. } = self;
        let Some(topic) = &topics.transaction else { return Ok(()) };
        let mut buffer = std::mem::take(&mut scratch.element);
        let id = id(transaction, &mut buffer);
        topic.push(out, id, registry, scratch, |out, _| {
            W::syntax(out, b"{\"status\":");
            W::string(out, status.as_bytes());
            W::syntax(out, b",\"id\":");
            W::string(out, id);
            W::syntax(out, b",\"event_count\":");
            W::optional_integer(out, (tally.total > 0).then_some(tally.total));
            W::syntax(out, b",\"data_collections\":");
            if tally.total > 0 {
                write_collections::<W>(out, tally)
            } else {
                W::null(out)
            }
            W::syntax(out, b",\"ts_ms\":");
            W::integer(out, transaction.time_us / 1000);
            W::syntax(out, b"}");
        })?;
        scratch.element = buffer;
        Ok(())
    }
}

fn write_collections<W: Wire>(out: &mut Vec<u8>, tally: &Tally) {
    let mut collections: Vec<_> = tally.collections.iter().collect();
    collections.sort_unstable_by_key(|(_, (rank, _))| *rank);
    W::present(out);
    W::syntax(out, b"[");
    for (name, (rank, count)) in collections {
        W::member(out, *rank == 0);
        W::present(out);
        W::syntax(out, b"{\"data_collection\":");
        W::string(out, name.as_bytes());
        W::syntax(out, b",\"event_count\":");
        W::integer(out, *count);
        W::syntax(out, b"}");
    }
    W::close(out, b']');
}

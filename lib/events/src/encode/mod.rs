//! Turns changes into records.

mod dead_letter;
mod envelope;
mod metadata;
mod outbox;
mod records;
mod rows;
mod service;
mod source;
mod transaction;

pub(crate) use metadata::{Event, Metadata, Scalar};
pub use records::{Record, Records};
pub(crate) use source::SourceBlock;
use tailrace_spec::{Encoding, runtime::Lsn};
pub(crate) use transaction::block_schema;

use self::{service::ServiceTopics, transaction::Tally};
use crate::{
    Registration, Settings, TablePlan, Value,
    pgoutput::Transaction,
    types::Scratch,
    wire::{Avro, Json, Registry},
};

/// Buffers that a larger row has grown beyond this are given back.
const KEPT_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Debug)]
pub enum Op<'r> {
    /// A row of a snapshot.
    Read(&'r [Value<'r>]),
    Insert(&'r [Value<'r>]),
    Update {
        old: Option<&'r [Value<'r>]>,
        new: &'r [Value<'r>],
    },
    Delete(&'r [Value<'r>]),
    Truncate,
    /// A key found in the topic, whose row is gone.
    Vanished {
        key: &'r [u8],
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Change<'r> {
    pub op: Op<'r>,
    /// Becomes `source.lsn`.
    pub lsn: u64,
    pub previous_commit: Option<Lsn>,
    /// Unset for what was not streamed.
    pub transaction: Option<Transaction>,
    pub now_us: i64,
    /// The columns that were read from the table after the change.
    pub reselected: &'r [usize],
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EncodeError {
    /// Register what [`Encoder::take_unregistered`] gives, and call again.
    #[error("an Avro schema is not registered yet")]
    Unregistered,
    /// Names the column and the fix, never the value.
    #[error("{0}")]
    BadRecord(String),
}

/// One pipeline's encoder. Each call empties `out` and then fills it; after an error it is empty and nothing is counted.
#[derive(Debug)]
pub struct Encoder {
    avro: bool,
    tombstones: bool,
    topics: ServiceTopics,
    tally: Tally,
    registry: Registry,
    scratch: Scratch,
}

/// Calls a method that is generic over the wire of record values.
macro_rules! on_wire {
    ($encoder:ident.$method:ident($($argument:expr),*)) => {
        if $encoder.avro { $encoder.$method::<Avro>($($argument),*) } else { $encoder.$method::<Json>($($argument),*) }
    };
}

impl Encoder {
    pub fn new(settings: &Settings) -> Self {
        Self {
            avro: settings.format.encoding == Encoding::Avro,
            tombstones: settings.format.tombstones,
            topics: ServiceTopics::new(settings),
            tally: Tally::default(),
            registry: Registry::new(settings.subject_name_strategy()),
            scratch: Scratch::default(),
        }
    }

    /// A transaction's BEGIN record comes with its first event.
    pub fn change(&mut self, plan: &mut TablePlan, change: &Change<'_>, out: &mut Records) -> Result<(), EncodeError> {
        self.all_or_nothing(out, &plan.collection, |encoder, out| on_wire!(encoder.write_change(plan, change, out)))
    }

    /// Gives the END record of a transaction that had events.
    pub fn commit(&mut self, transaction: &Transaction, _now_us: i64, out: &mut Records) -> Result<(), EncodeError> {
        self.all_or_nothing(out, "", |encoder, out| on_wire!(encoder.write_end(transaction, out)))?;
        self.tally.end();
        Ok(())
    }

    /// Gives nothing for a prefix that the pipeline does not publish.
    pub fn message(
        &mut self,
        prefix: &str,
        content: &[u8],
        lsn: u64,
        transaction: Option<Transaction>,
        now_us: i64,
        out: &mut Records,
    ) -> Result<(), EncodeError> {
        let change = Change { op: Op::Truncate, lsn, previous_commit: None, transaction, now_us, reselected: &[] };
        self.all_or_nothing(out, "message", |encoder, out| {
            on_wire!(encoder.write_message(prefix, content, &change, out))
        })
    }

    /// Gives nothing without a heartbeat topic.
    pub fn heartbeat(&mut self, now_us: i64, out: &mut Records) -> Result<(), EncodeError> {
        self.all_or_nothing(out, "", |encoder, out| on_wire!(encoder.write_heartbeat(now_us, out)))
    }

    /// The schemas that the last call lacked.
    pub fn take_unregistered(&mut self) -> Vec<Registration> {
        std::mem::take(&mut self.registry.pending)
    }

    pub fn registered(&mut self, registration: Registration, id: u32) {
        self.registry.insert(registration, id);
    }

    /// The events that `write` adds to a transaction count towards `collection`.
    #[inline]
    fn all_or_nothing(
        &mut self,
        out: &mut Records,
        collection: &str,
        write: impl FnOnce(&mut Self, &mut Records) -> Result<(), EncodeError>,
    ) -> Result<(), EncodeError> {
        out.clear();
        self.registry.pending.clear();
        let mut result = write(self, out);
        if result.is_ok() && !self.registry.pending.is_empty() {
            result = Err(EncodeError::Unregistered);
        }
        self.tally.settle(collection, result.is_ok());
        self.scratch.trim(KEPT_BYTES);
        if result.is_err() {
            out.clear();
        }
        result
    }
}

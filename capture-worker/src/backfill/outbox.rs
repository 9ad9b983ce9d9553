//! An outbox's row is an event, so a read must not restate one that the stream has sent. The checkpoint remembers
//! those until the read ends.

use tailrace_events::Value;

use crate::{
    checkpoint::Checkpoint,
    sequencer::{Planned, RowChange, write_key},
};

/// For all tables together: the checkpoint has to fit in one record.
const MOST_REMEMBERED: usize = 20_000;

/// Takes a change that gave a record while its table's read is open.
pub fn note_sent(checkpoint: &mut Checkpoint, table: &Planned, row: &RowChange) {
    if table.entry.outbox.is_none() || table.plan.key_columns().is_empty() {
        return;
    }
    let backfills = checkpoint.tables().values().filter_map(|record| record.backfill.as_ref());
    let remembered: usize = backfills.map(|backfill| backfill.sent.len()).sum();
    if remembered < MOST_REMEMBERED
        && let Some(backfill) = checkpoint.backfill_mut(row.oid)
        && backfill.sent.insert(fingerprint(table, row.new))
        && remembered + 1 == MOST_REMEMBERED
    {
        tracing::warn!(table = %table.relation.name, "events that come before this outbox is read may be sent twice");
    }
}

/// Whether the stream has sent a row that a chunk holds.
#[inline]
pub fn was_sent(checkpoint: &Checkpoint, table: &Planned, row: &[Value]) -> bool {
    table.entry.outbox.is_some()
        && checkpoint.backfill(table.relation.oid).is_some_and(|read| read.sent.contains(&fingerprint(table, row)))
}

fn fingerprint(table: &Planned, row: &[Value]) -> u64 {
    let mut key = Vec::new();
    write_key(row, table.plan.key_columns(), &mut key);
    let [a, b, c, d, e, f, g, h, ..] = openssl::sha::sha256(&key);
    u64::from_be_bytes([a, b, c, d, e, f, g, h])
}

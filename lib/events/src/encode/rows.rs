//! Which records a change to a table gives, with their topics, keys and headers.

use super::{
    Change, Encoder, Event, Metadata, Op, Records, Scalar,
    envelope::{write_debezium, write_flat},
};
use crate::{
    EncodeError, TablePlan, Value,
    plan::{FlatLayout, Layout, Row, Subject},
    wire::{Json, Text, Wire},
};

/// One event, before filters and envelopes.
#[derive(Clone, Copy)]
struct Draft<'a> {
    op: &'static str,
    before: Option<Row<'a>>,
    after: Option<&'a [Value<'a>]>,
    key: Key<'a>,
    /// In a change of key: the header that points to the other half, and that half's row.
    counterpart: Option<(&'static str, &'a [Value<'a>])>,
}

#[derive(Clone, Copy)]
enum Key<'a> {
    Of(&'a [Value<'a>]),
    Exactly(&'a [u8]),
    Truncate,
}

impl<'a> Draft<'a> {
    fn upsert(op: &'static str, before: Option<&'a [Value<'a>]>, after: &'a [Value<'a>]) -> Self {
        Self { op, before: before.map(Row::Values), after: Some(after), key: Key::Of(after), counterpart: None }
    }

    fn delete(before: &'a [Value<'a>]) -> Self {
        Self::rowless("d", Some(Row::Values(before)), Key::Of(before))
    }

    fn rowless(op: &'static str, before: Option<Row<'a>>, key: Key<'a>) -> Self {
        Self { op, before, after: None, key, counterpart: None }
    }
}

impl<'r> Op<'r> {
    /// Debezium's letter, and the rows before and after.
    pub(super) fn parts(self) -> (&'static str, [Option<&'r [Value<'r>]>; 2]) {
        match self {
            Self::Read(row) => ("r", [None, Some(row)]),
            Self::Insert(row) => ("c", [None, Some(row)]),
            Self::Update { old, new } => ("u", [old, Some(new)]),
            Self::Delete(row) => ("d", [Some(row), None]),
            Self::Vanished { .. } => ("d", [None, None]),
            Self::Truncate => ("t", [None, None]),
        }
    }
}

impl Encoder {
    pub(super) fn write_change<W: Wire>(
        &mut self,
        plan: &TablePlan,
        change: &Change<'_>,
        out: &mut Records,
    ) -> Result<(), EncodeError> {
        let (op, rows) = change.op.parts();
        if let Some(row) = rows.iter().flatten().find(|row| row.len() != plan.column_names.len()) {
            let expected = plan.column_names.len();
            return Err(EncodeError::BadRecord(format!(
                "a row has {} columns where its table has {expected}",
                row.len()
            )));
        }
        if let Layout::Outbox(outbox) = &plan.layout {
            return self.write_outbox::<W>(plan, outbox, change, out);
        }
        let mut publish = |draft: Draft<'_>| self.write_draft::<W>(plan, change, &draft, out);
        match change.op {
            Op::Update { old: Some(old), new } if plan.key_columns.iter().any(|&at| old[at] != new[at]) => {
                publish(Draft { counterpart: Some(("__debezium.newkey", new)), ..Draft::delete(old) })?;
                publish(Draft { counterpart: Some(("__debezium.oldkey", old)), ..Draft::upsert("c", None, new) })
            }
            Op::Read(new) | Op::Insert(new) | Op::Update { new, .. } => publish(Draft::upsert(op, rows[0], new)),
            Op::Delete(old) => publish(Draft::delete(old)),
            Op::Truncate => publish(Draft::rowless(op, None, Key::Truncate)),
            Op::Vanished { key } => {
                let fits =
                    |tree: &serde_json::Value| plan.key.fields.iter().all(|field| field.fits(tree.get(&field.name)));
                let tree = plan.decode_key(key).filter(fits);
                publish(Draft::rowless(op, tree.as_ref().map(Row::Tree), Key::Exactly(key)))
            }
        }
    }

    fn write_draft<W: Wire>(
        &mut self,
        plan: &TablePlan,
        change: &Change<'_>,
        draft: &Draft<'_>,
        out: &mut Records,
    ) -> Result<(), EncodeError> {
        let mut event = Event { op: draft.op, change, source: &plan.source, block: None };
        let mut routed = None;
        if (plan.filter.is_some() || plan.route.is_some()) && !matches!(draft.key, Key::Exactly(_)) {
            let before = if let Some(Row::Values(row)) = draft.before { Some(row) } else { None };
            let subject = Subject { event: &event, before, after: draft.after };
            if !plan.passes(subject)? {
                return Ok(());
            }
            routed = plan.route.as_ref().map(|route| route.topic(subject)).transpose()?.flatten();
        }
        let topic = routed.as_deref().unwrap_or(&plan.topic);
        let flat = if let Layout::Flat(flat) = &plan.layout { Some(flat) } else { None };
        let (has_value, has_tombstone) = self.records_for(plan, flat, draft);
        if !has_value && !has_tombstone {
            return Ok(());
        }
        event.block = self.count::<W>(change, &plan.collection, out)?;

        let Self { registry, scratch, .. } = self;
        let mut entry = out.start(topic);
        entry.compacted = plan.compacted();
        entry.every_partition = matches!(draft.key, Key::Truncate);
        // As in Debezium, nothing has a key in a table without one. A flat truncate has nothing else to show for itself.
        if !plan.key_columns.is_empty() || entry.every_partition && flat.is_some() {
            entry.key = out.write(|out| {
                match draft.key {
                    Key::Of(row) => plan.key.write(out, row, topic, registry, scratch)?,
                    Key::Exactly(key) => out.extend_from_slice(key),
                    Key::Truncate => plan.key.write_truncate(out, topic, registry),
                }
                Ok(())
            })?;
        }
        if let Some((name, row)) = draft.counterpart {
            out.header(name, |out| plan.key.write_header(out, row, scratch).map(|()| true))?;
        }
        if draft.after.is_some() && !change.reselected.is_empty() {
            write_reselected(plan, change.reselected, out)?;
        }
        if let Some(flat) = flat {
            write_flat_headers(flat, &event, &mut scratch.text, out)?;
        }
        if has_value {
            let value = out.write(|out| {
                plan.codec.open(out, topic, registry);
                let after = draft.after.map(Row::Values);
                match flat {
                    None => write_debezium::<W>(out, plan, &event, [draft.before, after], scratch)?,
                    Some(flat) => write_flat::<W>(out, plan, flat, &event, after.or(draft.before), scratch)?,
                }
                plan.codec.close(out);
                Ok(())
            })?;
            out.push(super::records::Entry { value, ..entry.clone() });
        }
        if has_tombstone {
            out.push(entry);
        }
        Ok(())
    }

    /// Whether an event gives a record with a value, and whether one without.
    fn records_for(&self, plan: &TablePlan, flat: Option<&FlatLayout>, draft: &Draft<'_>) -> (bool, bool) {
        match (draft.op, flat) {
            // A key that no longer fits the table can only be removed.
            ("d", _) if draft.before.is_none() => (false, true),
            ("d", None) => (true, self.tombstones),
            ("d", Some(flat)) => (flat.rewrite, self.tombstones && !plan.key_columns.is_empty()),
            // Only `op` can tell a flat truncate from a row.
            ("t", Some(flat)) => {
                let has_op = flat.fields.iter().any(|added| added.metadata == Metadata::Op);
                (has_op, !has_op)
            }
            _ => (true, false),
        }
    }
}

impl TablePlan {
    pub(super) fn passes(&self, subject: Subject<'_>) -> Result<bool, EncodeError> {
        self.filter.as_ref().map_or(Ok(true), |filter| filter.passes(subject))
    }
}

fn write_reselected(plan: &TablePlan, columns: &[usize], out: &mut Records) -> Result<(), EncodeError> {
    let mut fields = plan.fields.iter().filter(|field| columns.contains(&field.column)).enumerate().peekable();
    if fields.peek().is_none() {
        return Ok(());
    }
    out.header("tailrace.reselected", |out| {
        out.push(b'[');
        for (index, field) in fields {
            Json::member(out, index == 0);
            Json::string(out, field.name.as_bytes());
        }
        out.push(b']');
        Ok(true)
    })
}

fn write_flat_headers(
    flat: &FlatLayout,
    event: &Event<'_>,
    scratch: &mut Vec<u8>,
    out: &mut Records,
) -> Result<(), EncodeError> {
    for added in &flat.headers {
        out.header(&added.name, |out| {
            let value = added.metadata.read(event, scratch);
            value.write_optional::<Text>(out);
            Ok(!matches!(value, Scalar::Null))
        })?;
    }
    Ok(())
}

//! The value of a row's record, in Debezium's envelope or flat.

use super::{Event, source::write_fine_times, transaction::write_block};
use crate::{
    EncodeError, TablePlan,
    plan::{Field, FlatLayout, Row},
    types::Scratch,
    wire::Wire,
};

#[inline]
pub(super) fn write_debezium<W: Wire>(
    out: &mut Vec<u8>,
    plan: &TablePlan,
    event: &Event<'_>,
    [before, after]: [Option<Row<'_>>; 2],
    scratch: &mut Scratch,
) -> Result<(), EncodeError> {
    W::syntax(out, b"{\"before\":");
    write_row::<W>(out, plan, before, scratch)?;
    W::syntax(out, b",\"after\":");
    write_row::<W>(out, plan, after, scratch)?;
    W::syntax(out, b",\"source\":");
    plan.source.write::<W>(out, event, &mut scratch.text);
    write_block::<W>(out, event.block, &mut scratch.text);
    W::syntax(out, b",\"op\":");
    W::string(out, event.op.as_bytes());
    W::syntax(out, b",\"ts_ms\":");
    W::optional_integer(out, Some(event.change.now_us / 1000));
    write_fine_times::<W>(out, event.change.now_us);
    W::syntax(out, b"}");
    Ok(())
}

fn write_row<W: Wire>(
    out: &mut Vec<u8>,
    plan: &TablePlan,
    row: Option<Row<'_>>,
    scratch: &mut Scratch,
) -> Result<(), EncodeError> {
    let Some(row) = row else {
        W::null(out);
        return Ok(());
    };
    W::present(out);
    W::syntax(out, b"{");
    Field::write_all::<W>(&plan.fields, out, row, scratch)?;
    W::syntax(out, b"}");
    Ok(())
}

/// A truncate has no `row`: its fields are null, or zero where a schema requires a value.
pub(super) fn write_flat<W: Wire>(
    out: &mut Vec<u8>,
    plan: &TablePlan,
    flat: &FlatLayout,
    event: &Event<'_>,
    row: Option<Row<'_>>,
    scratch: &mut Scratch,
) -> Result<(), EncodeError> {
    W::syntax(out, b"{");
    let start = out.len();
    match row {
        Some(row) => Field::write_all::<W>(&plan.fields, out, row, scratch)?,
        None => {
            let required = plan.fields.iter().filter(|_| plan.encoding.has_schema());
            let zeros = required.map(|field| (field.name.as_str(), field.schema.zero())).collect();
            Field::write_all::<W>(&plan.fields, out, Row::Tree(&zeros), scratch)?;
        }
    }
    if flat.rewrite {
        W::syntax(out, b",\"__deleted\":");
        W::present(out);
        W::string(out, if matches!(event.op, "d" | "t") { b"true" } else { b"false" });
    }
    for added in &flat.fields {
        W::syntax(out, &added.label);
        added.metadata.read(event, &mut scratch.text).write_optional::<W>(out);
    }
    if W::IS_JSON && out.get(start) == Some(&b',') {
        // The table has no published column to come first.
        out.remove(start);
    }
    W::syntax(out, b"}");
    Ok(())
}

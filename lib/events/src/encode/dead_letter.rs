//! What is published in place of a record that cannot be: enough to find the row, and small whatever the row is.

use serde_json::{Map, json};

use super::{Change, Encoder, Op, Records};
use crate::TablePlan;

/// Of each key column.
const MAX_CHARACTERS: usize = 1024;

impl Encoder {
    /// Plain JSON, whatever the encoding. The key's columns are PostgreSQL's text, masked.
    pub fn dead_letter(
        &mut self,
        plan: &mut TablePlan,
        change: &Change<'_>,
        position: &str,
        cause: &str,
        out: &mut Records,
    ) {
        let (op, [before, after]) = change.op.parts();
        let key = match change.op {
            Op::Vanished { key } => plan.decode_key(key),
            _ => after.or(before).filter(|_| !plan.key.fields.is_empty()).map(|row| {
                let mut scratch = Vec::new();
                let columns = plan.key.fields.iter().map(|field| {
                    let text = row.get(field.column).and_then(|value| field.text(*value, &mut scratch));
                    let text =
                        text.map(|text| String::from_utf8_lossy(text).chars().take(MAX_CHARACTERS).collect::<String>());
                    (field.name.clone(), text.into())
                });
                columns.collect::<Map<_, _>>().into()
            }),
        };
        let letter = json!({
            "schema": plan.name.schema,
            "table": plan.name.name,
            "op": op,
            "key": key,
            "position": position,
            "lsn": change.lsn,
            "txId": change.transaction.map(|transaction| transaction.xid),
            "ts_ms": change.now_us / 1000,
            "cause": cause,
        });
        out.clear();
        let mut entry = out.start(&self.topics.dead_letters);
        out.bytes.extend_from_slice(letter.to_string().as_bytes());
        entry.value = Some(0..out.bytes.len());
        out.push(entry);
    }
}

//! Comparing rows from events with a table. PostgreSQL reads both, so only the values count and not their spelling.

use std::collections::HashMap;

use anyhow::ensure;
use serde_json::Value;

use super::Database;

impl Database {
    /// Succeeds if `rows`, in the default JSON encoding, are exactly the rows of a table or view.
    pub async fn compare(&self, table: &str, rows: &[Value]) -> anyhow::Result<()> {
        let session = self.session().await?;
        let count: i64 = session.query_one(&format!("SELECT count(*) FROM {table}"), &[]).await?.get(0);
        let counts = format!("{table} has {count} rows and the events give {}", rows.len());
        // Telling which rows differ is worth its cost only on small tables.
        ensure!(count as usize == rows.len() || count < 2000, counts);

        let columns = session
            .query(
                "SELECT quote_ident(attname), quote_literal(attname), format_type(atttypid, atttypmod)
                 FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped
                 ORDER BY attnum",
                &[&table],
            )
            .await?;
        let names: Vec<&str> = columns.iter().map(|column| column.get(0)).collect();
        let values: Vec<_> = columns.iter().map(|column| read_field(column.get(1), column.get(2))).collect();

        let mut surplus = HashMap::<String, i64>::new();
        for row in session.query(&format!("SELECT ROW({})::text FROM {table}", names.join(", ")), &[]).await? {
            *surplus.entry(row.get(0)).or_default() -= 1;
        }
        let read = format!("SELECT ROW({})::text FROM jsonb_array_elements($1::text::jsonb) e", values.join(", "));
        for chunk in rows.chunks(2000) {
            for row in session.query(&read, &[&serde_json::to_string(chunk)?]).await? {
                *surplus.entry(row.get(0)).or_default() += 1;
            }
        }
        let examples = |sign: i64| -> Vec<String> {
            let rows = surplus.iter().filter(|(_, count)| count.signum() == sign);
            rows.take(5).map(|(row, _)| row.chars().take(200).collect()).collect()
        };
        let (missing, extra) = (examples(-1), examples(1));
        ensure!(missing.is_empty() && extra.is_empty(), "{counts}; missing {missing:?}; extra {extra:?}");
        Ok(())
    }
}

/// The SQL that reads one column from the JSON object `e`.
fn read_field(name: &str, sql_type: &str) -> String {
    match sql_type {
        "bytea" => format!("decode(e->>{name}, 'base64')"),
        array if array.ends_with("[]") => {
            format!("(SELECT v FROM jsonb_to_record(jsonb_build_object('v', e->{name})) AS r(v {array}))")
        }
        other => format!("(e->>{name})::{other}"),
    }
}

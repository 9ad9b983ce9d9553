//! The data of the throughput benchmarks.

mod wide;

use serde_json::{Value, json};
pub use wide::{tables, wide};

use crate::contender::{Aim, Contender};
use crate::lab::scaled;

pub enum Step {
    Sql(String),
    Pgbench(String),
}

/// What a pipeline needs that depends on the running servers.
#[derive(Clone, Copy)]
pub enum Variant {
    Plain,
    Avro,
    Tls,
    /// A 5 ms round trip to each server.
    Distant,
}

pub struct Workload {
    pub name: String,
    pub aim: Aim,
    pub contenders: &'static [Contender],
    /// Runs before the slots are made.
    pub setup: Vec<Step>,
    /// Writes what is measured.
    pub load: Vec<Step>,
    /// A query that gives, for each table: its name, its number of events, a column, and that column's sum in them.
    pub outcome: String,
    /// Where the row is in a JSON value. Without it, events are only counted.
    pub row_path: Option<&'static [&'static str]>,
    /// Merged into Tailrace's spec.
    pub spec: Value,
    pub variant: Variant,
}

/// Ten columns and about 200 bytes.
const BULK_COLUMNS: &str = "id bigint PRIMARY KEY, customer int, quantity int, token uuid, status varchar(20),
    total numeric(12, 2), paid boolean, placed timestamptz, address text, note text";
const BULK_VALUES: &str =
    "n, n % 100000, n % 17, gen_random_uuid(), 'status-' || n % 7, n % 1000000 / 100.0, n % 2 = 0,
    timestamptz '2024-01-01' + n * interval '1.001 s', md5(n::text) || ' Street', md5(n || 'a') || md5(n || 'b')";

/// Runs `statement`, in which `low` and `high` bound a batch, in a transaction for each batch.
fn in_batches(rows: u64, batch: u64, statement: &str) -> Step {
    Step::Sql(format!(
        "DO $$ DECLARE high bigint; BEGIN
           FOR low IN 1..{rows} BY {batch} LOOP high := least(low + {batch} - 1, {rows}); {statement}; COMMIT; END LOOP;
         END $$"
    ))
}

impl Workload {
    /// Inserts into the table `items`, which has an integer `id`. `values` sees the row's number as `n`.
    fn inserts(columns: &str, values: &str, rows: u64, batch: u64) -> Self {
        let insert = format!("INSERT INTO items SELECT {values} FROM generate_series(low::bigint, high) n");
        Self {
            name: String::new(),
            aim: Aim::Backlog,
            contenders: &[Contender::Tailrace],
            setup: vec![Step::Sql(format!("CREATE TABLE items ({columns})"))],
            load: vec![in_batches(rows, batch, &insert)],
            outcome: "SELECT 'items', count(*), 'id', sum(id) FROM items".to_owned(),
            row_path: Some(&["after"]),
            spec: json!({}),
            variant: Variant::Plain,
        }
    }

    pub fn bulk(rows: u64) -> Self {
        Self::inserts(BULK_COLUMNS, BULK_VALUES, rows, 1000)
    }

    /// pgbench's transaction changes each of its four tables once, and its history tells which rows.
    fn oltp(transactions: u64) -> Self {
        let outcome = [("accounts", "aid"), ("tellers", "tid"), ("branches", "bid"), ("history", "delta")].map(
            |(table, column)| {
                format!("SELECT 'pgbench_{table}', count(*), '{column}', sum({column}) FROM pgbench_history")
            },
        );
        Self {
            setup: vec![
                Step::Pgbench("--initialize --scale=10".to_owned()),
                Step::Sql("ALTER TABLE pgbench_history ADD id bigserial PRIMARY KEY".to_owned()),
            ],
            load: vec![Step::Pgbench(format!("-n -M prepared -c 4 -j 2 -t {}", transactions.div_ceil(4)))],
            outcome: outcome.join(" UNION ALL "),
            ..Self::bulk(0)
        }
    }

    fn snapshot(self) -> Self {
        Self { aim: Aim::Snapshot, ..self }
    }
}

/// The workloads that every contender runs.
pub fn headline(scale: f64) -> Vec<Workload> {
    let contenders = &[Contender::Tailrace, Contender::Debezium, Contender::Tuned, Contender::Limit];
    let rows = scaled(scale, 2_000_000);
    [
        ("bulk", Workload::bulk(rows)),
        ("oltp", Workload::oltp(scaled(scale, 300_000))),
        ("snapshot", Workload::bulk(rows).snapshot()),
    ]
    .map(|(name, workload)| Workload { name: name.to_owned(), contenders, ..workload })
    .into()
}

//! Tailrace alone, on each shape of data and each feature, at a usual size and at ten times that.

use serde_json::{Value, json};

use super::{BULK_COLUMNS, BULK_VALUES, Step, Variant, Workload, in_batches};
use crate::lab::scaled;

pub fn wide(scale: f64) -> Vec<Workload> {
    let named = |times: u64| {
        let workloads = shapes(scale, times).into_iter().chain(features(scaled(scale, 100_000 * times)));
        workloads.map(move |(name, workload)| Workload { name: format!("wide/{name}/{times}x"), ..workload })
    };
    named(1).zip(named(10)).flat_map(<[Workload; 2]>::from).collect()
}

fn shapes(scale: f64, times: u64) -> Vec<(&'static str, Workload)> {
    let size = |size| scaled(scale, size);
    let uuid_keys = || {
        let columns = "key uuid PRIMARY KEY, id bigint, note text";
        Workload::inserts(columns, "gen_random_uuid(), n, md5(n::text)", size(200_000 * times), 1000)
    };
    let one_transaction = size(1_000_000 * times);
    vec![
        ("tables", tables(size(100 * times))),
        ("tables-snapshot", tables(size(100 * times)).snapshot()),
        ("columns", columns(20 * times, size(100_000))),
        ("large-rows", large_rows(100_000 * times, size(500))),
        ("large-rows-snapshot", large_rows(100_000 * times, size(500)).snapshot()),
        ("transaction", Workload::inserts(BULK_COLUMNS, BULK_VALUES, one_transaction, one_transaction)),
        ("uuid-keys", uuid_keys()),
        ("uuid-keys-snapshot", uuid_keys().snapshot()),
        ("documents", documents(size(20_000 * times))),
        ("toast", unchanged_toast(size(5000 * times))),
    ]
}

fn features(rows: u64) -> Vec<(&'static str, Workload)> {
    let format =
        |format: Value, row_path| Workload { spec: json!({"format": format}), row_path, ..Workload::bulk(rows) };
    let table = |mut table: Value| {
        table["name"] = "public.items".into();
        Workload { spec: json!({"tables": [{"name": "public.marks"}, table]}), ..Workload::bulk(rows) }
    };
    let masks = json!({"note": {"replace": "***"}, "address": {"truncate": 8}});
    vec![
        ("json", Workload::bulk(rows)),
        ("json-with-schema", format(json!({"encoding": "JsonWithSchema"}), Some(&["payload", "after"]))),
        ("avro", Workload { variant: Variant::Avro, ..format(json!({"encoding": "Avro"}), None) }),
        ("flat", format(json!({"envelope": "Flat"}), Some(&[]))),
        ("masks", table(json!({"mask": masks, "excludeColumns": ["token"], "rename": {"total": "amount"}}))),
        ("filter", table(json!({"filter": "after.quantity >= 0 && after.status != 'void'"}))),
        ("tls", Workload { variant: Variant::Tls, ..Workload::bulk(rows) }),
        ("round-trip", Workload { variant: Variant::Distant, ..Workload::bulk(rows) }),
        ("round-trip-snapshot", Workload { variant: Variant::Distant, ..Workload::bulk(rows).snapshot() }),
    ]
}

/// A thousand rows in each of many tables.
pub fn tables(count: u64) -> Workload {
    let insert =
        format!("INSERT INTO %I SELECT {} FROM generate_series(1::bigint, 1000) n", BULK_VALUES.replace('%', "%%"));
    let for_each = |sql: &str| in_batches(count, 1, &format!("EXECUTE format($sql${sql}$sql$, 'items_' || low)"));
    Workload {
        setup: vec![for_each(&format!("CREATE TABLE %I ({BULK_COLUMNS})"))],
        load: vec![for_each(&insert)],
        outcome: format!("SELECT 'items_' || n, 1000, 'id', 500500 FROM generate_series(1, {count}) n"),
        ..Workload::bulk(0)
    }
}

fn columns(count: u64, rows: u64) -> Workload {
    let kinds =
        [("int", "n % 1000"), ("text", "'value ' || n"), ("numeric(10, 2)", "n / 100.0"), ("date", "current_date")];
    let (mut columns, mut values) = ("id bigint PRIMARY KEY".to_owned(), "n".to_owned());
    for (index, (kind, value)) in (1..count).zip(kinds.iter().cycle()) {
        columns += &format!(", column_{index} {kind}");
        values += &format!(", {value}");
    }
    Workload::inserts(&columns, &values, rows, 1000)
}

/// Text that hardly compresses.
fn random_text(bytes: u64) -> String {
    format!("(SELECT string_agg(md5(n || '-' || i), '') FROM generate_series(1, {}) i)", bytes / 32)
}

fn large_rows(bytes: u64, rows: u64) -> Workload {
    Workload::inserts("id bigint PRIMARY KEY, body text", &format!("n, {}", random_text(bytes)), rows, 10)
}

fn documents(rows: u64) -> Workload {
    let values = "n,
        (SELECT jsonb_object_agg('key ' || i, jsonb_build_object('n', n, 'text', 'a \"quoted\" line')) FROM generate_series(1, 20) i),
        ARRAY(SELECT n + i FROM generate_series(1, 50) i),
        ARRAY(SELECT 'tag, ' || n + i FROM generate_series(1, 20) i)";
    Workload::inserts("id bigint PRIMARY KEY, document jsonb, numbers bigint[], tags text[]", values, rows, 1000)
}

/// Updates that leave a TOASTed column alone, so that every row is read again.
fn unchanged_toast(rows: u64) -> Workload {
    let values = format!("n, 0, {}", random_text(8000));
    let mut workload = Workload::inserts("id bigint PRIMARY KEY, version int, body text", &values, rows, 1000);
    let update = in_batches(rows, 100, "UPDATE items SET version = 1 WHERE id BETWEEN low AND high");
    let inserts: Vec<Step> = std::mem::replace(&mut workload.load, vec![update]);
    workload.setup.extend(inserts);
    workload
}

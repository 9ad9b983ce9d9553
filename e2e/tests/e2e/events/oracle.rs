//! Random values of every type go through the snapshot and the stream, and PostgreSQL judges what comes out.

use std::collections::HashMap;

use serde_json::{json, value::RawValue};
use tailrace_e2e::*;

use super::{
    converter::assert_json_converter_reads,
    random_values::{self, STREAM_AGAIN, TYPES, column},
};

/// Undoes the forms that PostgreSQL cannot read as they are.
const READERS: &str = r"
    CREATE FUNCTION unscaled(base64 text) RETURNS numeric LANGUAGE sql STRICT RETURN (
        SELECT sum((get_byte(b, n) - CASE WHEN n = 0 AND get_byte(b, 0) > 127 THEN 256 ELSE 0 END) * 256::numeric ^ (length(b) - n - 1))
        FROM decode(base64, 'base64') b, generate_series(0, length(b) - 1) n);
    CREATE FUNCTION scaled(base64 text, scale int) RETURNS numeric LANGUAGE sql RETURN unscaled(base64) * ('1e-' || scale)::numeric;
    CREATE FUNCTION zoned(iso text) RETURNS timestamptz LANGUAGE sql RETURN CASE
        WHEN iso ~ '^(-\d|0000)' THEN lpad((1 - substring(iso FROM '^-?\d+')::int)::text, 4, '0') || substring(iso FROM '^-?\d+(.*)') || ' BC'
        ELSE ltrim(iso, '+') END::timestamptz;
    CREATE FUNCTION micros(finite timestamp) RETURNS numeric LANGUAGE sql
        RETURN (finite::date - '1970-01-01') * 86400e6 + extract(epoch FROM finite::time) * 1e6;
";

/// SQL that is true when the JSON `j`, whose text is `s`, is the value `v`.
fn holds(sql_type: &str, with_schema: bool) -> String {
    let read_back = |value: &str| format!("({value})::{sql_type}::text = v::text");
    match (sql_type, with_schema) {
        ("numeric", true) => "scaled(j->>'value', (j->>'scale')::int) = v".into(),
        ("numeric[]", true) => "scaled(j->0->>'value', (j->0->>'scale')::int) = v[1] AND j->1 = 'null'".into(),
        ("numeric(12,4)", true) => "scaled(s, 4) = v".into(),
        ("numeric(60,20)", true) => "scaled(s, 20) = v".into(),
        ("cost", true) => "scaled(s, 3) = v".into(),
        ("cost[]", true) => "scaled(j->>0, 3) = v[1]".into(),
        ("money", true) => "scaled(s, 2) = v::numeric".into(),
        ("date", true) => "s::int = CASE WHEN isfinite(v) THEN v - '1970-01-01' WHEN v > 'epoch' THEN 2147483647 ELSE -2147483648 END".into(),
        ("time", true) => "s::int8 = extract(epoch FROM v) * 1e6".into(),
        ("time(2)", true) => "s::int8 = extract(epoch FROM v) * 1e3".into(),
        ("timetz", true) => "s::timetz = v AT TIME ZONE 'UTC'".into(),
        ("timestamp", true) => {
            "s::int8 = CASE WHEN isfinite(v) THEN micros(v) WHEN v > 'epoch' THEN 9223372036825200000 ELSE -9223372036832400000 END".into()
        }
        ("timestamp(3)", true) => "s::int8 = micros(v) / 1000".into(),
        ("timestamp[]", true) => "(j->>0)::int8 = micros(v[1])".into(),
        ("interval", true) => {
            "s::int8 = (extract(year FROM v) * 12 + extract(month FROM v)) * 2629800e6 + extract(epoch FROM v - date_trunc('month', v)) * 1e6".into()
        }
        ("interval[]", true) => "(j->>0)::int8 = extract(epoch FROM v[1]) * 1e6".into(),
        ("date" | "time" | "time(2)" | "timetz" | "timestamp" | "timestamp(3)" | "timestamp[]", false) => "j = to_jsonb(v)".into(),
        ("timestamptz", _) => "zoned(s) = v".into(),
        ("bytea", _) => "decode(s, 'base64') = v".into(),
        ("bit(12)", _) => "(SELECT get_byte(b, 0) + 256 * get_byte(b, 1) FROM (SELECT decode(s, 'base64') || '\\x0000'::bytea) _ (b)) = v::int".into(),
        ("hstore", _) => "s::jsonb = hstore_to_jsonb(v)".into(),
        // JSON numbers pass through `jsonb`, which has no negative zero.
        ("float4" | "float8", _) => format!("s::{sql_type} = v"),
        ("float8[]", _) => "(j->>0)::float8 = v[1] AND j->1 = 'null'".into(),
        ("point", _) => "(j->>'x')::float8 = v[0] AND (j->>'y')::float8 = v[1]".into(),
        ("words", _) => "j = to_jsonb(v::text[])".into(),
        (array, _) if array.ends_with("[]") => read_back(&format!("SELECT a FROM jsonb_to_record(jsonb_build_object('a', j)) AS _ (a {array})")),
        _ => read_back("s"),
    }
}

/// `events` are JSON texts, so that no number is rounded on its way to PostgreSQL.
pub async fn assert_both_paths_equal_the_table(db: &Database, events: &[String], with_schema: bool) {
    let session = db.connect().await;
    let setup = format!("BEGIN; SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3; {READERS}");
    session.batch_execute(&setup).await.unwrap();
    let land =
        "CREATE TEMP TABLE seen AS SELECT event->>'op' op, event->'after' e FROM unnest($1::text[]::jsonb[]) event";
    session.execute(land, &[&events]).await.unwrap();
    let alike = "SELECT 2 * count(*) = (SELECT count(*) FROM t) FROM seen r JOIN seen c ON (r.e->>'id')::int = -(c.e->>'id')::int
                 WHERE r.op = 'r' AND c.op = 'c' AND r.e - 'id' = c.e - 'id'";
    assert!(session.query_one(alike, &[]).await.unwrap().get::<_, bool>(0), "the snapshot and the stream differ");
    for (sql_type, _) in TYPES {
        let (name, holds) = (column(sql_type), holds(sql_type, with_schema));
        let wrong = format!(
            "SELECT format('%s became %s', v, j)
             FROM (SELECT {name} v, e->'{name}' j, e->>'{name}' s FROM t JOIN seen ON id = (e->>'id')::int) _
             WHERE CASE WHEN v::text IS NULL THEN j = 'null' ELSE {holds} END IS NOT TRUE LIMIT 1"
        );
        let wrong = session.query_opt(&wrong, &[]).await.unwrap_or_else(|error| panic!("{sql_type}: {error:?}"));
        assert_eq!(wrong.map(|row| row.get::<_, String>(0)), None, "{sql_type}");
    }
    session.batch_execute("ROLLBACK").await.unwrap();
}

#[tokio::test]
async fn every_type_keeps_its_value_on_both_paths_whatever_the_servers_settings() {
    let odd = [
        ("DateStyle", "SQL, DMY"),
        ("timezone", "Asia/Kathmandu"),
        ("IntervalStyle", "sql_standard"),
        ("bytea_output", "escape"),
        ("extra_float_digits", "-5"),
    ];
    let server =
        odd.iter().fold(Postgres::builder(), |builder, (name, value)| builder.setting(name, value)).start().await;
    server.db().execute("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0").await;
    let (db, kafka) = (server.database("latin"), Kafka::shared());
    let count = random_values::create(&db).await;

    let mut pipelines = ["Json", "JsonWithSchema"].map(|encoding| {
        let manifest = Manifest::new(&db, &kafka, &["t"]).spec(json!({"format": {"encoding": encoding}}));
        let name = manifest.topic("public.t");
        (encoding, kafka.topic(&name), name, manifest.run())
    });
    for (_, topic, ..) in &mut pipelines {
        topic.wait_for(count).await;
    }
    db.execute(STREAM_AGAIN).await;
    for (encoding, topic, ..) in &mut pipelines {
        let events = topic.wait_for(2 * count).await.iter().map(|record| {
            let value = record.value.as_deref().unwrap();
            let mut fields: HashMap<&str, &RawValue> = serde_json::from_slice(value).unwrap();
            fields.remove("payload").map_or_else(|| String::from_utf8(value.to_vec()).unwrap(), RawValue::to_string)
        });
        assert_both_paths_equal_the_table(&db, &events.collect::<Vec<_>>(), *encoding != "Json").await;
    }

    db.execute("DELETE FROM t WHERE id = 1; TRUNCATE t").await;
    let (_, topic, name, _) = &mut pipelines[1];
    let total =
        topic.wait_until("the truncate", |records| records.last().is_some_and(|last| last.op() == "t")).await.len();
    assert_json_converter_reads(&Debezium::start(&kafka).await, std::slice::from_ref(name), total).await;
}

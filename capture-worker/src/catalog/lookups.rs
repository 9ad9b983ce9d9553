use tailrace_postgres::{Client, Visibility};
use tailrace_spec::{TableName, runtime::Lsn};
use tokio_postgres::types::Type;

use crate::fault::Fault;

/// A position past every commit that anybody has seen.
pub async fn watermark(sql: &Client) -> Result<Lsn, Fault> {
    position(sql, "SELECT pg_current_wal_insert_lsn()::text").await
}

/// A position that the stream reaches without anything more being written.
pub async fn flushed(sql: &Client) -> Result<Lsn, Fault> {
    position(sql, "SELECT pg_current_wal_flush_lsn()::text").await
}

/// A snapshot, and a position past every commit that it sees.
pub async fn snapshot(sql: &Client) -> Result<(Visibility, Lsn), Fault> {
    let row = sql.query_typed_one("SELECT pg_current_snapshot()::text, pg_current_wal_insert_lsn()::text", &[]).await?;
    let text = |column: usize| row.get::<_, &str>(column);
    Ok((text(0).parse().map_err(Fault::source)?, text(1).parse().map_err(Fault::source)?))
}

/// An empty transaction gets the WAL flushed within `wal_writer_delay`, and shows in no stream.
pub async fn prompt_flush(sql: &Client) -> Result<(), Fault> {
    Ok(sql.batch_execute("SELECT pg_current_xact_id()").await?)
}

async fn position(sql: &Client, query: &str) -> Result<Lsn, Fault> {
    sql.query_typed_one(query, &[]).await?.get::<_, &str>(0).parse().map_err(Fault::source)
}

/// The number and name of each column.
pub async fn column_names(sql: &Client, oid: u32) -> Result<Vec<(i16, String)>, Fault> {
    const SQL: &str = "SELECT attnum, attname::text FROM pg_attribute
        WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY 1";
    Ok(sql.query_typed(SQL, &[(&oid, Type::OID)]).await?.iter().map(|row| (row.get(0), row.get(1))).collect())
}

/// The names of the primary key's columns, in order.
pub async fn primary_key(sql: &Client, oid: u32) -> Result<Vec<String>, Fault> {
    const SQL: &str = "SELECT attname::text FROM pg_constraint, unnest(conkey) WITH ORDINALITY k(attnum, place)
        JOIN pg_attribute a ON attrelid = $1 AND a.attnum = k.attnum WHERE conrelid = $1 AND contype = 'p' ORDER BY place";
    Ok(sql.query_typed(SQL, &[(&oid, Type::OID)]).await?.iter().map(|row| row.get(0)).collect())
}

/// Whether the statistics, which a major upgrade resets, show a write to any of the tables.
pub async fn was_written(sql: &Client, oids: &[u32]) -> Result<bool, Fault> {
    const SQL: &str = "SELECT EXISTS (SELECT FROM pg_stat_all_tables
        WHERE relid = ANY($1) AND n_tup_ins + n_tup_upd + n_tup_del > 0)";
    Ok(sql.query_typed_one(SQL, &[(&oids, Type::OID_ARRAY)]).await?.get(0))
}

/// `None` unless the table is a partition.
pub async fn partition_root(sql: &Client, oid: u32) -> Result<Option<TableName>, Fault> {
    const SQL: &str = "SELECT nspname::text, relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE c.oid = pg_partition_root($1) AND c.oid <> $1";
    let row = sql.query_typed_opt(SQL, &[(&oid, Type::OID)]).await?;
    Ok(row.map(|row| TableName::new(row.get::<_, String>(0), row.get::<_, String>(1))))
}

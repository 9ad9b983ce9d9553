//! One table as the stream would describe it now, so that a read gives the same columns and rows.

use serde::de::DeserializeOwned;
use tailrace_events::pgoutput::{Column, Relation};
use tailrace_postgres::{
    Error, ErrorKind, Visibility, quote,
    wire::{Connection, Row},
};
use tailrace_spec::{TableName, runtime::Lsn};

use crate::checkpoint::Shape;

/// Finds the operators of extension types, such as citext's, which the empty search path hides.
pub const WITH_EXTENSIONS: &str = "DO $$BEGIN PERFORM set_config('search_path',
    string_agg(DISTINCT extnamespace::regnamespace::text, ',') || ',public', true) FROM pg_extension; END$$;";

pub struct Layout {
    pub relation: Relation,
    pub visibility: Visibility,
    /// Past the commit of every transaction that `visibility` sees.
    pub watermark: Lsn,
    /// The table's own row in `pg_publication_rel`, or zero.
    pub entry: u32,
    /// The fields below are known only under a lock. Of this shape, only the files are filled in.
    pub shape: Shape,
    /// The pages of the table, or of its largest partition.
    pub pages: u64,
    pub estimated_rows: f64,
    partitioned: bool,
    row_filter: Option<String>,
}

impl Layout {
    /// Takes no lock. `None` if the table is gone.
    pub async fn peek(connection: &mut Connection, publication: &str, oid: u32) -> Result<Option<Self>, Error> {
        let query = describe(connection.major_version(), publication, oid, false);
        connection.query(&query).await?.first().map(|row| parse(oid, row)).transpose()
    }

    /// Opens a transaction that holds the table still, and whose snapshot is taken after the lock. The lock gives up
    /// sooner than PostgreSQL looks for deadlocks, so that we are never the reason that a migration fails.
    pub async fn lock(connection: &mut Connection, publication: &str, oid: u32) -> Result<Option<Self>, Error> {
        let lookup = format!("SELECT oid::regclass, relkind = 'p' FROM pg_class WHERE oid = {oid}");
        let Some(found) = connection.query(&lookup).await?.pop() else { return Ok(None) };
        let (name, only) = (found.get::<String>(0)?, if found.get::<char>(1)? == 't' { "" } else { "ONLY" });
        let query = format!(
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL lock_timeout = '200ms';
            SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL max_parallel_workers_per_gather = 0;
            LOCK TABLE {only} {name} IN ACCESS SHARE MODE; {} AND c.oid = {}::regclass",
            describe(connection.major_version(), publication, oid, true),
            quote::literal(&name),
        );
        match connection.query(&query).await?.first() {
            Some(row) => parse(oid, row).map(Some),
            None => Err(Error::new(ErrorKind::Statement, format!("table {name} was just renamed"))),
        }
    }

    /// The quoted names of some columns, with commas.
    pub fn names(&self, columns: impl IntoIterator<Item = usize>) -> String {
        let name = |column: usize| quote::identifier(&self.relation.columns[column].name);
        columns.into_iter().map(name).collect::<Vec<_>>().join(", ")
    }

    /// Copies out the published rows that meet `condition`, and ends the transaction.
    pub fn copy_rows(&self, condition: &str, order: &str) -> String {
        let published = self.row_filter.as_deref().unwrap_or("true");
        self.copy(0..self.relation.columns.len(), &format!("({published}) AND {condition} {order}"))
    }

    pub fn copy(&self, columns: impl IntoIterator<Item = usize>, condition: &str) -> String {
        // A partitioned table has no rows of its own, and an inheritance child is a table of its own.
        let (only, table) = (if self.partitioned { "" } else { "ONLY" }, self.relation.name.quoted());
        format!("COPY (SELECT {} FROM {only} {table} WHERE {condition}) TO STDOUT; COMMIT", self.names(columns))
    }
}

fn describe(major_version: u32, publication: &str, oid: u32, locked: bool) -> String {
    let published = match major_version {
        ..15 => "attgenerated = ''",
        15..18 => "attgenerated = '' AND (prattrs IS NULL OR attnum = ANY(prattrs))",
        _ => "coalesce(attnum = ANY(prattrs), attgenerated = '' OR attgenerated = 's' AND pubgencols = 's')",
    };
    let row_filter = if locked && major_version >= 15 { "pg_get_expr(prqual, prrelid)" } else { "NULL" };
    let files = match locked {
        true => {
            "SELECT json_agg(json_build_array(l.oid::int8, relfilenode::int8,
                pg_relation_size(l.oid) / current_setting('block_size')::int8, greatest(reltuples, 0)) ORDER BY l.oid)
            FROM pg_class l WHERE relkind = 'r'
                AND l.oid = ANY(c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))"
        }
        false => "NULL",
    };
    format!(
        "SELECT pg_current_snapshot(), pg_current_wal_insert_lsn(), nspname, relname, relkind = 'p', relreplident,
            coalesce(r.oid, 0), {row_filter}, ({files}),
            (SELECT json_agg(json_build_array(attname, atttypid::int8, atttypmod, relreplident = 'f' OR EXISTS (
                SELECT FROM pg_index WHERE indrelid = c.oid AND attnum = ANY((indkey::int2[])[0:indnkeyatts - 1])
                    AND CASE relreplident WHEN 'd' THEN indisprimary AND indimmediate WHEN 'i' THEN indisreplident END
                )) ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND {published})
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        LEFT JOIN pg_publication p ON pubname = {}
        LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = c.oid
        WHERE c.oid = {oid}",
        quote::literal(publication),
    )
}

fn parse(oid: u32, row: &Row) -> Result<Layout, Error> {
    let files: Vec<(u32, u32, u64, f64)> = json_list(row, 8)?;
    let columns = json_list(row, 9)?.into_iter();
    let column = |(name, type_oid, type_modifier, in_identity)| Column { name, type_oid, type_modifier, in_identity };
    Ok(Layout {
        relation: Relation {
            oid,
            name: TableName::new(row.get::<String>(2)?, row.get::<String>(3)?),
            identity: row.get::<char>(5)? as u8,
            columns: columns.map(column).collect(),
        },
        visibility: row.get(0)?,
        watermark: row.get(1)?,
        entry: row.get(6)?,
        shape: Shape { files: files.iter().map(|file| (file.0, file.1)).collect(), ..Shape::default() },
        pages: files.iter().map(|file| file.2).max().unwrap_or(0),
        estimated_rows: files.iter().map(|file| file.3).sum(),
        partitioned: row.get::<char>(4)? == 't',
        row_filter: row.optional(7)?,
    })
}

fn json_list<T: DeserializeOwned>(row: &Row, column: usize) -> Result<Vec<T>, Error> {
    let text = row.optional::<String>(column)?;
    serde_json::from_str(text.as_deref().unwrap_or("[]")).map_err(|e| Error::new(ErrorKind::Protocol, e.to_string()))
}

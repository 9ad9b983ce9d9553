//! The publication and its tables at one moment.
//!
//! `pg_publication_tables` would be shorter, but it locks each table in turn: it would wait behind a migration, and
//! make others wait meanwhile.

use std::collections::{BTreeMap, HashMap, HashSet};

use tailrace_postgres::Client;
use tailrace_spec::{TableName, runtime::Lsn};
use tokio_postgres::{Row, Statement, types::Type};

use crate::{
    checkpoint::{Checkpoint, Membership, Shape},
    fault::Fault,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Survey {
    /// Unset if it does not exist.
    pub publication: Option<Publication>,
    /// By oid.
    pub members: BTreeMap<u32, Member>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Publication {
    pub oid: u32,
    pub version: u32,
    pub owner: u32,
    pub publishes_updates: bool,
    pub publishes_deletes: bool,
}

/// A table whose changes the stream carries under its own name.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: TableName,
    /// The partitioned table through which it is published, or itself.
    pub top: TableName,
    pub membership: Membership,
    pub shape: Shape,
}

/// What explains the differences between a survey and the checkpoint.
#[derive(Debug, Default)]
pub struct Details {
    /// A position past whatever made the differences.
    pub at: Lsn,
    /// The recorded tables that are no members and still exist.
    pub strays: HashMap<u32, Stray>,
    /// The new partitions that may have brought rows with them.
    pub filled: HashSet<u32>,
    /// For each table with a new primary key, the transaction that made it.
    pub rekeyed_by: HashMap<u32, u32>,
}

#[derive(Debug)]
pub struct Stray {
    pub name: TableName,
    /// The root of its partition tree, if it is a partition.
    pub root: Option<(u32, TableName)>,
}

const SURVEY: &str = "
WITH RECURSIVE pub AS (SELECT oid, xmin::text::oid AS version, pubowner, puballtables, pubviaroot, pubupdate, pubdelete
    FROM pg_publication WHERE pubname = $1),
publishable AS NOT MATERIALIZED (
    SELECT oid, relnamespace FROM pg_class WHERE relkind IN ('r', 'p') AND relpersistence = 'p' AND oid >= 16384),
listed AS (SELECT oid, max(entry) AS entry, max(via) AS via FROM (
    SELECT prrelid AS oid, r.oid AS entry, 0::oid AS via FROM pg_publication_rel r JOIN pub ON prpubid = pub.oid
    UNION ALL SELECT c.oid, 0, 0 FROM publishable c, pub WHERE puballtables
    {schemas}) covered GROUP BY oid),
tree(top, oid, link) AS (SELECT oid, oid, 0 FROM listed
    UNION ALL SELECT top, c.oid, hashtext(link || ':' || i.xmin) FROM tree
    JOIN pg_inherits i ON inhparent = tree.oid JOIN pg_class c ON c.oid = inhrelid AND relispartition),
tops AS (SELECT * FROM listed WHERE oid NOT IN (SELECT oid FROM tree WHERE top <> oid)),
leaves AS (SELECT top, oid, relfilenode, link FROM tree JOIN pg_class USING (oid) WHERE relkind = 'r'),
members AS (
    SELECT tops.oid, tops.oid AS top, entry, via, coalesce(oids, '{}') AS oids, coalesce(files, '{}') AS files,
        coalesce(links, '{}') AS links
    FROM pub, tops LEFT JOIN (
        SELECT top, array_agg(oid ORDER BY oid) AS oids, array_agg(relfilenode ORDER BY oid) AS files,
            array_agg(link ORDER BY oid) AS links
        FROM leaves GROUP BY top) f ON f.top = tops.oid
    WHERE pubviaroot
    UNION ALL
    SELECT l.oid, l.top, coalesce(own.entry, 0), CASE l.oid WHEN l.top THEN t.via ELSE greatest(t.entry, t.via) END,
        ARRAY[l.oid], ARRAY[l.relfilenode], ARRAY[l.link]
    FROM pub, leaves l JOIN tops t ON t.oid = l.top LEFT JOIN listed own ON own.oid = l.oid
    WHERE NOT pubviaroot)
SELECT pub.oid AS publication, version, pubowner, pubupdate, pubdelete, m.* FROM pub LEFT JOIN (
    SELECT m.*, n.nspname::text, c.relname::text, tn.nspname::text AS top_schema, t.relname::text AS top_name, a.*, e.*,
        c.relkind = 'p' AS partitioned,
        ARRAY(SELECT attname::text FROM pg_index, unnest(indkey::int2[]) WITH ORDINALITY k(attnum, place)
            JOIN pg_attribute a ON attrelid = c.oid AND a.attnum = k.attnum
            WHERE indrelid = c.oid AND indisprimary AND place <= indnkeyatts ORDER BY place) AS primary_key,
        k.identity, (SELECT coalesce(bit_xor(hashtext(attnum || ':' || attname)), 0) FROM pg_attribute
            WHERE attrelid = c.oid AND attnum = ANY(k.identity)) AS identity_names
    FROM members m JOIN pg_class c ON c.oid = m.oid JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_class t ON t.oid = m.top JOIN pg_namespace tn ON tn.oid = t.relnamespace,
    LATERAL (SELECT ARRAY(SELECT unnest((indkey::int2[])[0:indnkeyatts - 1]) FROM (SELECT * FROM pg_index
        WHERE indrelid = c.oid AND (indisprimary OR indisreplident) ORDER BY indisprimary) i) AS identity) k,
    LATERAL (SELECT coalesce(array_agg(oid ORDER BY oid), '{}') AS label_oids,
            coalesce(array_agg(hashtext(enumlabel::text) ORDER BY oid), '{}') AS labels
        FROM pg_enum WHERE enumtypid = ANY(ARRAY(
            SELECT unnest(ARRAY[y.oid, z.oid, z.typelem, z.typbasetype]) FROM pg_attribute
            JOIN pg_type y ON y.oid = atttypid LEFT JOIN pg_type z ON z.oid = greatest(y.typelem, y.typbasetype)
            WHERE attrelid = c.oid AND atttypid >= 16384))) e,
    LATERAL (SELECT count(*)::int2 AS columns, coalesce(max(attnum), 0)::int2 AS last_column,
            coalesce(max(attnum) FILTER (WHERE atthasmissing OR c.relkind = 'p' AND attname IN (
                SELECT attname FROM pg_attribute WHERE attrelid = ANY(m.oids) AND atthasmissing)), 0)::int2 AS defaulted,
            coalesce(bit_xor(hashtext(attnum || ':' || CASE atttypid WHEN 1043 THEN 25 ELSE atttypid END)), 0) AS types,
            coalesce(bit_xor(hashtext(attnum || ':' || xmin)), 0) AS definitions
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a) m ON true";

const SCHEMAS: &str = "UNION ALL SELECT c.oid, 0, s.oid FROM publishable c
    JOIN pg_publication_namespace s ON pnnspid = relnamespace JOIN pub ON pnpubid = pub.oid";

#[derive(Clone)]
pub struct Surveyor {
    statement: Statement,
    publication: String,
}

impl Surveyor {
    pub async fn new(sql: &Client, major_version: u32, publication: &str) -> Result<Self, Fault> {
        let query = SURVEY.replace("{schemas}", if major_version >= 15 { SCHEMAS } else { "" });
        Ok(Self { statement: sql.prepare_typed(&query, &[Type::TEXT]).await?, publication: publication.into() })
    }

    pub async fn survey(&self, sql: &Client) -> Result<Survey, Fault> {
        let rows = sql.query(&self.statement, &[&self.publication]).await?;
        let publication = rows.first().map(|row| Publication {
            oid: row.get("publication"),
            version: row.get("version"),
            owner: row.get("pubowner"),
            publishes_updates: row.get("pubupdate"),
            publishes_deletes: row.get("pubdelete"),
        });
        let members = rows.iter().filter_map(|row| Some((row.get::<_, Option<u32>>("oid")?, member(row))));
        Ok(Survey { publication, members: members.collect() })
    }
}

fn member(row: &Row) -> Member {
    let name = |schema, name| TableName::new(row.get::<_, String>(schema), row.get::<_, String>(name));
    let digests = |oids, digests| {
        let digests = row.get::<_, Vec<i32>>(digests).into_iter().map(i32::cast_unsigned);
        row.get::<_, Vec<u32>>(oids).into_iter().zip(digests)
    };
    Member {
        name: name("nspname", "relname"),
        top: name("top_schema", "top_name"),
        membership: Membership { entry: row.get("entry"), via: row.get("via") },
        shape: Shape {
            primary_key: row.get("primary_key"),
            identity: row.get("identity"),
            identity_names: row.get::<_, i32>("identity_names") as u32,
            links: digests("oids", "links").filter(|(_, link)| *link != 0).collect(),
            labels: digests("label_oids", "labels").collect(),
            partitioned: row.get("partitioned"),
            columns: row.get::<_, i16>("columns") as u16,
            last_column: row.get("last_column"),
            last_defaulted: row.get("defaulted"),
            types: row.get::<_, i32>("types") as u32,
            definitions: row.get::<_, i32>("definitions") as u32,
            files: row.get::<_, Vec<u32>>("oids").into_iter().zip(row.get::<_, Vec<u32>>("files")).collect(),
        },
    }
}

impl Details {
    pub async fn read(sql: &Client, checkpoint: &Checkpoint, survey: &Survey) -> Result<Self, Fault> {
        const STRAYS: &str = "SELECT c.oid, n.nspname::text, c.relname::text, r.oid, rn.nspname::text, r.relname::text
            FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            LEFT JOIN pg_class r ON c.relispartition AND r.oid = pg_partition_root(c.oid)
            LEFT JOIN pg_namespace rn ON rn.oid = r.relnamespace WHERE c.oid = ANY($1)";
        // All rows are streamed of a table that CREATE TABLE ... PARTITION OF made, as it did its ancestors. That
        // writes the columns in an earlier step than the link, where ATTACH PARTITION rewrites them all with it.
        // A row's cmin is valid only until a transaction tries to change the row.
        const FILLED: &str = "SELECT c.oid FROM pg_class c WHERE c.oid = ANY($1) AND CASE WHEN EXISTS (
                SELECT FROM pg_partition_ancestors(c.oid) JOIN pg_inherits i ON inhrelid = relid WHERE NOT EXISTS (
                    SELECT FROM pg_attribute a WHERE attrelid = inhrelid AND attnum > 0 AND NOT attisdropped
                        AND a.xmin = i.xmin AND a.xmax = 0 AND i.xmax = 0 AND a.cmin::text::int8 < i.cmin::text::int8))
            THEN pg_relation_size(c.oid) > 0 END";
        const REKEYED: &str = "SELECT conrelid, xmin::text::oid FROM pg_constraint
            WHERE conrelid = ANY($1) AND contype = 'p'";
        let (mut missing, mut attached, mut rekeyed) = (Vec::new(), Vec::new(), Vec::new());
        for (oid, record) in checkpoint.tables().iter().filter(|(_, record)| record.is_live()) {
            match survey.members.get(oid) {
                Some(member) => {
                    attached.extend(member.shape.new_leaves(&record.shape));
                    rekeyed.extend(member.shape.moves_the_key_of(&record.shape).then_some(*oid));
                }
                None => missing.push(*oid),
            }
        }
        let mut details = Self { at: super::watermark(sql).await?, ..Self::default() };
        if !missing.is_empty() {
            for row in sql.query_typed(STRAYS, &[(&missing, Type::OID_ARRAY)]).await? {
                let name = |at: usize| TableName::new(row.get::<_, String>(at), row.get::<_, String>(at + 1));
                let root = row.get::<_, Option<u32>>(3).map(|oid| (oid, name(4)));
                details.strays.insert(row.get(0), Stray { name: name(1), root });
            }
        }
        if !attached.is_empty() {
            let rows = sql.query_typed(FILLED, &[(&attached, Type::OID_ARRAY)]).await?;
            details.filled = rows.iter().map(|row| row.get(0)).collect();
        }
        if !rekeyed.is_empty() {
            let rows = sql.query_typed(REKEYED, &[(&rekeyed, Type::OID_ARRAY)]).await?;
            details.rekeyed_by = rows.iter().map(|row| (row.get(0), row.get(1))).collect();
        }
        Ok(details)
    }
}

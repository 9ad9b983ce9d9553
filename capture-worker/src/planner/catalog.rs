//! What the catalog knows of a relation's types, defaults and keys. These queries take no lock on the table, so a
//! migration cannot hold up the stream.

use std::collections::HashMap;

use tailrace_events::{Catalog, ColumnFacts, Keys, PgType, pgoutput::Relation};
use tokio_postgres::{Client, Error, Row, types::Type};

use super::renames::{Attribute, earlier_names};

/// The given types, and those beneath their domains and arrays.
const TYPES: &str = "
    WITH RECURSIVE used (oid) AS (
        SELECT unnest($1)
        UNION
        SELECT CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END FROM pg_type t JOIN used USING (oid)
    )
    SELECT t.oid, t.typname::text, t.typtype, t.typbasetype, t.typtypmod, t.typndims, t.typelem, t.typdelim,
           t.typoutput = 'array_out'::regproc AS is_array,
           EXISTS (SELECT FROM pg_depend d
                   WHERE d.classid = 'pg_type'::regclass AND d.objid = t.oid AND d.deptype = 'e') AS in_extension,
           ARRAY(SELECT e.enumlabel::text FROM pg_enum e WHERE e.enumtypid = t.oid ORDER BY e.enumsortorder) AS labels
    FROM pg_type t JOIN used USING (oid)";

/// Given a table, `pg_get_expr` would lock it. Only a generated column's expression needs one.
const COLUMNS: &str = "
    SELECT a.attname::text, a.atttypid, a.attnotnull, a.attndims::int, a.attisdropped, a.attgenerated <> '' AS generated,
           CASE WHEN a.attgenerated = '' THEN pg_get_expr(d.adbin, 0) END AS default
    FROM pg_attribute a LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
    WHERE a.attrelid = $1 AND a.attnum > 0
    ORDER BY a.attnum";

const KEYS: &str = "
    SELECT i.indisprimary, i.indimmediate, array_agg(a.attname::text ORDER BY k.place) AS columns
    FROM pg_index i
    CROSS JOIN unnest(i.indkey::int2[]) WITH ORDINALITY AS k (attnum, place)
    JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
    WHERE i.indrelid = $1 AND i.indisunique AND i.indpred IS NULL AND i.indexprs IS NULL AND k.place <= i.indnkeyatts
      AND (i.indisprimary OR i.indisvalid AND i.indimmediate)
    GROUP BY i.indexrelid, i.indisprimary, i.indimmediate
    HAVING bool_and(a.attnotnull)
    ORDER BY i.indexrelid";

pub async fn describe(sql: &Client, relation: &Relation) -> Result<Catalog, Error> {
    let oids: Vec<u32> = relation.columns.iter().map(|column| column.type_oid).collect();
    let (of_types, of_table) = ([(&oids as _, Type::OID_ARRAY)], [(&relation.oid as _, Type::OID)]);
    let (types, columns, keys) = tokio::try_join!(
        sql.query_typed(TYPES, &of_types),
        sql.query_typed(COLUMNS, &of_table),
        sql.query_typed(KEYS, &of_table),
    )?;
    let types: HashMap<u32, &Row> = types.iter().map(|row| (row.get("oid"), row)).collect();
    let attributes = columns.iter().map(|row| Attribute {
        name: row.get("attname"),
        dropped: row.get("attisdropped"),
        generated: row.get("generated"),
    });
    let earlier = earlier_names(relation, &attributes.collect::<Vec<_>>());
    let then = |name| earlier.get(name).copied().unwrap_or(name);
    let current: HashMap<(&str, u32), &Row> =
        columns.iter().map(|row| ((then(row.get("attname")), row.get("atttypid")), row)).collect();
    let facts = relation.columns.iter().map(|column| {
        let row = current.get(&(column.name.as_str(), column.type_oid));
        ColumnFacts {
            pg_type: resolve(&types, column.type_oid, column.type_modifier, row.map_or(0, |row| row.get("attndims"))),
            not_null: row.is_some_and(|row| row.get("attnotnull")),
            default: row.and_then(|row| row.get("default")),
        }
    });
    Ok(Catalog { columns: facts.collect(), keys: (!columns.is_empty()).then(|| collect_keys(&keys, then)) })
}

/// A type that has been dropped stays an unknown OID, and so is written as text.
fn resolve(types: &HashMap<u32, &Row>, oid: u32, modifier: i32, dimensions: i32) -> PgType {
    let Some(row) = types.get(&oid) else { return PgType::Plain { oid, modifier } };
    match row.get::<_, i8>("typtype").cast_unsigned() {
        b'd' => resolve(
            types,
            row.get("typbasetype"),
            modifier.max(row.get("typtypmod")),
            dimensions.max(row.get("typndims")),
        ),
        b'e' => PgType::Enum { labels: row.get("labels") },
        _ if row.get("is_array") => PgType::Array {
            element: Box::new(resolve(types, row.get("typelem"), modifier, 0)),
            delimiter: row.get::<_, i8>("typdelim").cast_unsigned(),
            dimensions: dimensions.unsigned_abs() as usize,
        },
        b'b' if row.get("in_extension") => PgType::Extension { name: row.get("typname"), modifier },
        _ => PgType::Plain { oid, modifier },
    }
}

fn collect_keys<'a>(indexes: &'a [Row], name_then: impl Fn(&'a str) -> &'a str) -> Keys {
    let mut keys = Keys::default();
    for index in indexes {
        let columns = index.get::<_, Vec<&str>>("columns").into_iter().map(|name| name_then(name).to_owned()).collect();
        if index.get("indisprimary") {
            keys.primary = columns;
            keys.primary_deferrable = !index.get::<_, bool>("indimmediate");
        } else {
            keys.unique.push(columns);
        }
    }
    keys
}

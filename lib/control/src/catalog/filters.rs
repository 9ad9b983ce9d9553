//! Row filters, as PostgreSQL reads them.
//!
//! The catalog keeps a filter in its own spelling, and replacing one that has not changed would be a gap. So the
//! planner spells both the declared and the published one, over a row of the same columns. That reads no table, takes
//! no lock and needs no privilege.

use std::collections::{BTreeSet, HashMap};

use futures::future::try_join_all;
use serde::Deserialize;
use tailrace_postgres::{ErrorKind, quote};
use tailrace_spec::row_filter;
use tokio_postgres::{SimpleQueryMessage, types::Type};

use super::{Relation, Shape};
use crate::{Database, Problem, database::in_time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum FilterCheck {
    /// With PostgreSQL's objection.
    Invalid(String),
    SameAsPublished,
    NotPublished,
}

/// The table's columns that a filter mentions.
pub(crate) fn filter_columns(filter: &str, table: &Relation) -> Vec<String> {
    let words = row_filter::identifiers(filter).unwrap_or_default();
    table.columns.iter().map(|column| &column.name).filter(|name| words.contains(name)).cloned().collect()
}

/// Checks each table's declared filter against its published shape. Tables that look alike share a query.
pub(crate) async fn check_filters(
    db: &Database,
    tables: &[(&Relation, &str, Option<&Shape>)],
) -> Result<HashMap<u32, FilterCheck>, Problem> {
    let mut checks = HashMap::new();
    if tables.is_empty() {
        return Ok(checks);
    }
    let (types, barred) = tokio::try_join!(type_names(db, tables), barred_functions(db, tables))?;
    let mut probes: HashMap<String, Vec<u32>> = HashMap::new();
    for &(table, filter, published) in tables {
        let probe = match row_filter::calls(filter).into_iter().find(|name| barred.contains(name)) {
            Some(name) => Err(format!("{name}() is not a built-in immutable function, so use `filter` or a constant")),
            None => probe(table, filter, published, &types),
        };
        match probe {
            Ok(sql) => probes.entry(sql).or_default().push(table.oid),
            Err(objection) => drop(checks.insert(table.oid, FilterCheck::Invalid(objection))),
        }
    }
    let answers = try_join_all(probes.keys().map(|sql| ask(db, sql))).await?;
    for (oids, answer) in probes.values().zip(answers) {
        checks.extend(oids.iter().map(|oid| (*oid, answer.clone())));
    }
    Ok(checks)
}

/// The called names under which no function may be in a publication's filter. The planner accepts those.
async fn barred_functions(db: &Database, tables: &[(&Relation, &str, Option<&Shape>)]) -> Result<Vec<String>, Problem> {
    #[derive(Deserialize)]
    struct Barred {
        name: String,
    }
    // A type's name before a parenthesis is a cast, and a keyword is syntax.
    const QUERY: &str = "SELECT proname AS name FROM pg_proc WHERE proname = ANY($1::name[])
            AND proname NOT IN (SELECT typname FROM pg_type WHERE oid < 16384)
            AND proname::text NOT IN (SELECT word FROM pg_get_keywords() WHERE catcode <> 'U')
        GROUP BY proname HAVING NOT bool_or(provolatile = 'i' AND oid < 16384)";
    let names = BTreeSet::from_iter(tables.iter().flat_map(|(_, filter, _)| row_filter::calls(filter)));
    let barred: Vec<Barred> = db.select(QUERY, &[(&Vec::from_iter(names), Type::TEXT_ARRAY)]).await?;
    Ok(barred.into_iter().map(|barred| barred.name).collect())
}

type TypeNames = HashMap<(u32, i32), String>;

async fn type_names(db: &Database, tables: &[(&Relation, &str, Option<&Shape>)]) -> Result<TypeNames, Problem> {
    #[derive(Deserialize)]
    struct Named {
        oid: u32,
        modifier: i32,
        name: String,
    }
    const QUERY: &str =
        "SELECT oid::bigint, modifier, format_type(oid, modifier) AS name FROM unnest($1, $2) t (oid, modifier)";
    let columns = tables.iter().flat_map(|(table, ..)| &table.columns);
    let types: BTreeSet<_> = columns.map(|column| (column.type_oid, column.type_modifier)).collect();
    let (oids, modifiers): (Vec<_>, Vec<_>) = types.into_iter().unzip();
    let named: Vec<Named> = db.select(QUERY, &[(&oids, Type::OID_ARRAY), (&modifiers, Type::INT4_ARRAY)]).await?;
    Ok(named.into_iter().map(|named| ((named.oid, named.modifier), named.name)).collect())
}

fn probe(table: &Relation, filter: &str, published: Option<&Shape>, types: &TypeNames) -> Result<String, String> {
    let words = row_filter::identifiers(filter).map_err(|objection| objection.to_string())?;
    let mut used = filter_columns(filter, table);
    used.extend(published.iter().flat_map(|shape| shape.filter_columns.clone()));
    let used = Vec::from_iter(table.columns.iter().filter(|column| used.contains(&column.name)));

    let is_time = |oid| [Type::DATE, Type::TIME, Type::TIMESTAMP, Type::TIMESTAMPTZ].iter().any(|t| t.oid() == oid);
    let moving = ["'now'", "'today'", "'tomorrow'", "'yesterday'"];
    if let Some(word) = moving.iter().find(|word| filter.to_lowercase().contains(*word))
        && used.iter().any(|column| is_time(column.type_oid))
    {
        return Err(format!("{word} would be frozen when the publication is made, so write the time out"));
    }

    let definitions = used.iter().map(|column| {
        format!("{} {}", quote::identifier(&column.name), types[&(column.type_oid, column.type_modifier)])
    });
    // The spare column lets a filter mention none.
    let definitions = Vec::from_iter(definitions.chain(["\"tailrace spare\" int".into()])).join(", ");
    let alias = if words.contains(&table.name) { &table.name } else { "candidate" };
    let published = published.and_then(|shape| shape.filter.as_ref()).map(|sql| format!(", ({sql}) IS TRUE"));
    Ok(format!(
        "EXPLAIN (VERBOSE, COSTS OFF, FORMAT JSON) SELECT ({filter}) IS TRUE{} FROM json_to_record('{{}}') {} ({definitions})",
        published.unwrap_or_default(),
        quote::identifier(alias),
    ))
}

async fn ask(db: &Database, sql: &str) -> Result<FilterCheck, Problem> {
    let messages = match in_time(db.client().simple_query(sql)).await {
        Ok(messages) => messages,
        Err(error) if matches!(error.kind(), ErrorKind::Statement | ErrorKind::Permission) => {
            return Ok(FilterCheck::Invalid(error.to_string()));
        }
        Err(error) => return Err(db.problem(&error)),
    };
    let plan = messages.iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => serde_json::from_str::<serde_json::Value>(row.get(0)?).ok(),
        _ => None,
    });
    Ok(match plan.as_ref().and_then(|plan| plan[0]["Plan"]["Output"].as_array()).map(Vec::as_slice) {
        Some([declared, published]) if declared == published => FilterCheck::SameAsPublished,
        _ => FilterCheck::NotPublished,
    })
}

//! The steps for a publication of our own.
//!
//! The worker takes any needless change of the publication for a gap, so only what differs is altered. The steps come
//! in an order that lets the application write between any two of them.

use std::collections::BTreeSet;

use tailrace_postgres::quote;
use tailrace_spec::{Operation, Partitions};

use super::{PublicationState, identity, mark::Mark};
use crate::{
    Plan, Problem, Reason, Step,
    catalog::{Published, Relation, Shape},
    preflight::{Captured, Rules, Survey, check_table, hazard},
    problem::some_of,
};

/// Tables to a statement, well inside what the server's lock table holds by default.
const BATCH: usize = 500;

/// A plan that holds what resolving the table names has found.
pub(super) fn opening<T>(survey: &Survey) -> Plan<T> {
    Plan { problems: survey.selection.problems.clone(), warnings: survey.selection.warnings.clone(), ..Plan::default() }
}

/// Creates the publication only if every table passes.
pub(super) fn create<T>(survey: &Survey, name: &str, mark: &Mark) -> Plan<T> {
    let (server, tables) = (&survey.server, Vec::from_iter(&survey.selection.captured));
    let mut plan = opening(survey);
    if !server.creates_publications {
        let (database, user) = (quote::identifier(&server.database), quote::identifier(&server.user));
        let message = format!(
            "Role {} may not create publications. Run: GRANT CREATE ON DATABASE {database} TO {user};",
            server.user
        );
        plan.problems.push(Problem::new(Reason::MissingPrivilege, message));
    }
    plan.problems.extend(tables.iter().filter_map(|captured| check_table(survey, captured).err()));
    if !plan.problems.is_empty() {
        return plan;
    }

    plan.steps.extend(tables.iter().flat_map(|captured| identity::steps(captured, false)));
    let object = format!("PUBLICATION {}", quote::identifier(name));
    let (first, rest) = tables.split_at(tables.len().min(BATCH));
    let members = if first.is_empty() { String::new() } else { format!(" FOR TABLE {}", clauses(first)) };
    let generated = if server.version >= 18 { ", publish_generated_columns = stored" } else { "" };
    let (publish, via_root) = (publish(&survey.operations), via_root(survey.partitions == Partitions::Root));
    let sql = [format!("CREATE {object}{members} WITH ({publish}, {via_root}{generated})"), mark.statement(&object)];
    plan.steps.push(Step::transaction(format!("Create publication {name}"), sql).locking(oids(first)));
    plan.steps.extend(add(name, rest));
    plan
}

/// Brings in line every table that passes. One that does not stays as it is, unless it breaks writes as it is.
pub(super) fn update(survey: &Survey, published: &Published) -> Plan<PublicationState> {
    let name = published.name.as_str();
    let mut plan = opening(survey);
    let (mut passed, mut kept) = (Vec::new(), Vec::new());
    for captured in &survey.selection.captured {
        match check_table(survey, captured) {
            Ok(()) => passed.push(captured),
            Err(problem) => {
                plan.problems.push(problem);
                kept.push(&captured.table);
            }
        }
    }
    let is_member = |table: &&Relation| published.members.contains_key(&table.oid);
    let mut undeclared = Vec::from_iter(survey.selection.others.iter().filter(is_member));
    if survey.selection.any_missing {
        kept.append(&mut undeclared);
    }

    let narrowed = &published.operations & &survey.operations;
    let rules = Rules::new(&survey.server, &narrowed, published.generated);
    if narrowed != published.operations {
        plan.steps.push(set(name, &publish(&narrowed)));
    }
    plan.steps.extend(kept.iter().filter_map(|table| evict(name, table, published.members.get(&table.oid)?, rules)));
    plan.steps.extend(undeclared.chunks(BATCH).map(|tables| remove(name, tables, "not declared")));
    plan.steps.extend(published.schemas.iter().map(|schema| {
        let sql = alter(name, &format!("DROP TABLES IN SCHEMA {}", quote::identifier(schema)));
        Step::transaction(format!("Remove schema {schema} from publication {name}"), [sql]).repairing(true)
    }));
    let root = survey.partitions == Partitions::Root;
    if root && !published.via_root {
        plan.steps.push(set(name, &via_root(true)));
    }

    let mut new = Vec::new();
    for captured in passed {
        match published.members.get(&captured.table.oid) {
            Some(shape)
                if Survey::has_declared_columns(captured, shape) && survey.has_declared_filter(captured, shape) =>
            {
                plan.steps.extend(identity::steps(captured, true));
            }
            Some(_) => plan.steps.push(reshape(name, captured)),
            None => new.push(captured),
        }
    }
    plan.steps.extend(new.iter().flat_map(|captured| identity::steps(captured, false)));
    plan.steps.extend(add(name, &new));

    // These two could be unsafe for a table that has not passed.
    if plan.problems.is_empty() && !root && published.via_root {
        plan.steps.push(set(name, &via_root(false)));
    }
    let safe = |table: &&Relation| {
        published.members.get(&table.oid).is_none_or(|shape| harm(table, shape, survey.declared_rules()).is_none())
    };
    if narrowed != survey.operations && kept.iter().all(safe) {
        plan.steps.push(set(name, &publish(&survey.operations)));
    }
    let tables = survey.selection.captured.iter().map(|captured| &captured.table).filter(is_member);
    Plan {
        state: Some(PublicationState { tables: tables.map(Relation::table_name).collect(), adopted: false }),
        ..plan
    }
}

fn harm(table: &Relation, shape: &Shape, rules: Rules) -> Option<String> {
    table.leaves().find_map(|leaf| hazard(leaf, &table.columns, leaf.identity, shape, rules))
}

/// The application's writes come before the stream, which halts at the gap.
fn evict(name: &str, table: &Relation, shape: &Shape, rules: Rules) -> Option<Step> {
    harm(table, shape, rules).map(|_| remove(name, &[table], "publishing it makes UPDATE and DELETE fail"))
}

fn remove(name: &str, tables: &[&Relation], why: &str) -> Step {
    let list = Vec::from_iter(tables.iter().map(|table| only(table))).join(", ");
    let summary =
        format!("Remove {} from publication {name} ({why})", some_of(tables.iter().map(|it| it.table_name())));
    Step::transaction(summary, [alter(name, &format!("DROP TABLE {list}"))])
        .locking(tables.iter().map(|table| table.oid))
        .repairing(true)
}

/// A table declared by name can only be absent through drift or a new spec. One that a pattern matches may be new.
fn add(name: &str, tables: &[&Captured]) -> Vec<Step> {
    let step = |batch: &[&Captured]| {
        let summary = format!("Add {} to publication {name}", some_of(batch.iter().map(|it| it.table.table_name())));
        Step::transaction(summary, [alter(name, &format!("ADD TABLE {}", clauses(batch)))])
            .locking(oids(batch))
            .repairing(batch.iter().any(|captured| captured.entry.name.is_exact()))
    };
    tables.chunks(BATCH).map(step).collect()
}

/// The old shape may not suit the new replica identity, nor the new shape the old one, so both change at once.
fn reshape(name: &str, captured: &Captured) -> Step {
    let table = &captured.table;
    let mut sql = vec![
        alter(name, &format!("DROP TABLE {}", only(table))),
        alter(name, &format!("ADD TABLE {}", clauses(&[captured]))),
    ];
    sql.extend(identity::statements(captured, &Vec::from_iter(captured.identity_changes())));
    let summary = format!("Set the columns and row filter of {} in publication {name}", table.table_name());
    Step::transaction(summary, sql).locking(table.tree().map(|relation| relation.oid)).repairing(true)
}

fn set(name: &str, option: &str) -> Step {
    Step::transaction(format!("Set {option} on publication {name}"), [alter(name, &format!("SET ({option})"))])
        .repairing(true)
}

fn alter(name: &str, change: &str) -> String {
    format!("ALTER PUBLICATION {} {change}", quote::identifier(name))
}

fn publish(operations: &BTreeSet<Operation>) -> String {
    let names = Vec::from_iter(operations.iter().map(|operation| format!("{operation:?}").to_lowercase()));
    format!("publish = '{}'", names.join(", "))
}

fn via_root(on: bool) -> String {
    format!("publish_via_partition_root = {on}")
}

/// Without `ONLY`, inheritance children would come along. Partitions do either way.
fn only(table: &Relation) -> String {
    format!("ONLY {}", table.table_name().quoted())
}

fn clauses(tables: &[&Captured]) -> String {
    let clause = |captured: &&Captured| {
        let Captured { table, entry } = captured;
        let mut sql = only(table);
        if !entry.columns.is_empty() {
            sql += &format!(" ({})", Vec::from_iter(entry.columns.iter().map(|it| quote::identifier(it))).join(", "));
        }
        if let Some(filter) = &entry.r#where {
            sql += &format!(" WHERE ({filter})");
        }
        sql
    };
    Vec::from_iter(tables.iter().map(clause)).join(", ")
}

fn oids(tables: &[&Captured]) -> Vec<u32> {
    tables.iter().map(|captured| captured.table.oid).collect()
}

#[cfg(test)]
mod tests;

use tailrace_postgres::quote;
use tailrace_spec::Partitions;

use super::{Captured, Survey, hazard};
use crate::{
    Problem, Reason,
    catalog::{FilterCheck, Published, Relation},
};

/// Whether a table can be published as declared.
pub(crate) fn check_table(survey: &Survey, captured: &Captured) -> Result<(), Problem> {
    let Captured { table, entry } = captured;
    let (name, version) = (table.table_name(), survey.server.version);
    let refuse = |reason, message: String| Err(Problem::new(reason, message));
    let in_worker = "Use excludeColumns in place of `columns` and `filter` in place of `where`";

    if !entry.columns.is_empty() || entry.r#where.is_some() {
        if version < 15 {
            let message = format!("{name} has `columns` or `where`, which PostgreSQL {version} lacks. {in_worker}.");
            return refuse(Reason::UnsupportedVersion, message);
        }
        if table.is_partitioned() && survey.partitions == Partitions::Leaf {
            let message = format!("{name} cannot have `columns` or `where` with partitions: Leaf. {in_worker}.");
            return refuse(Reason::TableUnsupported, message);
        }
    }
    for listed in &entry.columns {
        let fault = match table.columns.iter().find(|column| column.name == *listed) {
            None => "does not exist",
            Some(column) if column.generated == "v" => "is virtual, so it cannot be published",
            Some(column) if column.generated == "s" && version < 18 => "is generated, which needs PostgreSQL 18",
            Some(_) => continue,
        };
        return refuse(Reason::ColumnMissing, format!("Column {listed} of {name} {fault}. Correct `columns`."));
    }
    if let Some(FilterCheck::Invalid(objection)) = survey.filters.get(&table.oid) {
        return refuse(
            Reason::InvalidRowFilter,
            format!("The `where` of {name} is not valid: {objection}. Correct it."),
        );
    }

    let (shape, rules) = (captured.declared_shape(), survey.declared_rules());
    for leaf in table.leaves() {
        if leaf.kind != 'r' || !leaf.logged {
            let message = format!(
                "{} is foreign or unlogged, so its changes are not in the WAL. Detach it, or make it a logged table.",
                describe(leaf, table)
            );
            return refuse(Reason::TableUnsupported, message);
        }
        if let Some(why) = hazard(leaf, &table.columns, captured.identity_of(leaf), &shape, rules) {
            let message =
                format!("Publishing {} would make UPDATE and DELETE on it fail: {why}", describe(leaf, table));
            return refuse(Reason::WouldBreakWrites, message);
        }
    }
    let shape = survey.published.as_ref().and_then(|published| published.members.get(&table.oid));
    let as_declared =
        shape.is_some_and(|it| Survey::has_declared_columns(captured, it) && survey.has_declared_filter(captured, it));
    if !as_declared {
        check_owned(survey, table)?;
    }
    check_identity_change(survey, captured, None)
}

/// Whether the declared replica identity may be set. It must suit every other publication of the table, and `also`.
pub(crate) fn check_identity_change(
    survey: &Survey,
    captured: &Captured,
    also: Option<&Published>,
) -> Result<(), Problem> {
    for relation in captured.identity_changes() {
        check_owned(survey, relation)?;
        for other in survey.neighbours.iter().chain(also).filter(|_| !relation.is_partitioned()) {
            let Some(shape) = other.shape_of(relation) else { continue };
            let under = |identity| hazard(relation, &captured.table.columns, identity, shape, survey.rules_of(other));
            if under(captured.identity_of(relation)).is_some() && under(relation.identity).is_none() {
                let message = format!(
                    "The declared replicaIdentity would make UPDATE and DELETE on {} fail, given how publication {} \
                     publishes it. Remove replicaIdentity from its entry, or change that publication.",
                    describe(relation, &captured.table),
                    other.name
                );
                return Err(Problem::new(Reason::WouldBreakWrites, message));
            }
        }
    }
    Ok(())
}

fn check_owned(survey: &Survey, relation: &Relation) -> Result<(), Problem> {
    if relation.owned {
        return Ok(());
    }
    let user = &survey.server.user;
    let message = format!(
        "Only its owner may publish or alter {}, and {user} is not. Run: GRANT {} TO {};",
        relation.table_name(),
        quote::identifier(&relation.owner),
        quote::identifier(user)
    );
    Err(Problem::new(Reason::MissingPrivilege, message))
}

fn describe(leaf: &Relation, root: &Relation) -> String {
    if leaf.oid == root.oid {
        root.table_name().to_string()
    } else {
        format!("{} (a partition of {})", leaf.table_name(), root.table_name())
    }
}

use tailrace_spec::Partitions;

use super::{Captured, Survey, hazard};
use crate::{
    Plan, Problem, Reason,
    catalog::{FilterCheck, Published},
    problem::some_of,
};

/// Holds a publication that is not ours to alter against the spec, and returns the captured tables that it has.
pub(crate) fn check_foreign<'a, T>(
    survey: &'a Survey,
    published: &Published,
    plan: &mut Plan<T>,
) -> Vec<&'a Captured<'a>> {
    let publication = &published.name;
    let mismatch = |what| Problem::new(Reason::PublicationMismatch, format!("Publication {publication} {what}"));
    let lacking = Vec::from_iter(survey.operations.difference(&published.operations).map(|op| format!("{op:?}")));
    if !lacking.is_empty() {
        let lacking = lacking.join(", ");
        plan.problems.push(mismatch(format!("does not publish {lacking}. Alter it, or narrow `operations`.")));
    }

    let (mut present, mut unmatched) = (Vec::new(), Vec::new());
    for captured in &survey.selection.captured {
        let (table, name) = (&captured.table, captured.table.table_name());
        let by_leaves = !table.partitions.is_empty() && table.leaves().all(|leaf| published.shape_of(leaf).is_some());
        if published.shape_of(table).is_none() && !by_leaves {
            if captured.entry.name.is_exact() {
                plan.problems
                    .push(mismatch(format!("does not have {name}. Add it there, or remove it from `tables`.")));
            } else {
                unmatched.push(name);
            }
            continue;
        }
        plan.problems.extend(difference(survey, published, captured).map(mismatch));
        plan.warnings.extend(table.leaves().find_map(|leaf| {
            let (shape, rules) = (published.shape_of(leaf)?, survey.rules_of(published));
            let why = hazard(leaf, &table.columns, captured.identity_of(leaf), shape, rules)?;
            Some(format!("Publication {publication} makes UPDATE and DELETE on {} fail: {why}", leaf.table_name()))
        }));
        present.push(captured);
    }
    if !unmatched.is_empty() {
        let unmatched = some_of(unmatched);
        plan.warnings
            .push(format!("Publication {publication} does not have these, so they are left out: {unmatched}."));
    }
    present
}

/// A publication may narrow a table where the spec is silent. What the spec declares has to hold.
fn difference(survey: &Survey, published: &Published, captured: &Captured) -> Option<String> {
    let Captured { table, entry } = captured;
    let (name, shape) = (table.table_name(), published.shape_of(table));
    let actual = if published.via_root && shape.is_some() { Partitions::Root } else { Partitions::Leaf };
    if table.is_partitioned() && actual != survey.partitions {
        return Some(format!("publishes {name} by its {actual:?}. Set partitions: {actual:?}, or alter it."));
    }
    if !entry.columns.is_empty() && !shape.is_some_and(|shape| Survey::has_declared_columns(captured, shape)) {
        return Some(format!("has other columns of {name} than `columns`. Alter it, or use excludeColumns."));
    }
    match survey.filters.get(&table.oid)? {
        FilterCheck::SameAsPublished => None,
        FilterCheck::NotPublished => Some(format!("filters {name} otherwise than `where`. Alter it, or use `filter`.")),
        FilterCheck::Invalid(objection) => Some(format!("cannot have the `where` of {name}: {objection}. Correct it.")),
    }
}

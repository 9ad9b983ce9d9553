use crate::{Step, catalog::Relation, preflight::Captured};

/// One step for each table or partition whose replica identity is not the declared one.
pub(super) fn steps(captured: &Captured, repair: bool) -> Vec<Step> {
    let step = |relation: &Relation| {
        let summary =
            format!("Set the replica identity of {} to {}", relation.table_name(), keyword(captured, relation));
        Step::transaction(summary, statements(captured, &[relation])).locking([relation.oid]).repairing(repair)
    };
    captured.identity_changes().map(step).collect()
}

/// The change needs an exclusive lock, behind which the application queues. So the long wait, for autovacuum to give
/// way, is for a lock that blocks no write, and the exclusive one gets only a moment.
pub(super) fn statements(captured: &Captured, relations: &[&Relation]) -> Vec<String> {
    if relations.is_empty() {
        return Vec::new();
    }
    let only = |relation: &&Relation| format!("ONLY {}", relation.table_name().quoted());
    let alter = |it: &&Relation| format!("ALTER TABLE {} REPLICA IDENTITY {}", only(it), keyword(captured, it));
    let tables = Vec::from_iter(relations.iter().map(only)).join(", ");
    let locks =
        [format!("LOCK TABLE {tables} IN SHARE UPDATE EXCLUSIVE MODE"), "SET LOCAL lock_timeout = '200ms'".into()];
    locks.into_iter().chain(relations.iter().map(alter)).collect()
}

fn keyword(captured: &Captured, relation: &Relation) -> &'static str {
    if captured.identity_of(relation) == 'f' { "FULL" } else { "DEFAULT" }
}

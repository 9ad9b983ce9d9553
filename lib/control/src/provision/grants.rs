//! What the worker's role may read: the captured tables, their partitions, and nothing else.

use std::collections::BTreeSet;

use serde::Deserialize;
use tailrace_postgres::quote;
use tailrace_spec::{PipelineSpec, SnapshotMode, Table, TableName, table_for};
use tokio_postgres::types::Type;

use crate::{
    Database, Plan, Problem, Reason, Server, Step, Task,
    catalog::{self, Detail},
    preflight::{self, Selection},
    problem::some_of,
};

/// One privilege that a role needs, or holds from us.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Privilege {
    on: Object,
    schema: Option<String>,
    name: String,
    owner: String,
    needed: bool,
    held: bool,
    /// The connected role may grant it.
    grantable: bool,
    /// Row-level security applies to the role.
    filtered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
enum Object {
    Database,
    Schema,
    Table,
}

impl Privilege {
    fn quoted(&self) -> String {
        match &self.schema {
            Some(schema) => TableName::new(schema, &self.name).quoted(),
            None => quote::identifier(&self.name),
        }
    }

    fn label(&self) -> String {
        match &self.schema {
            Some(schema) => TableName::new(schema, &self.name).to_string(),
            None => format!("{} {}", format!("{:?}", self.on).to_lowercase(), self.name),
        }
    }
}

/// The privileges of `role`, which need not exist. Without a pipeline it needs none.
pub(super) async fn observe(
    db: &Database,
    server: &Server,
    role: &str,
    pipeline: Option<(&PipelineSpec, &str)>,
) -> Result<Vec<Privilege>, Problem> {
    let mut needed = Vec::new();
    if let Some((spec, publication)) = pipeline {
        let (published, _) = catalog::publications(db, server, publication, false).await?;
        let members = Vec::from_iter(published.iter().flat_map(|published| published.members.keys().copied()));
        let own = spec.publication_spec().is_some_and(|own| !own.adopt);
        // Another's publication may stream partitions under their own names, which a pattern then matches.
        let by_leaf = !own && published.as_ref().is_some_and(|published| !published.via_root);
        let detail = if by_leaf { Detail::NamesWithPartitions } else { Detail::Names };
        let selection = Selection::new(&spec.tables, catalog::relations(db, &spec.tables, members, detail).await?);
        let streamed = |relation: &&_| own || published.as_ref().is_some_and(|it| it.shape_of(relation).is_some());
        // A member of our own that no entry matches may be a declared table under a new name.
        let also = selection.others.iter().filter(|other| {
            (own && selection.any_missing) || (by_leaf && table_for(&spec.tables, &other.table_name()).is_some())
        });
        let tables = selection.captured.iter().map(|captured| &captured.table).chain(also);
        needed.extend(tables.flat_map(|table| table.tree()).filter(streamed).map(|relation| relation.oid));
    }
    let connects = pipeline.is_some();
    let parameters = [(&role as _, Type::TEXT), (&needed as _, Type::OID_ARRAY), (&connects as _, Type::BOOL)];
    db.select(include_str!("grants.sql"), &parameters).await
}

/// One statement for each kind of object, such as `GRANT SELECT ON TABLE a, b TO x`.
fn statements(privileges: &[&Privilege], verb: &str, direction: &str, role: &str) -> Vec<String> {
    let kinds = [
        (Object::Database, "CONNECT ON DATABASE"),
        (Object::Schema, "USAGE ON SCHEMA"),
        (Object::Table, "SELECT ON TABLE"),
    ];
    let statement = |(on, privilege)| {
        let objects = Vec::from_iter(privileges.iter().filter(|it| it.on == on).map(|it| it.quoted())).join(", ");
        (!objects.is_empty()).then(|| format!("{verb} {privilege} {objects} {direction} {}", quote::identifier(role)))
    };
    kinds.into_iter().filter_map(statement).collect()
}

fn labels(privileges: &[&Privilege]) -> String {
    some_of(privileges.iter().map(|privilege| privilege.label()))
}

fn lacking(privileges: &[Privilege]) -> impl Iterator<Item = &Privilege> {
    privileges.iter().filter(|privilege| privilege.needed && !privilege.held)
}

/// Grants what is needed and revokes what no longer is. A grant is a repair only for a table that is declared by name,
/// since new matches and partitions need one in the ordinary course of things.
pub(super) fn align(plan: &mut Plan<()>, server: &Server, privileges: &[Privilege], role: &str, tables: &[Table]) {
    let exists = plan.state.is_some();
    let (ours, theirs): (Vec<_>, Vec<_>) = lacking(privileges).partition(|privilege| privilege.grantable);
    if !ours.is_empty() {
        let summary = format!("Grant role {role} access to {}", labels(&ours));
        let named = BTreeSet::from_iter(tables.iter().filter_map(Table::exact).map(|name| name.quoted()));
        let repair = exists && ours.iter().any(|privilege| named.contains(&privilege.quoted()));
        plan.steps.push(Step::transaction(summary, statements(&ours, "GRANT", "TO", role)).repairing(repair));
    }
    if !theirs.is_empty() {
        let owners = BTreeSet::from_iter(theirs.iter().map(|privilege| quote::identifier(&privilege.owner)));
        let message = format!(
            "Role {} may not grant access to {}. Run: GRANT {} TO {};",
            server.user,
            labels(&theirs),
            Vec::from_iter(owners).join(", "),
            quote::identifier(&server.user)
        );
        plan.problems.push(Problem::new(Reason::MissingPrivilege, message));
    }
    let spare = Vec::from_iter(privileges.iter().filter(|privilege| !privilege.needed && privilege.grantable));
    if !spare.is_empty() {
        let summary = format!("Revoke the access of role {role} to {}", labels(&spare));
        plan.steps.push(Step::transaction(summary, statements(&spare, "REVOKE", "FROM", role)).repairing(exists));
    }
}

pub(super) fn check_row_security(plan: &mut Plan<()>, spec: &PipelineSpec, privileges: &[Privilege], role: &str) {
    let filtered = Vec::from_iter(privileges.iter().filter(|privilege| privilege.needed && privilege.filtered));
    if filtered.is_empty() {
        return;
    }
    let message = format!(
        "Row-level security on {} would hide rows from a snapshot, though not from the stream. Run: ALTER ROLE {} \
         BYPASSRLS;",
        labels(&filtered),
        quote::identifier(role)
    );
    match spec.snapshot.mode {
        SnapshotMode::Never => plan.warnings.push(message),
        _ => plan.problems.push(Problem::new(Reason::RowSecurity, message)),
    }
}

/// Checks that the connected role, which somebody else made, can be a pipeline's worker. It has no steps.
pub struct Reader<'a> {
    pub spec: &'a PipelineSpec,
    pub publication: &'a str,
}

impl Task for Reader<'_> {
    type State = ();

    async fn plan(&self, db: &Database) -> Result<Plan<()>, Problem> {
        let server = db.server().await?;
        let role = &server.user;
        let privileges = observe(db, &server, role, Some((self.spec, self.publication))).await?;
        let mut plan = Plan { state: Some(()), ..Plan::default() };
        plan.problems.extend(preflight::server::check_replication(&server).err());
        let lacking = Vec::from_iter(lacking(&privileges));
        if !lacking.is_empty() {
            let grants = statements(&lacking[..lacking.len().min(20)], "GRANT", "TO", role).join("; ");
            let message = format!("Role {role} may not read {}. Run: {grants};", labels(&lacking));
            plan.problems.push(Problem::new(Reason::MissingPrivilege, message));
        }
        check_row_security(&mut plan, self.spec, &privileges, role);
        Ok(plan)
    }
}

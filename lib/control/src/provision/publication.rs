use tailrace_postgres::quote;
use tailrace_spec::{Owner, PublicationSpec, TableName};

use super::{
    identity,
    mark::{Mark, not_owned, nothing_to_adopt},
    members,
};
use crate::{
    Database, Plan, Problem, Step, Task,
    catalog::{self, Published},
    preflight::{Survey, check_foreign, check_identity_change},
};

/// A publication, and the replica identities of its tables.
pub struct Publication<'a> {
    pub owner: &'a Owner,
    pub name: &'a str,
    pub spec: &'a PublicationSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PublicationState {
    /// The declared and matched tables that it publishes.
    pub tables: Vec<TableName>,
    pub adopted: bool,
}

/// Drops the publication if the owner created it. Replica identities stay, since others may rely on them by now.
pub struct DropPublication<'a> {
    pub owner: &'a Owner,
    pub name: &'a str,
}

impl Task for Publication<'_> {
    type State = PublicationState;

    async fn plan(&self, db: &Database) -> Result<Plan<PublicationState>, Problem> {
        let PublicationSpec { tables, operations, partitions, .. } = self.spec;
        Ok(self.decide(&Survey::take(db, self.name, tables, operations, *partitions).await?))
    }
}

impl Publication<'_> {
    fn decide(&self, survey: &Survey) -> Plan<PublicationState> {
        let what = format!("Publication {}", self.name);
        let Some(published) = &survey.published else {
            if self.spec.adopt {
                return Plan::refused(nothing_to_adopt(&what));
            }
            return members::create(survey, self.name, &Mark::of(self.owner));
        };
        match Mark::read(published.comment.as_deref()) {
            Some(mark) if mark.belongs_to(self.owner) => members::update(survey, published),
            Some(mark) => {
                let release = format!("COMMENT ON PUBLICATION {} IS NULL", quote::identifier(self.name));
                Plan::refused(mark.taken(&what, &release))
            }
            None if self.spec.adopt => adopt(survey, published),
            None => Plan::refused(not_owned(&what)),
        }
    }
}

fn adopt(survey: &Survey, published: &Published) -> Plan<PublicationState> {
    let mut plan = members::opening(survey);
    let tables = check_foreign(survey, published, &mut plan);
    for captured in &tables {
        match check_identity_change(survey, captured, Some(published)) {
            Ok(()) => plan.steps.extend(identity::steps(captured, false)),
            Err(problem) => plan.problems.push(problem),
        }
    }
    let tables = tables.iter().map(|captured| captured.table.table_name()).collect();
    Plan { state: Some(PublicationState { tables, adopted: true }), ..plan }
}

impl Task for DropPublication<'_> {
    type State = ();

    async fn plan(&self, db: &Database) -> Result<Plan<()>, Problem> {
        let Self { owner, name } = self;
        let mut plan = Plan::default();
        if let (Some(published), _) = catalog::publications(db, &db.server().await?, name, false).await? {
            if Mark::read(published.comment.as_deref()).is_some_and(|mark| mark.belongs_to(owner)) {
                plan.steps.push(drop_step(name));
            } else {
                plan.warnings.push(format!("Publication {name} stays, since {owner} did not create it."));
            }
        }
        Ok(plan)
    }
}

pub(super) fn drop_step(name: &str) -> Step {
    let sql = format!("DROP PUBLICATION IF EXISTS {}", quote::identifier(name));
    let remedy = format!("Have its owner or a superuser run: {sql};");
    Step::transaction(format!("Drop publication {name}"), [sql]).or_else(remedy)
}

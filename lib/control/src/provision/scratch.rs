//! Publications to look at a pipeline's events through. Each is named after the session that made it, so one that a
//! killed process left behind can be told from one in use.

use serde::Deserialize;
use tailrace_spec::{Operation, Owner, PipelineSpec};
use tokio_postgres::types::Type;

use super::{mark::Mark, members, publication::drop_step};
use crate::{
    Database, Plan, Problem, Task,
    preflight::{Survey, check_table},
};

const PREFIX: &str = "tailrace_preview_";

/// This session's scratch publication, whose name is the state. It alters no table: if one lacks the replica identity
/// that it needs, only inserts and truncates are published.
pub struct ScratchPublication<'a> {
    pub owner: &'a Owner,
    pub spec: &'a PipelineSpec,
}

/// Drops the owner's scratch publications, but for those of other live sessions.
pub struct DropScratchPublications<'a> {
    pub owner: &'a Owner,
}

impl Task for ScratchPublication<'_> {
    type State = String;

    async fn plan(&self, db: &Database) -> Result<Plan<String>, Problem> {
        let name = format!("{PREFIX}{}", db.server().await?.session);
        let PipelineSpec { tables, operations, format, .. } = self.spec;
        let mut tables = tables.clone();
        tables.iter_mut().for_each(|entry| entry.replica_identity = None);
        let mut survey = Survey::take(db, &name, &tables, operations, format.partitions).await?;
        if let Some(published) = &survey.published {
            let narrowed = "A table lacks the replica identity that it needs, so updates and deletes are not shown.";
            let warnings = Vec::from_iter((published.operations != survey.operations).then(|| narrowed.into()));
            return Ok(Plan { state: Some(name), warnings, ..Plan::default() });
        }
        if survey.selection.captured.iter().any(|captured| check_table(&survey, captured).is_err()) {
            survey.operations.retain(|operation| matches!(operation, Operation::Insert | Operation::Truncate));
        }
        Ok(members::create(&survey, &name, &Mark::of(self.owner)))
    }
}

impl Task for DropScratchPublications<'_> {
    type State = ();

    async fn plan(&self, db: &Database) -> Result<Plan<()>, Problem> {
        #[derive(Deserialize)]
        struct Unused {
            name: String,
        }
        const QUERY: &str = "
            SELECT pubname AS name FROM pg_publication
            WHERE pubname ~ ('^' || $1 || '[0-9]+$') AND obj_description(oid, 'pg_publication') = $2
                AND pubname::text NOT IN (SELECT $1 || pid FROM pg_stat_activity WHERE pid <> pg_backend_pid())";
        let comment = Mark::of(self.owner).comment();
        let unused: Vec<Unused> = db.select(QUERY, &[(&PREFIX, Type::TEXT), (&comment, Type::TEXT)]).await?;
        Ok(Plan::of(unused.iter().map(|unused| drop_step(&unused.name)).collect()))
    }
}

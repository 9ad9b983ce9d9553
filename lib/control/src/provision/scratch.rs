use tailrace_spec::{Operation, Owner, PipelineSpec};

use super::{mark::Mark, members};
use crate::{
    Database, Plan, Problem, Task,
    preflight::{Survey, check_table},
};

/// A publication to look at a pipeline's events through, before its own exists. [`DropPublication`] removes it.
///
/// It alters no table. If one lacks its declared replica identity, it publishes only what needs none.
///
/// [`DropPublication`]: crate::DropPublication
pub struct ScratchPublication<'a> {
    pub owner: &'a Owner,
    pub name: &'a str,
    pub spec: &'a PipelineSpec,
}

impl Task for ScratchPublication<'_> {
    type State = ();

    async fn plan(&self, db: &Database) -> Result<Plan<()>, Problem> {
        let PipelineSpec { tables, operations, format, .. } = self.spec;
        let mut tables = tables.clone();
        tables.iter_mut().for_each(|entry| entry.replica_identity = None);
        let mut survey = Survey::take(db, self.name, &tables, operations, format.partitions).await?;
        if survey.published.is_some() {
            return Ok(Plan { state: Some(()), ..Plan::default() });
        }
        if survey.selection.captured.iter().any(|captured| check_table(&survey, captured).is_err()) {
            survey.operations.retain(|operation| matches!(operation, Operation::Insert | Operation::Truncate));
        }
        Ok(members::create(&survey, self.name, &Mark::of(self.owner)))
    }
}

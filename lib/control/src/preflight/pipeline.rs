use tailrace_spec::PipelineSpec;

use super::{Captured, Survey, check_foreign, check_identity_change, check_table, events};
use crate::{Database, Plan, Problem, Reason, Server, Task};

/// Checks a pipeline against the server and its tables. It has no steps.
pub struct Preflight<'a> {
    pub spec: &'a PipelineSpec,
    pub topic_prefix: &'a str,
    /// The publication's name in PostgreSQL, whether or not it exists yet.
    pub publication: &'a str,
}

impl Task for Preflight<'_> {
    type State = Server;

    async fn plan(&self, db: &Database) -> Result<Plan<Server>, Problem> {
        let PipelineSpec { tables, operations, format, .. } = self.spec;
        Ok(self.judge(&Survey::take(db, self.publication, tables, operations, format.partitions).await?))
    }
}

impl Preflight<'_> {
    fn judge(&self, survey: &Survey) -> Plan<Server> {
        let mut plan = Plan {
            steps: Vec::new(),
            problems: survey.selection.problems.clone(),
            warnings: survey.selection.warnings.clone(),
            state: Some(survey.server.clone()),
        };
        plan.problems.extend(super::server::check_asynchronous(&survey.server).err());
        let referenced = self.spec.publication_ref.is_some();
        let adopted = self.spec.publication.as_ref().is_some_and(|publication| publication.adopt);
        let foreign = match &survey.published {
            Some(it) if referenced || (adopted && !crate::provision::is_marked(it.comment.as_deref())) => Some(it),
            // The Publication resource reports why it is not there.
            None if referenced || adopted => return plan,
            _ => None,
        };

        if survey.published.is_none() && self.spec.slot.as_ref().is_some_and(|slot| slot.adopt) {
            let warning = "The adopted slot is older than the publication, so the changes that it holds now cannot be decoded. \
                           Adopt the publication that its last consumer used.";
            plan.warnings.push(warning.into());
        }

        let mut tables = match foreign {
            Some(published) => check_foreign(survey, published, &mut plan),
            None => survey.selection.captured.iter().collect(),
        };
        tables.retain(|captured| {
            let checked = match foreign {
                Some(_) if referenced => has_declared_identity(captured),
                Some(published) => check_identity_change(survey, captured, Some(published)),
                None => check_table(survey, captured),
            };
            checked.map_err(|problem| plan.problems.push(problem)).is_ok()
        });
        plan.problems.extend(events::check(self, survey, foreign, &tables));
        plan
    }
}

fn has_declared_identity(captured: &Captured) -> Result<(), Problem> {
    let Some(relation) = captured.identity_changes().next() else { return Ok(()) };
    let message = format!(
        "{} lacks its declared replicaIdentity, which a pipeline with publicationRef does not set. Declare it in the \
         Publication.",
        relation.table_name()
    );
    Err(Problem::new(Reason::PublicationMismatch, message))
}

use std::collections::HashSet;

use crate::{Database, Problem, Reason, Step};

/// Creating a slot takes the most: create it, record where it began, see that nothing is left. The rest is for races.
const ROUNDS: usize = 5;

/// What it takes to bring one object in line, and what stands in the way.
#[derive(Debug)]
pub struct Plan<T> {
    /// Safe to run whatever `problems` holds.
    pub steps: Vec<Step>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<String>,
    /// Set if the object exists and is the owner's to use.
    pub state: Option<T>,
}

impl<T> Default for Plan<T> {
    fn default() -> Self {
        Self { steps: Vec::new(), problems: Vec::new(), warnings: Vec::new(), state: None }
    }
}

impl<T> Plan<T> {
    pub fn without_state(self) -> Plan<()> {
        Plan { steps: self.steps, problems: self.problems, warnings: self.warnings, state: self.state.map(drop) }
    }

    pub fn refused(problem: Problem) -> Self {
        Self { problems: vec![problem], ..Self::default() }
    }

    pub(crate) fn of(steps: Vec<Step>) -> Self {
        Self { steps, ..Self::default() }
    }
}

#[derive(Debug)]
pub struct Applied<T> {
    pub changes: Vec<Change>,
    pub warnings: Vec<String>,
    /// Set if the object exists and is the owner's to use, even beside a problem.
    pub state: Option<T>,
    pub problem: Option<Problem>,
}

/// A step that was carried out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub summary: String,
    /// It corrected an existing object. Unless the spec has just changed, that is drift.
    pub repair: bool,
}

/// The wish that one object exists as declared, or is gone.
pub trait Task: Sync {
    type State: Send;

    /// Observes the database and changes nothing.
    fn plan(&self, db: &Database) -> impl Future<Output = Result<Plan<Self::State>, Problem>> + Send;

    /// Runs the plan's steps, and plans again until none is left. It may be cut short at any point and run again.
    fn apply(&self, db: &Database) -> impl Future<Output = Applied<Self::State>> + Send {
        async move {
            let mut applied = Applied { changes: Vec::new(), warnings: Vec::new(), state: None, problem: None };
            applied.problem = converge(self, db, &mut applied).await.err();
            applied
        }
    }
}

async fn converge<T: Task + ?Sized>(task: &T, db: &Database, applied: &mut Applied<T::State>) -> Result<(), Problem> {
    let mut done = HashSet::new();
    for _ in 0..ROUNDS {
        let plan = task.plan(db).await?;
        (applied.state, applied.warnings) = (plan.state, plan.warnings);
        if plan.steps.is_empty() {
            return Problem::sum(&plan.problems).map_or(Ok(()), Err);
        }
        for step in plan.steps {
            if !done.insert(step.sql()) {
                let message = format!("This had no effect: {}. Have a superuser run: {}", step.summary, step.sql());
                return Err(Problem::new(Reason::StatementFailed, message));
            }
            step.run(db).await?;
            applied.changes.push(Change { summary: step.summary, repair: step.repair });
        }
    }
    Err(Problem::new(Reason::DatabaseBusy, "The catalog keeps changing. Tailrace tries again shortly."))
}

//! Runs provisioning tasks, and announces what they did.

use std::collections::HashSet;

use tailrace_control::{Applied, Task};

use super::Session;
use crate::{
    reason::Reason,
    reconcile::{Controller, Pass, Recheck, Status, Stop},
};

/// The warnings that have been announced, which checks repeat every time.
#[derive(Default)]
pub struct Advice(HashSet<String>);

/// What the passes of a resource with one task hand on.
#[derive(Default)]
pub struct Memory {
    pub recheck: Recheck,
    pub advice: Advice,
}

const MOST_ADVICE: usize = 100;

impl<K: Controller> Pass<K> {
    /// The task's state, which it may have in spite of a problem, and that problem.
    pub async fn provision<T: Task>(
        &self,
        session: &mut Session,
        task: T,
        advice: &mut Advice,
    ) -> (Option<T::State>, Result<(), Stop>) {
        let Applied { changes, warnings, state, problem } = match session.apply(&task).await {
            Ok(applied) => applied,
            Err(stop) => return (None, Err(stop)),
        };
        let spec_is_unchanged = self.status.observed_generation() == self.object.metadata.generation;
        for change in changes {
            let drift = change.repair && spec_is_unchanged;
            self.announce(drift, if drift { Reason::DriftRepaired } else { Reason::Applied }, change.summary).await;
        }
        for warning in warnings {
            if advice.0.len() < MOST_ADVICE && advice.0.insert(warning.clone()) {
                self.announce(true, Reason::Advice, warning).await;
            }
        }
        (state, problem.map_or(Ok(()), |problem| Err(problem.into())))
    }
}

//! Sums verdicts into conditions, and finds what changed.

use tailrace_spec::{
    Condition,
    ConditionStatus::{False, True, Unknown},
};

use super::{
    Cause, Context, Evaluation, Outcome, READY, RECONCILING, SNAPSHOT_COMPLETE, SOURCE_READY, STALLED, Transition,
    reason::Reason,
    verdict::{Readiness, Verdict},
    words::gist,
};

/// What provisioning has against being ready.
pub fn blocked(outcome: &Outcome) -> Option<Readiness> {
    let by = |cause: &Cause| if cause.needs_action { Readiness::Stalled } else { Readiness::Reconciling }(cause.into());
    match outcome {
        Outcome::Provisioned => None,
        Outcome::Waiting(cause) | Outcome::SourceFailed(cause) => Some(by(cause)),
        Outcome::Refused(cause) => Some(Readiness::Stalled(cause.into())),
    }
}

/// `SourceReady`, as far as provisioning can tell.
pub fn source(context: &Context) -> Verdict {
    let was_true = context.was(SOURCE_READY).is_some_and(|condition| condition.status == True);
    match context.outcome {
        Outcome::SourceFailed(cause) => cause.into(),
        Outcome::Provisioned => reachable(),
        Outcome::Waiting(_) if was_true => reachable(),
        Outcome::Waiting(_) | Outcome::Refused(_) => Verdict::unknown("The checks of the database have not finished."),
    }
}

fn reachable() -> Verdict {
    Verdict::yes(Reason::Reachable, "The database accepts the login and passes every check.")
}

pub fn conclude(context: &Context, readiness: Readiness, details: Vec<(&str, Verdict)>) -> Evaluation {
    let (ready, raised) = match readiness {
        Readiness::Ready(verdict) | Readiness::Paused(verdict) => (verdict, None),
        Readiness::Reconciling(verdict) => (verdict, Some(RECONCILING)),
        Readiness::Stalled(verdict) => (verdict, Some(STALLED)),
    };
    let flags = [RECONCILING, STALLED].map(|kind| {
        let (status, message) =
            if raised == Some(kind) { (True, ready.message.clone()) } else { (False, String::new()) };
        (kind, Verdict { status, reason: ready.reason.clone(), message })
    });
    let conditions = Vec::from_iter([(READY, ready)].into_iter().chain(flags).chain(details).map(|(kind, verdict)| {
        let unchanged = context.was(kind).filter(|was| was.status == verdict.status);
        Condition {
            type_: kind.to_owned(),
            status: verdict.status,
            reason: verdict.reason,
            message: verdict.message,
            observed_generation: context.generation,
            last_transition_time: unchanged.map_or_else(|| whole_second(context.now), |was| was.last_transition_time),
        }
    }));
    let urgent = conditions.len() != context.previous.len()
        || conditions.iter().any(|now| context.was(&now.type_).is_none_or(|was| is_news(was, now)));
    Evaluation { transitions: transitions(context, &conditions), conditions, urgent }
}

/// Kubernetes' own timestamps have no fraction, and some clients expect none.
fn whole_second(at: jiff::Timestamp) -> jiff::Timestamp {
    jiff::Timestamp::from_second(at.as_second()).unwrap_or(at)
}

fn is_news(was: &Condition, now: &Condition) -> bool {
    (was.status, &was.reason, was.observed_generation) != (now.status, &now.reason, now.observed_generation)
        || now.type_ != SNAPSHOT_COMPLETE && !gist(&was.message).eq(gist(&now.message))
}

/// One cause often turns several conditions, and is announced once.
fn transitions(context: &Context, conditions: &[Condition]) -> Vec<Transition> {
    let mut transitions = Vec::<Transition>::new();
    let mut went_unknown = None;
    for now in conditions.iter().filter(|now| now.type_ != RECONCILING && now.type_ != STALLED) {
        let was = context.was(&now.type_);
        let (status, reason) = was.map_or((Unknown, ""), |was| (was.status, was.reason.as_str()));
        if (status, reason) == (now.status, &now.reason) {
            continue;
        }
        let advisory = Reason::ADVISORIES.iter().any(|advisory| advisory.is(&now.reason));
        let announce = match now.status {
            True => advisory || status == False || now.type_ == READY || Reason::CapRaised.is(&now.reason),
            False if Reason::NotMeasured.is(&now.reason) => false,
            False => !context.previous.iter().any(|other| other.status == False && other.reason == now.reason),
            Unknown => {
                went_unknown = went_unknown.or(Some(now).filter(|_| status != Unknown));
                false
            }
        };
        if announce && !transitions.iter().any(|other| other.reason == now.reason) {
            transitions.push(transition(now, advisory || now.status == False && !is_routine(context, &now.reason)));
        }
    }
    if transitions.is_empty() {
        transitions.extend(went_unknown.map(|condition| transition(condition, true)));
    }
    transitions
}

fn is_routine(context: &Context, reason: &str) -> bool {
    let routine = [Reason::WorkerStarting, Reason::Suspended, Reason::Drained, Reason::Completed, Reason::Snapshotting];
    routine.iter().any(|routine| routine.is(reason))
        || matches!(context.outcome, Outcome::Waiting(cause) if cause.reason == reason && !cause.needs_action)
}

fn transition(condition: &Condition, warning: bool) -> Transition {
    Transition { warning, reason: condition.reason.clone(), message: condition.message.clone() }
}

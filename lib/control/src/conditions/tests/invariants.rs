//! What holds for every evaluation, and a search for one where it does not.

use std::collections::BTreeSet;

use proptest::prelude::*;
use tailrace_spec::{
    ConditionStatus::{False, True, Unknown},
    runtime::{self, Problem, State},
};

use super::*;
use crate::guard::{Enforcement, Failover};

pub fn check(context: &Context, evaluation: &Evaluation) {
    let conditions = &evaluation.conditions;
    assert_eq!(BTreeSet::from_iter(conditions.iter().map(|it| &it.type_)).len(), conditions.len(), "a type repeats");
    for condition in conditions {
        assert_eq!(condition.observed_generation, context.generation);
        assert!(condition.reason.starts_with(char::is_uppercase) && condition.reason.chars().all(char::is_alphabetic));
        let lowered_flag = [RECONCILING, STALLED].contains(&condition.type_.as_str()) && condition.status == False;
        assert_eq!(condition.message.is_empty(), lowered_flag, "{condition:?}");
        assert!(!condition.message.contains("..") && !condition.message.contains("  "), "{condition:?}");
        let kept = context.was(&condition.type_).filter(|was| was.status == condition.status);
        assert_eq!(condition.last_transition_time, kept.map_or(context.now, |was| was.last_transition_time));
    }

    let status = |kind| find(conditions, kind).map(|condition| condition.status);
    let reason = find(conditions, READY).unwrap().reason.as_str();
    let raised = [RECONCILING, STALLED].into_iter().filter(|kind| status(kind) == Some(True)).count();
    let at_rest = status(READY) == Some(True) || ["Suspended", "Drained"].contains(&reason);
    assert_eq!(raised, usize::from(!at_rest), "{conditions:#?}");
    assert_ne!(status(READY), Some(Unknown));
    if status(READY) == Some(True) {
        assert_eq!(*context.outcome, Outcome::Provisioned);
    }
    if status(READY) == Some(True) && reason != "Completed" {
        assert_eq!(status(SOURCE_READY), Some(True));
        assert!([STREAMING, HEARTBEAT_FRESH].into_iter().all(|kind| status(kind) != Some(False)), "{conditions:#?}");
        assert!(find(conditions, WAL_WITHIN_CAP).is_none_or(|wal| wal.status != Unknown && !wal::is_gone(&wal.reason)));
    }

    let events = &evaluation.transitions;
    assert_eq!(BTreeSet::from_iter(events.iter().map(|it| &it.reason)).len(), events.len(), "an Event repeats");
    assert!(events.is_empty() || evaluation.urgent, "an Event without a write");
}

fn outcomes() -> impl Strategy<Value = Outcome> {
    prop_oneof![
        6 => Just(Outcome::Provisioned),
        1 => Just(Outcome::Waiting(cause("Blocked", false))),
        1 => any::<bool>().prop_map(|stuck| Outcome::SourceFailed(cause("Down", stuck))),
        1 => Just(Outcome::Refused(cause("Invalid", true))),
    ]
}

fn findings() -> impl Strategy<Value = Finding> {
    let at = Timestamp::UNIX_EPOCH;
    let enforcement = Enforcement { at, cap: 1, retained_bytes: 2, confirmed_lsn: None, open_transaction: None };
    let measure = (0..60_u64, 0..2_u64, 0..400_u64, any::<[bool; 4]>()).prop_map(|(retained, lag, seconds, flags)| {
        Finding::Measured(Box::new(SlotMeasure {
            retained_bytes: retained * GIB,
            lag_bytes: lag * 2 * GIB,
            inactive_for: Duration::from_secs(seconds),
            active: flags[0],
            server_cap: flags[1].then_some(40 * GIB),
            time_to_cap: flags[2].then_some(Duration::from_secs(seconds)),
            failover: if flags[3] { Failover::Ready } else { Failover::Unsupported },
            wal_status: (seconds < 20).then(|| "lost".into()),
            ..SlotMeasure::default()
        }))
    });
    let rest =
        [Finding::Pending, Finding::Missing, Finding::Unreachable("db: down".into()), Finding::Dropped(enforcement)];
    prop_oneof![2 => measure, 1 => prop::sample::select(rest.to_vec())]
}

fn states() -> impl Strategy<Value = State> {
    let problem =
        || prop::sample::select(runtime::Reason::ALL).prop_map(|reason| Problem { reason, message: "Bad.".into() });
    prop_oneof![
        4 => Just(State::Streaming),
        1 => prop::sample::select(vec![State::Starting, State::Drained, State::Completed]),
        1 => problem().prop_map(State::Retrying),
        1 => problem().prop_map(State::Halted),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn hold_through_any_history(
        steps in prop::collection::vec((outcomes(), findings(), prop::option::of(states()), 0..40_u64, 0..8_u8), 1..12),
    ) {
        let (mut slot, mut pipeline) = (Resource::new(), Resource::new());
        for (outcome, finding, state, age, dice) in steps {
            (slot.outcome, pipeline.outcome) = (outcome.clone(), outcome);
            slot.find(finding);
            let report = state.map(|state| Report { state, heartbeat_age_seconds: Some(age as f64), ..Report::default() });
            let received = pipeline.now - Duration::from_secs(age);
            let facts = PipelineFacts {
                suspended: dice == 0,
                worker_trouble: (dice == 1).then_some("timed out"),
                ..facts(&slot, report.as_ref().map(|report| (report, received)))
            };
            pipeline.evaluate(|context| crate::conditions::pipeline(context, &facts));
        }
    }
}

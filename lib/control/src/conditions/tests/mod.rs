mod invariants;
mod pipeline;
mod slot;

use std::time::Duration;

use jiff::Timestamp;
use tailrace_spec::{Condition, ConditionStatus, runtime::Report};

use super::*;
use crate::guard::{Finding, Policy, Reading, SlotMeasure};

const GIB: u64 = 1 << 30;

/// A resource that is evaluated again and again. Every evaluation passes through the checker of invariants.
struct Resource {
    outcome: Outcome,
    policy: Policy,
    now: Timestamp,
    last: Evaluation,
}

impl Resource {
    fn new() -> Self {
        Self {
            outcome: Outcome::Provisioned,
            policy: Policy::with_cap(50 * GIB),
            now: "2027-01-02T02:14:00Z".parse().unwrap(),
            last: Evaluation { conditions: Vec::new(), transitions: Vec::new(), urgent: false },
        }
    }

    fn evaluate(&mut self, judge: impl Fn(&Context) -> Evaluation) -> &Self {
        let context = Context {
            namespace: "shop",
            name: "orders",
            generation: Some(3),
            previous: &self.last.conditions,
            outcome: &self.outcome,
            now: self.now,
        };
        let evaluation = judge(&context);
        invariants::check(&context, &evaluation);
        let again = judge(&Context { previous: &evaluation.conditions, ..context });
        assert_eq!(again, Evaluation { transitions: Vec::new(), urgent: false, ..evaluation.clone() }, "not settled");
        self.last = evaluation;
        self.now += Duration::from_secs(1);
        self
    }

    fn find(&mut self, finding: Finding) -> &Self {
        let reading =
            Reading { name: "tailrace_shop_orders".into(), policy: self.policy.clone(), at: self.now, finding };
        self.evaluate(|context| super::slot(context, Some(&reading)))
    }

    fn measure(&mut self, edit: impl FnOnce(&mut SlotMeasure)) -> &Self {
        let mut slot = SlotMeasure { active: true, ..SlotMeasure::default() };
        edit(&mut slot);
        self.find(Finding::Measured(Box::new(slot)))
    }

    fn get(&self, kind: &str) -> &Condition {
        find(&self.last.conditions, kind).unwrap()
    }

    /// As `False/ApproachingCap`.
    fn shows(&self, kind: &str) -> String {
        format!("{:?}/{}", self.get(kind).status, self.get(kind).reason)
    }

    fn events(&self) -> Vec<&str> {
        self.last.transitions.iter().map(|transition| transition.reason.as_str()).collect()
    }
}

fn cause(reason: &str, needs_action: bool) -> Cause {
    Cause { reason: reason.into(), message: "It broke. Mend it.".into(), needs_action }
}

fn facts<'a>(slot: &'a Resource, report: Option<(&'a Report, Timestamp)>) -> PipelineFacts<'a> {
    PipelineFacts {
        suspended: false,
        heartbeat_interval: Duration::from_secs(10),
        slot: Some(&slot.last.conditions),
        owns_slot: true,
        publication: None,
        report,
        worker_trouble: None,
    }
}

#[test]
fn a_publication_follows_its_outcome() {
    use ConditionStatus::{False, True, Unknown};
    let cases = [
        (Outcome::Provisioned, [True, False, False, True]),
        (Outcome::Waiting(cause("Blocked", false)), [False, True, False, Unknown]),
        (Outcome::SourceFailed(cause("Down", false)), [False, True, False, False]),
        (Outcome::SourceFailed(cause("NoTable", true)), [False, False, True, False]),
        (Outcome::Refused(cause("Invalid", true)), [False, False, True, Unknown]),
    ];
    for (outcome, expected) in cases {
        let mut resource = Resource { outcome, ..Resource::new() };
        resource.evaluate(publication);
        assert_eq!([READY, RECONCILING, STALLED, SOURCE_READY].map(|kind| resource.get(kind).status), expected);
        assert_eq!(resource.events().len(), 1);
    }
}

#[test]
fn metrics_keep_only_the_present_conditions() {
    let mut registry = prometheus_client::registry::Registry::default();
    let metrics = ConditionMetrics::register(&mut registry);
    let scrape = || {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).unwrap();
        Vec::from_iter(text.lines().filter(|line| line.contains(r#"type="Ready""#)).map(str::to_owned))
    };
    let mut slot = Resource::new();
    metrics.set("ReplicationSlot", "shop", "orders", &slot.find(Finding::Pending).last.conditions);
    metrics.set("ReplicationSlot", "shop", "orders", &slot.measure(|_| ()).last.conditions);
    let labels =
        r#"kind="ReplicationSlot",namespace="shop",name="orders",type="Ready",status="True",reason="Provisioned""#;
    assert_eq!(scrape(), [format!("tailrace_condition{{{labels}}} 1")]);
    metrics.remove("ReplicationSlot", "shop", "orders");
    assert!(scrape().is_empty());
}

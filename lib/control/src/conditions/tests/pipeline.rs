use tailrace_spec::runtime::{Problem, Reason, State, TableProgress};

use super::*;
use crate::{conditions::pipeline, guard::Enforcement};

fn report(state: State) -> Report {
    Report { state, since: Resource::new().now, heartbeat_age_seconds: Some(4.0), ..Report::default() }
}

fn problem(reason: Reason) -> Problem {
    Problem { reason, message: "Kafka (kafka:9092) refuses connections. Restore it.".into() }
}

fn healthy_slot() -> Resource {
    let mut slot = Resource::new();
    slot.measure(|_| ());
    slot
}

impl Resource {
    fn hear(&mut self, slot: &Resource, report: &Report) -> &Self {
        let facts = facts(slot, Some((report, self.now)));
        self.evaluate(|context| pipeline(context, &facts))
    }
}

#[test]
fn every_state_of_the_worker_maps_to_kstatus() {
    let cases = [
        (State::Starting, RECONCILING, "WorkerStarting"),
        (State::Streaming, READY, "Streaming"),
        (State::Standby(problem(Reason::SlotInUse)), RECONCILING, "SlotInUse"),
        (State::Retrying(problem(Reason::SinkUnavailable)), RECONCILING, "SinkUnavailable"),
        (State::Halted(problem(Reason::GapDetected)), STALLED, "GapDetected"),
        (State::Completed, READY, "Completed"),
    ];
    for (state, kind, reason) in cases {
        assert_eq!(Resource::new().hear(&healthy_slot(), &report(state)).shows(kind), format!("True/{reason}"));
    }
    assert_eq!(Resource::new().hear(&healthy_slot(), &report(State::Drained)).shows(READY), "False/Drained");
}

#[test]
fn an_outage_tells_its_story_with_one_event_a_step() {
    let (mut slot, mut pipeline) = (healthy_slot(), Resource::new());
    pipeline.hear(&slot, &report(State::Streaming));
    let down = report(State::Retrying(problem(Reason::SinkUnavailable)));
    assert_eq!(pipeline.hear(&slot, &down).events(), ["SinkUnavailable"]);

    slot.measure(|it| it.lag_bytes = 2 * GIB);
    assert_eq!(pipeline.hear(&slot, &down).events(), ["LagTooHigh"]);
    assert!(pipeline.get(LAG_WITHIN_LIMIT).message.ends_with("Restore it."));

    slot.measure(|it| {
        (it.lag_bytes, it.retained_bytes, it.time_to_cap) = (31 * GIB, 31 * GIB, Some(Duration::from_secs(2400)))
    });
    assert_eq!(pipeline.hear(&slot, &down).events(), ["ApproachingCap"]);
    assert_eq!(
        pipeline.get(WAL_WITHIN_CAP).message,
        "Slot tailrace_shop_orders retains 31 GiB of its 50 GiB cap and reaches it in about 40m, when it will be dropped. \
         Not delivering since 2027-01-02 02:14 UTC. Kafka (kafka:9092) refuses connections. Restore it. See to that, or \
         buy time if the disk has room: kubectl annotate --overwrite -n shop cdc orders \
         tailrace.dev/raise-cap='100Gi until 2027-01-02T07:00:00Z'"
    );

    let at = slot.now;
    slot.find(Finding::Dropped(Enforcement {
        at,
        cap: 1,
        retained_bytes: 2,
        confirmed_lsn: None,
        open_transaction: None,
    }));
    assert_eq!(pipeline.hear(&slot, &down).events(), ["CapExceeded"]);
    assert_eq!(pipeline.shows(STALLED), "True/CapExceeded");
    assert!(pipeline.get(READY).message.contains("tailrace resume -n shop orders --resnapshot"));
}

#[test]
fn a_worker_that_stops_answering_is_not_ready_within_three_heartbeats() {
    let (slot, mut resource, report) = (healthy_slot(), Resource::new(), report(State::Streaming));
    let silent = PipelineFacts { worker_trouble: Some("timed out"), ..facts(&slot, Some((&report, resource.now))) };
    for (seconds, ready, heartbeat) in [
        (5, "True/Streaming", "True/HeartbeatFresh"),
        (11, "False/WorkerUnavailable", "True/HeartbeatFresh"),
        (10, "False/WorkerUnavailable", "False/HeartbeatStale"),
    ] {
        resource.now += Duration::from_secs(seconds);
        resource.evaluate(|context| pipeline(context, &silent));
        assert_eq!([resource.shows(READY), resource.shows(HEARTBEAT_FRESH)], [ready, heartbeat]);
    }
}

#[test]
fn a_slow_start_is_no_stale_heartbeat() {
    let report = Report { heartbeat_age_seconds: Some(99.0), ..report(State::Starting) };
    assert_eq!(Resource::new().hear(&healthy_slot(), &report).events(), ["WorkerStarting"]);
}

#[test]
fn a_pod_in_trouble_does_not_count_as_starting() {
    let (slot, mut resource) = (healthy_slot(), Resource::new());
    let facts = facts(&slot, None);
    assert_eq!(resource.evaluate(|context| pipeline(context, &facts)).shows(READY), "False/WorkerStarting");
    let facts = PipelineFacts { worker_trouble: Some("ImagePullBackOff"), ..facts };
    assert_eq!(resource.evaluate(|context| pipeline(context, &facts)).shows(READY), "False/WorkerUnavailable");
    assert!(resource.get(READY).message.contains("ImagePullBackOff"));
}

#[test]
fn no_worker_is_said_to_start_while_provisioning_is_blocked() {
    let mut resource = Resource { outcome: Outcome::SourceFailed(cause("NoSecret", true)), ..Resource::new() };
    let slot = Resource::new();
    resource.evaluate(|context| pipeline(context, &facts(&slot, None)));
    assert_eq!((resource.shows(STREAMING).as_str(), resource.events()), ("False/NoSecret", vec!["NoSecret"]));
}

#[test]
fn a_worker_that_claims_to_stream_needs_heartbeats_to_show_for_it() {
    let report = Report { heartbeat_age_seconds: Some(31.0), ..report(State::Streaming) };
    assert_eq!(Resource::new().hear(&healthy_slot(), &report).shows(READY), "False/HeartbeatStale");
}

#[test]
fn a_childs_trouble_shows_instead_of_the_wait_for_it() {
    let mut child = Resource { outcome: Outcome::SourceFailed(cause("NoTable", true)), ..Resource::new() };
    child.evaluate(publication);
    let facts = PipelineFacts { slot: None, publication: Some(&child.last.conditions), ..facts(&child, None) };
    let mut resource = Resource { outcome: Outcome::Waiting(cause("Provisioning", false)), ..Resource::new() };
    resource.evaluate(|context| pipeline(context, &facts));
    assert_eq!([resource.shows(STALLED), resource.shows(SOURCE_READY)], ["True/NoTable", "False/NoTable"]);
}

#[test]
fn snapshot_progress_is_shown_without_hurrying_writes_and_outlasts_a_suspension() {
    let (slot, mut resource) = (healthy_slot(), Resource::new());
    let reading = |first: usize| {
        let table = |n| TableProgress { table: format!("public.{}", "t".repeat(n)), ..TableProgress::default() };
        let mut snapshots = Vec::from_iter((first..6).map(table));
        snapshots[1] = TableProgress { rows: 900, fraction: 0.456, seconds_left: Some(200), ..table(first + 1) };
        Report { snapshots, ..report(State::Streaming) }
    };
    assert_eq!(resource.hear(&slot, &reading(1)).shows(READY), "True/Streaming");
    let message = &resource.get(SNAPSHOT_COMPLETE).message;
    assert!(message.contains(": public.tt is at 45% (900 rows, about 3m left);") && message.ends_with("2 more to go."));
    assert!(!resource.hear(&slot, &reading(2)).last.urgent);

    let suspended = PipelineFacts { suspended: true, ..facts(&slot, None) };
    assert_eq!(resource.evaluate(|context| pipeline(context, &suspended)).events(), ["Suspended"]);
    assert_eq!(resource.shows(SNAPSHOT_COMPLETE), "False/Snapshotting");
}

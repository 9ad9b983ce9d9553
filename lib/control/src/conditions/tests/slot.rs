use super::*;
use crate::guard::{Enforcement, Failover, OpenTransaction};

fn minutes(count: u64) -> Duration {
    Duration::from_secs(count * 60)
}

#[test]
fn a_new_slot_is_not_ready_until_it_is_measured() {
    let mut slot = Resource::new();
    assert_eq!(slot.evaluate(|context| crate::conditions::slot(context, None)).shows(READY), "False/NotMeasured");
    assert!(slot.events().is_empty());
    assert_eq!(slot.find(Finding::Pending).shows(READY), "False/NotMeasured");
    assert_eq!(slot.measure(|_| ()).shows(READY), "True/Provisioned");
    assert_eq!(slot.events(), ["Provisioned"]);
}

#[test]
fn each_finding_has_its_reason_and_remedy() {
    type Edit = fn(&mut SlotMeasure);
    let cases: [(Edit, &str, &str, &str); 15] = [
        (|it| it.retained_bytes = 25 * GIB, WAL_WITHIN_CAP, "False/ApproachingCap", "is not growing now"),
        (|it| it.server_cap = Some(GIB), WAL_WITHIN_CAP, "True/ServerLimitFirst", "max_slot_wal_keep_size (1 GiB)"),
        (|it| it.server_cap = Some(60 * GIB), WAL_WITHIN_CAP, "True/WithinCap", "the cap is 50 GiB"),
        (
            |it| (it.server_cap, it.retained_bytes) = (Some(2 * GIB), GIB),
            WAL_WITHIN_CAP,
            "False/ApproachingCap",
            "1 GiB of the server's 2 GiB",
        ),
        (
            |it| (it.server_idle_timeout, it.inactive_for) = (Some(minutes(60)), minutes(40)),
            WAL_WITHIN_CAP,
            "False/ApproachingCap",
            "gives it up in about 20m",
        ),
        (|it| it.peak_minute_bytes = 51 * GIB, WAL_WITHIN_CAP, "True/CapTooSmall", "Raise wal.cap"),
        (|it| it.unenforceable = Some("no".into()), WAL_WITHIN_CAP, "False/CapUnenforceable", "enforced: no."),
        (|it| it.server_cap_error = Some("denied".into()), WAL_WITHIN_CAP, "True/ServerCapNotSet", "denied"),
        (|it| it.invalidation_reason = Some("idle_timeout".into()), READY, "False/SlotLost", "Raise idle_replication"),
        (|it| it.lag_bytes = 2 * GIB, LAG_WITHIN_LIMIT, "False/LagTooHigh", "2 GiB and 0s behind"),
        (|it| it.lag_time = minutes(6), LAG_WITHIN_LIMIT, "False/LagTooHigh", "6m behind"),
        (|it| it.heartbeat_error = Some("denied".into()), LAG_WITHIN_LIMIT, "True/HeartbeatFailed", "denied"),
        (|it| (it.active, it.inactive_for) = (false, minutes(5)), ACTIVE, "False/NoConsumer", "Start its consumer"),
        (|it| it.xmin_age = Some(600_000_000), XMIN_AGE_WITHIN_LIMIT, "False/XminTooOld", "600000000"),
        (|it| it.failover = Failover::NotAwaited("b".into()), FAILOVER_READY, "False/StandbyNotAwaited", "Add b to"),
    ];
    for (edit, kind, expected, words) in cases {
        let mut slot = Resource::new();
        slot.measure(|_| ());
        assert_eq!(slot.measure(edit).shows(kind), expected);
        assert!(slot.get(kind).message.contains(words), "{}", slot.get(kind).message);
        assert_eq!(slot.events().len(), usize::from(expected != "True/WithinCap"), "{expected}");
    }
}

#[test]
fn an_open_transaction_is_named() {
    let open =
        OpenTransaction { xid: 7, pid: Some(42), role: "app".into(), database: "shop".into(), open_for: minutes(9) };
    let mut slot = Resource::new();
    slot.measure(|it| (it.retained_bytes, it.open_transaction) = (30 * GIB, Some(open)));
    let named = "Transaction 7 of role app in database shop, open for 9m, holds it back. Finish it or end it (SELECT \
                 pg_terminate_backend(42)), or buy time";
    assert!(slot.get(WAL_WITHIN_CAP).message.contains(named));
}

#[test]
fn a_figure_that_hovers_at_its_threshold_turns_the_condition_once() {
    let mut slot = Resource::new();
    slot.measure(|_| ());
    let (mut events, mut writes) = (0, 0);
    for percent in [101, 99, 102, 90, 110, 81, 101] {
        slot.measure(|it| (it.retained_bytes, it.lag_bytes) = (25 * GIB * percent / 100, GIB * percent / 100));
        events += slot.events().len();
        writes += usize::from(slot.last.urgent);
    }
    assert_eq!((events, writes), (2, 1));
    assert_eq!(slot.measure(|it| it.retained_bytes = 19 * GIB).events(), ["WithinCap", "WithinLimit"]);
}

#[test]
fn what_cannot_be_measured_is_unknown() {
    let mut slot = Resource::new();
    slot.measure(|_| ());
    assert_eq!(slot.find(Finding::Unreachable("db:5432/shop: refused".into())).events(), ["SourceUnreachable"]);
    for kind in [WAL_WITHIN_CAP, LAG_WITHIN_LIMIT, ACTIVE, XMIN_AGE_WITHIN_LIMIT, FAILOVER_READY] {
        assert_eq!(slot.shows(kind), "Unknown/NotMeasured");
    }

    let finding = Finding::Measured(Box::default());
    let old = Reading { name: "s".into(), policy: slot.policy.clone(), at: slot.now - minutes(3), finding };
    slot.evaluate(|context| crate::conditions::slot(context, Some(&old)));
    assert_eq!(slot.shows(WAL_WITHIN_CAP), "Unknown/NotMeasured");
}

#[test]
fn a_drop_outlasts_a_restart_and_an_outage_until_the_slot_is_back() {
    let mut slot = Resource::new();
    let (at, cap) = (slot.now, 50 * GIB);
    slot.find(Finding::Dropped(Enforcement {
        at,
        cap,
        retained_bytes: cap + GIB,
        confirmed_lsn: None,
        open_transaction: None,
    }));
    assert_eq!(slot.shows(STALLED), "True/CapExceeded");
    let dropped = slot.get(WAL_WITHIN_CAP).clone();
    for finding in [Finding::Pending, Finding::Unreachable("down".into()), Finding::Missing] {
        assert_eq!(slot.find(finding).get(WAL_WITHIN_CAP), &dropped);
    }
    assert_eq!(slot.measure(|_| ()).shows(READY), "True/Provisioned");
    assert_eq!(slot.find(Finding::Missing).shows(STALLED), "True/SlotMissing");
}

#[test]
fn a_restart_does_not_clear_lag_or_inactivity() {
    let mut slot = Resource::new();
    slot.measure(|it| (it.active, it.inactive_for, it.lag_time) = (false, minutes(9), minutes(9)));
    assert!(!slot.find(Finding::Pending).last.urgent);
    assert!(slot.measure(|it| (it.active, it.lag_predates_guard) = (false, true)).events().is_empty());
    assert_eq!([slot.shows(LAG_WITHIN_LIMIT), slot.shows(ACTIVE)], ["False/LagTooHigh", "False/NoConsumer"]);
}

#[test]
fn a_raise_is_confirmed_and_a_useless_one_is_called_out() {
    let wal = tailrace_spec::Wal::new("50Gi".parse().unwrap());
    for (text, expected) in [
        ("80Gi until 2027-01-02T18:00:00Z", "True/CapRaised"),
        ("80Gi until 2027-01-01T18:00:00Z", "True/WithinCap"),
        ("10Gi until 2027-01-02T18:00:00Z", "True/RaiseIgnored"),
        ("80Gi", "True/RaiseIgnored"),
    ] {
        let mut slot = Resource { policy: Policy::new(&wal, &Default::default(), None, Some(text)), ..Resource::new() };
        assert_eq!(slot.measure(|_| ()).shows(WAL_WITHIN_CAP), expected, "{text}");
        assert!(slot.policy.cap_at(slot.now) >= Some(50 * GIB));
    }
}

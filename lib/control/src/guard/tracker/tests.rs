use proptest::prelude::*;
use tailrace_spec::{ByteSize, annotations::CapRaise, runtime::Lsn};

use super::*;
use crate::guard::survey::Writer;

const MIB: u64 = 1 << 20;
const POSITION: u64 = 1 << 40;

/// A slot with a 100 MiB cap, surveyed at chosen times.
struct Bench {
    policy: Policy,
    survey: Survey,
    history: History,
    tracker: Tracker,
    start: Instant,
}

impl Bench {
    fn new() -> Self {
        let slots = vec![Slot { name: "s".into(), active: true, ..Slot::default() }];
        Self {
            policy: Policy::with_cap(100 * MIB),
            survey: Survey {
                position: Lsn(POSITION),
                may_drop: true,
                role: "admin".into(),
                slots,
                ..Survey::default()
            },
            history: History::default(),
            tracker: Tracker::default(),
            start: Instant::now(),
        }
    }

    fn at(&mut self, second: u64, retained: u64, lag: u64) -> (Finding, Option<Action>) {
        for slot in &mut self.survey.slots {
            slot.restart_lsn = Some(Lsn(POSITION - retained * MIB));
            slot.confirmed_lsn = Some(Lsn(POSITION - lag * MIB));
        }
        let now = self.start + Duration::from_secs(second);
        self.history.record(&self.survey, now);
        let round = Round { survey: &self.survey, history: &self.history, now, clock: clock(second) };
        let finding = self.tracker.observe("s", &self.policy, &round);
        let action = match &finding {
            Finding::Measured(slot) => self.tracker.decide(&self.policy, slot, &round),
            _ => None,
        };
        (finding, action)
    }

    fn measure(&mut self, second: u64, retained: u64, lag: u64) -> SlotMeasure {
        let Finding::Measured(slot) = self.at(second, retained, lag).0 else { panic!("not measured") };
        *slot
    }

    fn drops(&mut self, second: u64, retained: u64, lag: u64) -> bool {
        matches!(self.at(second, retained, lag).1, Some(Action::Drop(_)))
    }
}

fn clock(second: u64) -> Timestamp {
    Timestamp::from_second(second as i64).unwrap()
}

#[test]
fn lag_past_the_cap_drops_at_once() {
    assert!(!Bench::new().drops(0, 100, 100));
    assert!(Bench::new().drops(0, 101, 101));
}

#[test]
fn a_consumer_that_keeps_up_is_nudged_first_and_each_time() {
    let mut bench = Bench::new();
    assert_eq!(bench.at(0, 5, 0).1, None);
    assert_eq!(bench.at(1, 30, 0).1, Some(Action::Nudge));
    assert_eq!(bench.at(2, 120, 1).1, Some(Action::Nudge));
    assert_eq!(bench.at(4, 2, 1).1, None);
    assert_eq!(bench.at(60, 120, 1).1, Some(Action::Nudge));
    assert!(bench.drops(63, 150, 1));
}

#[test]
fn a_drop_is_remembered_until_the_slot_is_back() {
    let mut bench = Bench::new();
    assert!(bench.drops(0, 200, 200));
    let slots = std::mem::take(&mut bench.survey.slots);
    for second in 1..3 {
        assert!(matches!(bench.at(second, 0, 0).0, Finding::Dropped(drop) if drop.retained_bytes == 200 * MIB));
    }
    bench.survey.slots = slots;
    bench.measure(3, 0, 0);
    bench.survey.slots.clear();
    assert_eq!(bench.at(4, 0, 0).0, Finding::Missing);
}

#[test]
fn a_failed_drop_is_reported_and_retried_after_a_pause() {
    let mut bench = Bench::new();
    assert!(bench.drops(0, 200, 200));
    bench.tracker.drop_failed("no free sender".into(), bench.start);
    assert!(!bench.drops(1, 200, 200));
    assert!(bench.measure(2, 200, 200).unenforceable.unwrap().contains("no free sender"));
    assert!(bench.drops(6, 200, 200));
}

#[test]
fn a_consumer_that_cannot_be_ended_is_reported_between_its_connections_too() {
    let mut bench = Bench::new();
    bench.survey.slots[0].consumer = Some(Consumer { role: "dbz".into(), superuser: false, may_end: false });
    assert!(bench.measure(0, 1, 1).unenforceable.unwrap().ends_with(r#"GRANT pg_signal_backend TO "admin""#));
    bench.survey.slots[0].consumer = None;
    assert!(bench.measure(1, 1, 1).unenforceable.is_some());
    bench.policy.cap = None;
    assert_eq!(bench.measure(2, 1, 1).unenforceable, None);
}

#[test]
fn a_raise_holds_until_it_ends_and_the_forecast_knows() {
    let mut bench = Bench::new();
    bench.policy.raise = Some(CapRaise { cap: ByteSize::mib(1000), until: clock(60) });
    assert_eq!(bench.measure(0, 200, 200).time_to_cap, Some(Duration::from_secs(60)));
    assert_eq!(bench.measure(1, 400, 400).time_to_cap, Some(Duration::from_secs(3)));
    assert!(!bench.drops(59, 400, 400));
    assert!(bench.drops(60, 400, 400));
}

#[test]
fn the_forecast_counts_to_the_lower_of_cap_and_server_limit() {
    let mut bench = Bench::new();
    assert_eq!(bench.measure(0, 10, 10).time_to_cap, None);
    assert_eq!(bench.measure(10, 20, 20).time_to_cap, Some(Duration::from_secs(80)));
    bench.survey.server_cap = Some(40 * MIB);
    assert_eq!(bench.measure(20, 30, 30).time_to_cap, Some(Duration::from_secs(10)));
}

#[test]
fn a_transaction_is_blamed_only_when_it_is_old_and_the_consumer_keeps_up() {
    let mut bench = Bench::new();
    bench.survey.oldest_writer = Some(Writer { xid: 7, pid: Some(42), ..Writer::default() });
    assert_eq!(bench.measure(0, 60, 1).open_transaction, None);
    assert_eq!(bench.measure(6, 60, 1).open_transaction.unwrap().pid, Some(42));
    assert_eq!(bench.measure(7, 60, 59).open_transaction, None);
}

#[test]
fn surveys_come_closer_as_the_cap_nears() {
    let policy = Policy::with_cap(1024 * MIB);
    let pause = |mib| pause(&policy, &SlotMeasure { retained_bytes: mib * MIB, ..SlotMeasure::default() }, clock(0));
    assert_eq!(
        [0, 768, 1020, 2000].map(pause),
        [LONGEST_PAUSE, Duration::from_secs(2), SHORTEST_PAUSE, SHORTEST_PAUSE]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_slot_is_dropped_only_past_its_cap_and_never_later_than_the_grace(
        steps in prop::collection::vec((0..200_u64, 0..200_u64), 1..60),
    ) {
        let (mut bench, mut seconds_over) = (Bench::new(), 0);
        for (second, (retained, lag)) in steps.into_iter().enumerate() {
            seconds_over = if retained > 100 { seconds_over + 1 } else { 0 };
            let lag = lag.min(retained);
            prop_assert_eq!(bench.drops(second as u64, retained, lag), lag > 100 || seconds_over > 3);
        }
    }
}

use tailrace_spec::{LocalRef, Source, Wal};

use super::*;
use crate::catalog::fixtures::{owner, server};

fn observed(mark: Option<Mark>, slot: Option<slots::Slot>) -> Observed {
    Observed { server: server(), slot, place: SlotMark { oid: 1, mark }, creation: None }
}

fn slot() -> Option<slots::Slot> {
    let database = Some("shop".into());
    Some(slots::Slot { database, confirmed_flush_lsn: Some(Lsn(9)), failover: true, ..Default::default() })
}

fn mark(created_at: Option<u64>, adopted: bool) -> Option<Mark> {
    Some(Mark { created_at: created_at.map(Lsn), adopted, ..Mark::of(&owner()) })
}

fn anothers() -> Option<Mark> {
    Some(Mark { owner: "bank/orders".into(), ..Mark::default() })
}

/// The first word of each step, or the reason, or the state.
fn outline<T: std::fmt::Debug>(plan: Plan<T>) -> String {
    let steps = plan.steps.iter().filter_map(|step| step.summary.split(' ').next()).map(String::from);
    let problems = plan.problems.iter().map(|problem| problem.reason.to_string());
    Vec::from_iter(steps.chain(problems).chain(plan.state.map(|state| format!("{state:?}")))).join(", ")
}

#[test]
fn a_slot_is_created_once_and_never_taken() {
    let with = |change: fn(&mut slots::Slot)| slot().map(|mut slot| (change(&mut slot), slot).1);
    let known = Some(SlotState { created_at: Some(Lsn(5)), vanished: false });
    let cases = [
        (None, None, false, None, "Claim, Create"),
        (mark(None, false), None, false, None, "Create"),
        (mark(None, false), with(|slot| slot.confirmed_flush_lsn = None), false, None, "SlotCreationBlocked"),
        (mark(None, false), slot(), false, None, "Record"),
        (mark(Some(5), false), slot(), false, None, "SlotState { created_at: Some(0/5), vanished: false }"),
        (mark(Some(5), false), None, false, None, "SlotState { created_at: Some(0/5), vanished: true }"),
        (mark(None, true), None, true, None, "SlotState { created_at: None, vanished: true }"),
        (None, None, false, known, "Restore"),
        (None, slot(), false, None, "NotOwned"),
        (None, slot(), true, None, "Adopt"),
        (None, None, true, None, "NothingToAdopt"),
        (mark(None, true), slot(), false, None, "NotOwned"),
        (None, with(|slot| slot.plugin = Some("wal2json".into())), true, None, "SlotMismatch"),
        (anothers(), slot(), true, known, "OwnedByAnother"),
        (None, with(|slot| slot.database = None), true, None, "SlotMismatch"),
        (None, with(|slot| slot.database = Some("bank".into())), true, None, "SlotMismatch"),
    ];
    for (mark, slot, adopt, known, expected) in cases {
        let wal: Wal = serde_json::from_str(r#"{"cap": "1Gi"}"#).unwrap();
        let spec =
            SlotSpec { adopt, publication_ref: Some(LocalRef::new("p")), ..SlotSpec::new(Source::default(), wal) };
        let task = Slot { owner: &owner(), name: &owner().slot_name(), spec: &spec, known };
        assert_eq!(outline(task.decide(&observed(mark, slot)).unwrap_or_else(Plan::refused)), expected);
    }
}

#[test]
fn only_a_slot_that_the_owner_created_is_dropped() {
    let cases = [
        (mark(Some(5), false), slot(), "Drop"),
        (mark(None, false), slot(), "Drop"),
        (mark(Some(5), false), None, "Release"),
        (mark(None, true), slot(), "Release"),
        (anothers(), slot(), ""),
        (None, slot(), ""),
    ];
    for (mark, slot, expected) in cases {
        let task = DropSlot { owner: &owner(), name: &owner().slot_name() };
        assert_eq!(outline(task.decide(&observed(mark, slot))), expected);
    }
}

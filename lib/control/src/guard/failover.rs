//! What the primary can tell about a slot's fate in a failover.

use super::survey::{Slot, Standby, Survey};

/// The first thing that stands in the way, with the standby that it concerns.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Failover {
    #[default]
    NoStandbys,
    /// The server is older than PostgreSQL 17.
    Unsupported,
    NotFailoverSlot,
    StandbyAway(String),
    StandbyWithoutSlot(String),
    /// Nothing shows that this standby has a copy of the slot.
    NotSynchronized(String),
    /// The consumer may receive changes that this standby does not have yet.
    NotAwaited(String),
    Ready,
}

pub fn judge(survey: &Survey, slot: &Slot) -> Failover {
    if survey.standbys.is_empty() {
        Failover::NoStandbys
    } else if survey.version < 17 {
        Failover::Unsupported
    } else if !slot.failover {
        Failover::NotFailoverSlot
    } else {
        survey.standbys.iter().find_map(|standby| obstacle(survey, slot, standby)).unwrap_or(Failover::Ready)
    }
}

fn obstacle(survey: &Survey, slot: &Slot, standby: &Standby) -> Option<Failover> {
    let name = standby.name.clone();
    let Some(physical) = &standby.slot else { return Some(Failover::StandbyWithoutSlot(name)) };
    // A usable copy makes the standby ask for catalog rows at least as old as the slot's own.
    let holds_copy = standby.catalog_xmin_age.is_some_and(|age| Some(age) >= slot.xmin_age);
    let awaited = survey.awaited_slots.split(',').any(|it| it.trim().trim_matches('"').eq_ignore_ascii_case(physical));
    if !standby.connected {
        Some(Failover::StandbyAway(name))
    } else if !standby.syncing || !holds_copy {
        Some(Failover::NotSynchronized(name))
    } else if !awaited {
        Some(Failover::NotAwaited(name))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ready_takes_every_piece_of_evidence() {
        type Edit = fn(&mut Survey, &mut Slot);
        let b = || "b".to_owned();
        let cases: [(Edit, Failover); 10] = [
            (|_, _| (), Failover::Ready),
            (|survey, _| survey.standbys.clear(), Failover::NoStandbys),
            (|survey, _| survey.version = 16, Failover::Unsupported),
            (|_, slot| slot.failover = false, Failover::NotFailoverSlot),
            (|survey, _| survey.standbys[1].connected = false, Failover::StandbyAway(b())),
            (|survey, _| survey.standbys[1].slot = None, Failover::StandbyWithoutSlot(b())),
            (|survey, _| survey.standbys[1].syncing = false, Failover::NotSynchronized(b())),
            (|survey, _| survey.standbys[1].catalog_xmin_age = None, Failover::NotSynchronized(b())),
            (|survey, _| survey.standbys[1].catalog_xmin_age = Some(4), Failover::NotSynchronized(b())),
            (|survey, _| survey.awaited_slots = "a, bb".into(), Failover::NotAwaited(b())),
        ];
        for (edit, expected) in cases {
            let standbys = Vec::from(["a", "b"].map(|name| Standby {
                name: name.into(),
                slot: Some(name.into()),
                connected: true,
                catalog_xmin_age: Some(5),
                syncing: true,
            }));
            let mut survey = Survey { version: 17, awaited_slots: "a, \"b\"".into(), standbys, ..Survey::default() };
            let mut slot = Slot { failover: true, xmin_age: Some(5), ..Slot::default() };
            edit(&mut survey, &mut slot);
            assert_eq!(judge(&survey, &slot), expected);
        }
    }
}

//! `FailoverReady`.

use super::{reason::Reason, verdict::Verdict};
use crate::guard::Failover;

pub fn judge(slot: &str, evidence: &Failover) -> Verdict {
    let lose = |reason, why: String| Verdict::no(reason, format!("A failover would lose slot {slot}: {why}."));
    match evidence {
        Failover::NoStandbys => Verdict::yes(Reason::NoStandbys, "The server has no standbys."),
        Failover::Ready => Verdict::yes(
            Reason::SlotSynchronized,
            "Every standby keeps a copy of the slot, and has each change before the consumer does.",
        ),
        Failover::Unsupported => lose(
            Reason::FailoverUnsupported,
            "PostgreSQL copies slots to standbys from version 17 on. Upgrade, or plan for a new snapshot".into(),
        ),
        Failover::NotFailoverSlot => lose(
            Reason::NotFailoverSlot,
            format!(
                "it is not a failover slot. With its consumer stopped, run ALTER_REPLICATION_SLOT {slot} (FAILOVER) on \
                 a replication connection"
            ),
        ),
        Failover::StandbyAway(standby) => lose(
            Reason::SlotNotSynchronized,
            format!("nothing is connected to the physical slot {standby}. Start that standby, or drop its slot"),
        ),
        Failover::StandbyWithoutSlot(standby) => lose(
            Reason::SlotNotSynchronized,
            format!("standby {standby} uses no physical slot, which synchronizing needs. Set primary_slot_name there"),
        ),
        Failover::NotSynchronized(standby) => lose(
            Reason::SlotNotSynchronized,
            format!(
                "standby {standby} shows no copy of it. There, turn on sync_replication_slots and hot_standby_feedback, \
                 and put a dbname in primary_conninfo"
            ),
        ),
        Failover::NotAwaited(standby) => Verdict::no(
            Reason::StandbyNotAwaited,
            format!(
                "A failover could fork the stream, since slot {slot} may deliver changes that standby {standby} lacks. \
                 Add {standby} to synchronized_standby_slots on the primary."
            ),
        ),
    }
}

//! The slot is confirmed only up to a committed checkpoint. So a slot that is ahead of the checkpoint, or a server
//! whose history does not hold the checkpoint, proves that changes are missing.

use tailrace_postgres::{replication::Server, slots::Slot};
use tailrace_spec::{
    OnGap, TableName,
    runtime::{GapAnswer, Lsn, Reason, WorkerConfig},
};

use crate::{catalog::Publication, checkpoint::Head, fault::Fault, position::Position};

pub struct Evidence<'a> {
    pub config: &'a WorkerConfig,
    pub server: &'a Server,
    pub slot: Option<&'a Slot>,
    pub publication: Option<&'a Publication>,
    /// Somebody saw a checkpoint before.
    pub checkpoint_expected: bool,
    /// Decoding met changes that are older than the publication.
    pub undecodable: bool,
    /// A replay did not end in the checkpoint's last transaction.
    pub diverged: bool,
}

#[derive(Debug, PartialEq)]
pub struct Gap {
    /// Whole sentences.
    pub cause: String,
    /// The server's address or identity is not the checkpoint's, so it may be somebody's copy.
    pub foreign: bool,
    pub scope: Scope,
}

#[derive(Debug, PartialEq)]
pub enum Scope {
    /// The stream itself is whole, and these tables were left out of it.
    Tables(Vec<TableName>),
    /// The stream goes on from the slot, but not before this position.
    Stream(Lsn),
    /// The slot cannot be read, and a new one is needed.
    Slot,
}

impl Gap {
    /// An explicit answer counts for any gap, and the policy only on the pipeline's own server.
    pub fn answer(&self, config: &WorkerConfig, given: Option<GapAnswer>) -> Result<GapAnswer, Fault> {
        let by_policy = (config.on_gap == OnGap::Resnapshot && !self.foreign).then_some(GapAnswer::Resnapshot);
        given.or(by_policy).ok_or_else(|| self.halt(config))
    }

    pub fn halt(&self, config: &WorkerConfig) -> Fault {
        let (name, namespace) = (&config.owner.name, &config.owner.namespace);
        let caution = match self.foreign {
            true => " If this database is a copy, such as staging, give the pipeline a topicPrefix of its own instead.",
            false => "",
        };
        let message = format!(
            "{} Go on with `tailrace resume {name} -n {namespace} --resnapshot`, which reads the tables again, or \
             with --accept-gap; `tailrace run` takes the same flags.{caution}",
            self.cause
        );
        Fault::halt(Reason::GapDetected, message)
    }
}

/// After a promotion that lost no delivered change, moves the checkpoint back to the fork: the positions that it had
/// passed beyond that now hold other transactions.
pub fn follow_timeline(head: &mut Head, server: &Server) {
    if let Some(fork) = fork_of(head, server)
        && head.server.system_id == server.system_id
        && head.last_transaction.is_none_or(|last| last.lsn < fork)
    {
        head.server.timeline = server.timeline;
        if head.confirmed > fork {
            (head.confirmed, head.origin) = (fork, head.origin.min(fork));
            head.position = Position { epoch: head.position.epoch + 1, ..Position::default() };
        }
    }
}

fn fork_of(head: &Head, server: &Server) -> Option<Lsn> {
    server.forks.iter().find(|(timeline, _)| *timeline == head.server.timeline).map(|(_, lsn)| *lsn)
}

/// `head` has been through [`follow_timeline`].
pub fn find_gap(head: Option<&Head>, evidence: &Evidence) -> Option<Gap> {
    let Evidence { config, server, .. } = evidence;
    let foreign = head.is_some_and(|head| {
        head.server.system_id != server.system_id || head.server.address != config.postgres.to_string()
    });
    let broken = unreadable_slot(head, evidence);
    let slot_at = evidence.slot.and_then(|slot| slot.confirmed_flush_lsn).unwrap_or_default();
    let other = match head {
        Some(head) => {
            other_history(head, evidence).or_else(|| other_slot(head, config, slot_at).filter(|_| broken.is_none()))
        }
        None => {
            let consumed = config.slot_created_at.is_some_and(|created| slot_at > created);
            let topic = &config.checkpoint_topic;
            let cause = format!("The checkpoint in topic {topic} has vanished, so what was delivered is not known.");
            (evidence.checkpoint_expected || consumed).then_some((cause, Lsn(0)))
        }
    };
    let (cause, scope) = match (other, broken) {
        (Some((cause, _)), Some(_)) | (None, Some(cause)) => (cause, Scope::Slot),
        (Some((cause, from)), None) => (cause, Scope::Stream(from)),
        (None, None) => return None,
    };
    Some(Gap { cause, foreign, scope })
}

fn unreadable_slot(head: Option<&Head>, evidence: &Evidence) -> Option<String> {
    let (slot, publication) = (&evidence.config.slot, &evidence.config.publication);
    let replaced = |now: &Publication| {
        head.is_some_and(|head| head.server.system_id == evidence.server.system_id && head.publication.oid != now.oid)
    };
    let cause = match (evidence.slot, evidence.publication) {
        (None, _) => format!("Slot {slot} no longer exists"),
        (Some(found), _) if found.is_lost() => {
            let reason = found.invalidation_reason.as_deref().unwrap_or("its WAL was removed");
            format!("PostgreSQL has invalidated slot {slot} ({reason})")
        }
        (_, None) => format!("Publication {publication} was dropped"),
        (_, Some(now)) if replaced(now) => format!("Publication {publication} was dropped and created again"),
        _ if evidence.undecodable => format!("Slot {slot} holds changes that are older than publication {publication}"),
        _ => return None,
    };
    let since = head.map_or("since the pipeline was created".into(), |head| {
        format!("from {} ({:.0}) on", head.confirmed, head.as_of)
    });
    Some(format!("{cause}, so the changes {since} cannot be delivered."))
}

fn other_history(head: &Head, evidence: &Evidence) -> Option<(String, Lsn)> {
    let (server, address) = (evidence.server, &evidence.config.postgres);
    let delivered = head.last_transaction.map_or(head.confirmed, |last| last.lsn.max(head.confirmed));
    let cause = if head.server.system_id != server.system_id {
        format!(
            "{address} is another PostgreSQL cluster (system identifier {}) than the checkpoint's ({} at {}), whose \
             changes from {} on cannot be delivered.",
            server.system_id, head.server.system_id, head.server.address, head.confirmed
        )
    } else if let Some(fork) = fork_of(head, server) {
        let cause = format!(
            "{address} was promoted or restored at {fork}, and Kafka holds changes from there to {delivered} that it \
             does not have."
        );
        return Some((cause, fork));
    } else if head.server.timeline != server.timeline || server.flushed < delivered || evidence.diverged {
        format!(
            "{address} does not have the changes that were delivered up to {delivered}: it is a restored backup, a \
             copy or a former primary."
        )
    } else {
        return None;
    };
    Some((cause, Lsn(0)))
}

fn other_slot(head: &Head, config: &WorkerConfig, slot_at: Lsn) -> Option<(String, Lsn)> {
    let (slot, from) = (&config.slot, head.confirmed);
    let recreated = config.slot_created_at.zip(head.slot.created_at).is_some_and(|(now, then)| now != then);
    let cause = if recreated || head.slot.name != slot.as_str() {
        format!(
            "Slot {slot} is not the one that the checkpoint belongs to, as when a deleted pipeline is applied again"
        )
    } else if slot_at > from {
        format!("Slot {slot} was created again, or advanced by somebody else")
    } else {
        return None;
    };
    Some((format!("{cause}, so the changes from {from} ({:.0}) to {slot_at} cannot be delivered.", head.as_of), Lsn(0)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{checkpoint::Commit, fixtures};

    struct World {
        config: WorkerConfig,
        head: Option<Head>,
        server: Server,
        slot: Option<Slot>,
        publication: Option<Publication>,
        diverged: bool,
    }

    impl World {
        fn slot_at(&mut self, lsn: u64) {
            self.slot = Some(Slot { confirmed_flush_lsn: Some(Lsn(lsn)), ..Slot::default() });
        }

        fn promote_at(&mut self, lsn: u64) {
            (self.server.timeline, self.server.forks) = (2, vec![(1, Lsn(lsn))]);
        }
    }

    /// The checkpoint is at 0/500, and its last transaction at 0/400.
    fn judge(change: impl FnOnce(&mut World)) -> (Option<Gap>, Option<Head>) {
        let mut head = fixtures::checkpoint().head;
        (head.confirmed, head.last_transaction) = (Lsn(0x500), Some(Commit { lsn: Lsn(0x400), xid: 1, time_us: 1 }));
        let server = Server { system_id: "1".into(), timeline: 1, flushed: Lsn(0x900), ..Server::default() };
        let (config, publication) = (fixtures::config(&["t"]), Some(fixtures::publication()));
        let mut world = World { config, head: Some(head), server, slot: None, publication, diverged: false };
        world.slot_at(0x500);
        change(&mut world);
        world.head.iter_mut().for_each(|head| follow_timeline(head, &world.server));
        let evidence = Evidence {
            config: &world.config,
            server: &world.server,
            slot: world.slot.as_ref(),
            publication: world.publication.as_ref(),
            checkpoint_expected: false,
            undecodable: false,
            diverged: world.diverged,
        };
        (find_gap(world.head.as_ref(), &evidence), world.head)
    }

    type Case = (fn(&mut World), &'static str, Scope);

    #[test]
    fn each_kind_of_gap_is_named() {
        let stream = || Scope::Stream(Lsn(0));
        let cases: [Case; 12] = [
            (|w| w.slot = None, "no longer exists, so the changes from 0/500", Scope::Slot),
            (|w| w.slot.as_mut().unwrap().wal_status = Some("lost".into()), "invalidated", Scope::Slot),
            (|w| w.slot_at(0x501), "to 0/501 cannot be delivered", stream()),
            (|w| w.config.slot_created_at = Some(Lsn(0x200)), "applied again", stream()),
            (|w| w.publication = None, "was dropped,", Scope::Slot),
            (|w| w.publication.as_mut().unwrap().oid += 1, "created again", Scope::Slot),
            (|w| w.server.system_id = "2".into(), "another PostgreSQL cluster", stream()),
            (|w| w.server.flushed = Lsn(0x4FF), "restored backup", stream()),
            (|w| w.diverged = true, "restored backup", stream()),
            (|w| w.server.timeline = 3, "former primary", stream()),
            (|w| w.promote_at(0x400), "promoted or restored at 0/400", Scope::Stream(Lsn(0x400))),
            (|w| w.head = None, "has vanished", stream()),
        ];
        for (change, words, scope) in cases {
            let gap = judge(change).0.expect(words);
            assert!(gap.cause.contains(words), "{}", gap.cause);
            assert_eq!(gap.scope, scope, "{words}");
        }
    }

    #[test]
    fn a_first_start_a_slot_behind_and_a_new_address_are_no_gap() {
        assert_eq!(judge(|w| w.slot_at(0x100)).0, None);
        assert_eq!(judge(|w| w.config.postgres.host = "other".into()).0, None);
        let first_start = |w: &mut World| {
            w.head = None;
            w.slot_at(0x100);
        };
        assert_eq!(judge(first_start).0, None);
    }

    #[test]
    fn a_promotion_after_the_last_change_goes_on_from_the_fork() {
        let promoted = |slot_at| {
            judge(|w| {
                w.promote_at(0x450);
                w.slot_at(slot_at);
            })
        };
        let (gap, head) = promoted(0x440);
        assert_eq!((gap, head.unwrap().confirmed), (None, Lsn(0x450)));
        assert!(promoted(0x460).0.is_some());
    }

    #[test]
    fn the_policy_does_not_answer_for_another_server() {
        let config = WorkerConfig { on_gap: OnGap::Resnapshot, ..fixtures::config(&["t"]) };
        assert_eq!(judge(|w| w.slot = None).0.unwrap().answer(&config, None).unwrap(), GapAnswer::Resnapshot);
        let (gap, _) = judge(|w| (w.slot, w.config.postgres.host) = (None, "staging".into()));
        assert!(gap.as_ref().unwrap().answer(&config, None).is_err());
        assert_eq!(gap.unwrap().answer(&config, Some(GapAnswer::Accept)).unwrap(), GapAnswer::Accept);
    }
}

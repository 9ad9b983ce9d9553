//! Gathers the evidence about a checkpoint, and applies the answer to a gap.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use tailrace_postgres::{
    Client,
    replication::Server,
    slots::{self, Lifetime, Slot},
};
use tailrace_spec::runtime::{GapAnswer, Lsn};
use tokio::time::sleep;

use super::{Shared, Source, opening::in_time, proof, rival};
use crate::{
    catalog::{self, Details, Survey},
    checkpoint::{Checkpoint, CheckpointReader, End, Head, ServerRecord, SlotRecord},
    continuity::{Evidence, Gap, Review, Scope, find_gap, follow_timeline},
    fault::Fault,
    reason::Notice,
    sequencer::requests,
};

/// A session that has gone idle reports its writes up to ten seconds later.
const STATISTICS_DELAY: Duration = Duration::from_secs(11);

pub struct Judge<'a> {
    shared: &'a Shared,
    sql: Arc<Client>,
    server: Server,
    /// The checkpoint that a replay was compared with, and whether it matched.
    proven: Option<(Head, bool)>,
    renewal: Option<Renewal>,
}

/// The gap for which the slot was just made again. The new slot can be read, and says nothing about the cause.
struct Renewal {
    cause: String,
    foreign: bool,
    first: bool,
    /// The oid of the publication that the new slot is younger than.
    publication: Option<u32>,
}

/// How the stream goes on from one checkpoint.
struct Ruling {
    checkpoint: Checkpoint,
    review: Review,
    /// With no answer, it is the planned step to an upgraded server.
    gap: Option<(Gap, Option<GapAnswer>)>,
    first: bool,
}

impl<'s> Judge<'s> {
    pub fn new(shared: &'s Shared, sql: Arc<Client>, server: Server) -> Self {
        Self { shared, sql, server, proven: None, renewal: None }
    }

    /// Halts on a gap that nobody has answered, and replaces a slot that cannot be read. False if somebody else took
    /// the slot meanwhile.
    pub async fn prepare(
        &mut self,
        checkpoints: &CheckpointReader,
        source: &mut Source,
        slot: Option<Slot>,
        mut newest: Option<Checkpoint>,
    ) -> Result<bool, Fault> {
        let config = &self.shared.config;
        newest.iter_mut().for_each(|newest| follow_timeline(&mut newest.head, &self.server));
        let survey = in_time(source.surveyor.survey(&self.sql)).await?;
        if let Some(head) = newest.as_ref().map(|newest| &newest.head)
            && head.server.started_at != self.server.started_at
            && find_gap(Some(head), &self.evidence(slot.as_ref(), &survey)).is_none()
        {
            let slot_at = slot.as_ref().and_then(|slot| slot.confirmed_flush_lsn).unwrap_or_default();
            let Some(holds) = proof::holds_checkpoint(config, head, slot_at).await? else { return Ok(false) };
            self.proven = Some((head.clone(), holds));
        }
        let elsewhere = newest.as_ref().map(|newest| newest.head.clone()).filter(|head| self.is_elsewhere(head));
        let Ruling { gap, first, .. } = self.rule(slot.as_ref(), newest, &survey).await?;
        if let Some(head) = elsewhere {
            rival::rule_out(&self.shared.config, checkpoints, &head).await?;
        }
        if let Some((Gap { cause, foreign, scope: Scope::Slot }, _)) = gap {
            if slot.is_some() {
                slots::drop_when_free(&mut source.replication, &config.slot).await?;
            }
            let lifetime = if config.slot_failover { Lifetime::Failover } else { Lifetime::Permanent };
            slots::create(&mut source.replication, &config.slot, "pgoutput", lifetime).await?;
            self.shared.undecodable.store(false, Ordering::Relaxed);
            self.renewal = Some(Renewal { cause, foreign, first, publication: survey.publication.map(|it| it.oid) });
        }
        Ok(true)
    }

    /// Whether another server, at another address, may still be feeding the checkpoint.
    fn is_elsewhere(&self, head: &Head) -> bool {
        head.end.is_none()
            && head.server.address != self.shared.config.postgres.to_string()
            && head.server.started_at != self.server.started_at
    }

    /// Gives the checkpoint to go on from, its tables, and whether it knew no table of this cluster before.
    pub async fn conclude(
        &mut self,
        slot: &Slot,
        mut stored: Option<Checkpoint>,
        survey: &Survey,
    ) -> Result<(Checkpoint, Review, bool), Fault> {
        let (config, status) = (&self.shared.config, &self.shared.status);
        if let Some(head) = stored.as_mut().map(|stored| &mut stored.head) {
            follow_timeline(head, &self.server);
            if head.server.started_at == self.server.started_at {
                // This very server wrote it, perhaps after we looked.
                self.server.flushed = catalog::flushed(&self.sql).await?;
            } else if self.proven.as_ref().is_some_and(|(proven, _)| proven.confirmed < head.confirmed) {
                return Err(Fault::source("another worker was still delivering from an earlier server"));
            }
        }
        let unread = Head::new(config.owner.clone());
        let given = requests::resume(stored.as_ref().map_or(&unread, |it| &it.head), &self.shared.directives.borrow());
        let Ruling { mut checkpoint, review, gap, first } = self.rule(Some(slot), stored, survey).await?;
        self.shared.set_unspent_answer(given.flatten());
        let (head, slot_at) = (&mut checkpoint.head, slot.confirmed_flush_lsn.unwrap_or_default());
        match gap.as_ref().map(|(gap, _)| &gap.scope) {
            Some(Scope::Slot) => return Err(Fault::source("the slot or the publication changed during start-up")),
            Some(Scope::Stream(from)) => head.start_at(slot_at.max(*from)),
            _ if first => head.start_at(slot_at),
            _ => {}
        }
        if let Some((gap, answer)) = gap {
            let (reason, outcome) = match answer {
                Some(GapAnswer::Resnapshot) => {
                    (Notice::GapResnapshot, format!("{} The tables are read again.", gap.cause))
                }
                Some(GapAnswer::Accept) => (Notice::GapAccepted, format!("{} The gap was accepted.", gap.cause)),
                None => (Notice::ResumedAfterUpgrade, format!("The drained stream goes on from {}.", config.postgres)),
            };
            status.notice(reason, outcome);
        }
        let Server { system_id, timeline, started_at, .. } = self.server.clone();
        let new_cluster = head.server.system_id != system_id;
        head.server = ServerRecord { address: config.postgres.to_string(), system_id, timeline, started_at };
        head.slot = SlotRecord { name: config.slot.to_string(), created_at: config.slot_created_at };
        head.end = None;
        Ok((checkpoint, review, new_cluster))
    }

    fn evidence<'a>(&'a self, slot: Option<&'a Slot>, survey: &'a Survey) -> Evidence<'a> {
        let shared = self.shared;
        Evidence {
            config: &shared.config,
            server: &self.server,
            slot,
            publication: survey.publication.as_ref(),
            checkpoint_expected: shared.directives.borrow().checkpoint_expected
                || shared.status.facts().report.confirmed.is_some(),
            undecodable: shared.undecodable.load(Ordering::Relaxed),
            diverged: self.proven.as_ref().is_some_and(|(_, holds)| !holds),
        }
    }

    async fn rule(&self, slot: Option<&Slot>, stored: Option<Checkpoint>, survey: &Survey) -> Result<Ruling, Fault> {
        let (config, directives) = (&*self.shared.config, self.shared.directives.borrow().clone());
        let evidence = self.evidence(slot, survey);
        let mut gap = find_gap(stored.as_ref().map(|stored| &stored.head), &evidence);
        // With no sign of an earlier checkpoint, only a slot that cannot be read makes a gap.
        let unread = |gap: &Gap| gap.scope == Scope::Slot && !evidence.checkpoint_expected;
        let mut first = stored.is_none() && gap.as_ref().is_none_or(unread);
        if let Some(renewal) = self.renewal.as_ref().filter(|it| it.publication == evidence.publication.map(|p| p.oid))
        {
            gap = Some(Gap { cause: renewal.cause.clone(), foreign: renewal.foreign, scope: Scope::Stream(Lsn(0)) });
            first = renewal.first && stored.is_none();
        }
        let mut checkpoint = stored.unwrap_or_else(|| Checkpoint::new(Head::new(config.owner.clone())));
        let same_cluster = checkpoint.head.server.system_id == self.server.system_id;
        let earlier = checkpoint.tables().clone();
        if !same_cluster {
            checkpoint.set_tables(Default::default());
        }
        let mut review =
            Review::new(config, &checkpoint, survey, &Details::read(&self.sql, &checkpoint, survey).await?);
        if !same_cluster && !first {
            review.inherit(&earlier);
        }
        let resume = requests::resume(&checkpoint.head, &directives);
        let gap = match gap.or_else(|| review.gap(&checkpoint, config)) {
            None => None,
            Some(gap) if survey.publication.is_none() => return Err(gap.halt(config)),
            Some(gap)
                if !same_cluster && resume == Some(None) && self.upgraded(&checkpoint.head, slot, &review).await? =>
            {
                Some((gap, None))
            }
            Some(gap) => {
                let unspent = self.shared.unspent_answer().filter(|_| evidence.undecodable || self.renewal.is_some());
                let answer = gap.answer(config, resume.flatten().or(unspent))?;
                review.answer(config, &gap.scope, answer);
                Some((gap, Some(answer)))
            }
        };
        requests::finish_resumes(&mut checkpoint.head, &directives);
        Ok(Ruling { checkpoint, review, gap, first })
    }

    /// Whether a drained stream can go on from another cluster with nothing missed: the upgrade carried the slot
    /// over, or nothing has been written yet.
    async fn upgraded(&self, head: &Head, slot: Option<&Slot>, review: &Review) -> Result<bool, Fault> {
        if head.end != Some(End::Drained) {
            return Ok(false);
        }
        // Either pg_upgrade brought the slot along, or this look has been taken and the slot made right after it.
        if slot.is_some_and(|slot| !slot.is_lost()) && head.slot.created_at == self.shared.config.slot_created_at {
            return Ok(true);
        }
        let leaves: Vec<_> = review.tables.values().flat_map(|table| &table.shape.files).map(|file| file.0).collect();
        if catalog::was_written(&self.sql, &leaves).await? {
            return Ok(false);
        }
        sleep(STATISTICS_DELAY).await;
        Ok(!catalog::was_written(&self.sql, &leaves).await?)
    }
}

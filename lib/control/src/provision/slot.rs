//! A slot cannot be created in a transaction, so its mark comes first and gets the slot's position afterwards. Whatever
//! is cut short, no slot is left without an owner, and a mark with a position but no slot means that the slot vanished.

use serde::Deserialize;
use tailrace_postgres::{quote, slots};
use tailrace_spec::{Owner, SlotName, SlotSpec, runtime::Lsn};
use tokio_postgres::types::Type;

use super::{
    mark::{Mark, not_owned, nothing_to_adopt},
    slot_mark::SlotMark,
};
use crate::{
    Database, Plan, Problem, Reason, Server, Step, Task,
    catalog::{self, Blocker},
    preflight,
    step::Action,
};

/// A logical slot. It is created once, and never again after it has vanished, since that would hide a gap.
pub struct Slot<'a> {
    pub owner: &'a Owner,
    pub name: &'a SlotName,
    pub spec: &'a SlotSpec,
    /// What an earlier pass found, from which a lost mark is restored.
    pub known: Option<SlotState>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SlotState {
    /// Where the slot began. Unset means that it was adopted.
    pub created_at: Option<Lsn>,
    /// It existed, and is gone.
    pub vanished: bool,
}

/// Drops the slot if the owner created it, ending its consumer or its creation, and gives up the claim on its name.
pub struct DropSlot<'a> {
    pub owner: &'a Owner,
    pub name: &'a SlotName,
}

#[derive(Clone, Default)]
struct Observed {
    server: Server,
    slot: Option<slots::Slot>,
    place: SlotMark,
    /// Set while the slot is being created.
    creation: Option<Creation>,
}

#[derive(Clone, Default, Deserialize)]
struct Creation {
    retained: u64,
    #[serde(skip)]
    blocker: Option<Blocker>,
}

async fn observe(db: &Database, name: &SlotName) -> Result<Observed, Problem> {
    let server = db.server().await?;
    // The slot is read first: it has no consumer until its mark is complete, so this position is the first.
    let slot = db.slot(name).await?;
    let place = SlotMark::read(db, name).await?;
    let mut creation = None;
    if let Some(slots::Slot { confirmed_flush_lsn: None, active_pid: Some(creator), .. }) = slot {
        const QUERY: &str = "SELECT greatest(pg_current_wal_lsn() - restart_lsn, 0)::bigint AS retained
            FROM pg_replication_slots WHERE active_pid = $1 AND NOT pg_is_in_recovery()";
        let found: Option<Creation> = db.select(QUERY, &[(&creator, Type::INT4)]).await?.pop();
        creation = Some(Creation { blocker: catalog::blocker_of(db, creator).await?, ..found.unwrap_or_default() });
    }
    Ok(Observed { server, slot, place, creation })
}

impl Task for Slot<'_> {
    type State = SlotState;

    async fn plan(&self, db: &Database) -> Result<Plan<SlotState>, Problem> {
        Ok(self.decide(&observe(db, self.name).await?).unwrap_or_else(Plan::refused))
    }
}

impl Slot<'_> {
    fn decide(&self, observed: &Observed) -> Result<Plan<SlotState>, Problem> {
        let Observed { server, slot, place, .. } = observed;
        let what = format!("Slot {}", self.name);
        preflight::server::check(server)?;
        if self.spec.failover == Some(true) && server.version < 17 {
            let message =
                format!("PostgreSQL {} has no failover slots, which came in 17. Remove `failover`.", server.version);
            return Err(Problem::new(Reason::UnsupportedVersion, message));
        }
        if let Some(slot) = slot {
            check_kind(slot, server)?;
            // Any plugin's slot can be guarded, but one that goes with a publication is read as the spec says.
            if let Some(plugin) =
                slot.plugin.as_ref().filter(|it| self.spec.publication_ref.is_some() && **it != self.spec.plugin)
            {
                let message = format!("{what} decodes with {plugin}, not {}. Choose another slot.", self.spec.plugin);
                return Err(Problem::new(Reason::SlotMismatch, message));
            }
        }
        let write = |summary: String, created_at, adopted| {
            let mark = Mark { slot: Some(self.name.to_string()), created_at, adopted, ..Mark::of(self.owner) };
            Step::transaction(summary, place.write(&mark))
        };
        let claim = || write(format!("Claim the name of slot {}", self.name), None, false);

        let step = match (&place.mark, slot, self.known) {
            (Some(mark), ..) if !mark.belongs_to(self.owner) => return Err(mark.taken(&what, &place.erase())),
            (Some(mark), Some(_), _) if mark.adopted && !self.spec.adopt => return Err(not_owned(&what)),
            (Some(mark), ..) if mark.adopted || mark.created_at.is_some() => return Ok(self.keep(observed, mark)),
            (Some(_), Some(slot), _) => match slot.confirmed_flush_lsn {
                Some(lsn) => write(format!("Record that slot {} begins at {lsn}", self.name), Some(lsn), false),
                None => self.await_creation(&observed.creation.clone().unwrap_or_default())?,
            },
            (Some(_), None, _) => self.create(server)?,
            (None, _, Some(SlotState { created_at, .. })) => {
                write(format!("Restore the mark of slot {}", self.name), created_at, created_at.is_none())
                    .repairing(true)
            }
            (None, Some(_), None) if self.spec.adopt => write(format!("Adopt slot {}", self.name), None, true),
            (None, Some(_), None) => return Err(not_owned(&what)),
            (None, None, None) if self.spec.adopt => return Err(nothing_to_adopt(&what)),
            (None, None, None) => return Ok(Plan::of(vec![claim(), self.create(server)?])),
        };
        Ok(Plan::of(vec![step]))
    }

    fn create(&self, server: &Server) -> Result<Step, Problem> {
        preflight::server::check_replication(server)?;
        preflight::server::check_room(server)?;
        let failover = if self.spec.failover.unwrap_or(server.version >= 17) { ", failover => true" } else { "" };
        let (name, plugin) = (self.name, quote::literal(&self.spec.plugin));
        let sql = format!("SELECT pg_create_logical_replication_slot('{name}', {plugin}{failover})");
        let remedy = format!("Run: ALTER ROLE {} REPLICATION;", quote::identifier(&server.user));
        Ok(Step::new(format!("Create slot {name}"), Action::CreateSlot(name.clone(), sql)).or_else(remedy))
    }

    fn keep(&self, observed: &Observed, mark: &Mark) -> Plan<SlotState> {
        let state = SlotState { created_at: mark.created_at, vanished: observed.slot.is_none() };
        let mut plan = Plan { state: Some(state), ..Plan::default() };
        let (name, wanted) = (self.name, self.spec.failover.unwrap_or(true));
        // An adopted slot stays as it is unless the spec says otherwise.
        let managed = observed.server.version >= 17 && (!mark.adopted || self.spec.failover.is_some());
        match observed.slot.as_ref().filter(|slot| managed && slot.failover != wanted && !slot.is_lost()) {
            Some(slot) if slot.active_pid.is_some() => plan.warnings.push(format!(
                "Slot {name} gets failover = {wanted} once its consumer has stopped, such as while suspended."
            )),
            Some(_) => {
                let command = format!("ALTER_REPLICATION_SLOT \"{name}\" (FAILOVER {wanted})");
                let step =
                    Step::new(format!("Set failover = {wanted} on slot {name}"), Action::ReplicationCommand(command));
                plan.steps.push(step.repairing(true));
            }
            None => {}
        }
        plan
    }

    /// A slot retains WAL while it waits to be created. Nothing is lost by starting it again.
    fn await_creation(&self, creation: &Creation) -> Result<Step, Problem> {
        if self.spec.wal.cap.bytes().is_some_and(|cap| creation.retained > cap) {
            let summary = format!("Restart the creation of slot {}, which has reached its cap", self.name);
            return Ok(Step::new(summary, Action::DropSlot(self.name.clone())));
        }
        let cause = match &creation.blocker {
            Some(blocker) => format!("{blocker} ends. Commit it, or end it: {};", blocker.remedy()),
            None => "the transactions that were open have ended. No action is needed yet.".into(),
        };
        Err(Problem::new(Reason::SlotCreationBlocked, format!("Slot {} is created once {cause}", self.name)))
    }
}

fn check_kind(slot: &slots::Slot, server: &Server) -> Result<(), Problem> {
    let fault = match &slot.database {
        None => "is a physical slot".into(),
        Some(database) if *database != server.database => format!("belongs to database {database}"),
        Some(_) if slot.temporary => "is temporary".into(),
        Some(_) => return Ok(()),
    };
    let message = format!("Slot {} {fault}. Choose another name, or correct the source.", slot.name);
    Err(Problem::new(Reason::SlotMismatch, message))
}

impl Task for DropSlot<'_> {
    type State = ();

    async fn plan(&self, db: &Database) -> Result<Plan<()>, Problem> {
        Ok(self.decide(&observe(db, self.name).await?))
    }
}

impl DropSlot<'_> {
    fn decide(&self, Observed { server, slot, place, .. }: &Observed) -> Plan<()> {
        let name = self.name;
        let Some(mark) = place.mark.as_ref().filter(|mark| mark.belongs_to(self.owner)) else {
            let left = slot.iter().map(|_| format!("Slot {name} stays, since {} did not create it.", self.owner));
            return Plan { warnings: left.collect(), ..Plan::default() };
        };
        // One step a round, so that the mark goes only once the slot has been seen to be gone.
        let step = if !mark.adopted && slot.as_ref().is_some_and(|slot| check_kind(slot, server).is_ok()) {
            let user = quote::identifier(&server.user);
            Step::new(format!("Drop slot {name}"), Action::DropSlot(name.clone()))
                .or_else(format!("Stop its consumer, or run: GRANT pg_signal_backend TO {user};"))
        } else {
            Step::transaction(format!("Release the name of slot {name}"), [place.erase()])
                .or_else(format!("Have the role that made the mark, or a superuser, run: {};", place.erase()))
        };
        Plan::of(vec![step])
    }
}

#[cfg(test)]
mod tests;

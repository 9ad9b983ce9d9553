//! The task that guards the slots of one database and login.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use jiff::Timestamp;
use tailrace_postgres::{Client, Error, ErrorKind};
use tailrace_spec::runtime::PostgresEndpoint;
use tokio::{
    sync::Notify,
    time::{sleep_until, timeout},
};

use super::{
    Finding, GuardedSlot, SlotKey, enforce,
    heartbeat::Heartbeat,
    history::History,
    registry::Registry,
    server_cap::ServerCap,
    survey::{self, Survey},
    tracker::{self, Action, LONGEST_PAUSE, Round, SHORTEST_PAUSE, Tracker},
};

pub const APPLICATION_NAME: &str = "tailrace-guard";
/// The guard waits neither for a lock nor for a synchronous standby, and a query this small gains nothing from JIT.
const SETTINGS: &str =
    "SET statement_timeout = '4s'; SET lock_timeout = '100ms'; SET synchronous_commit = local; SET jit = off";
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
const RECONNECT_PAUSE: Duration = Duration::from_secs(2);

pub async fn execute(client: &Client, sql: &str) -> Result<(), Error> {
    in_time(async { Ok(client.batch_execute(sql).await?) }).await
}

async fn in_time<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let silent = || Err(Error::new(ErrorKind::Unreachable, "the server does not answer"));
    timeout(ANSWER_TIMEOUT, work).await.unwrap_or_else(|_| silent())
}

#[derive(Default)]
struct Memory {
    history: History,
    /// By the slot's name in PostgreSQL.
    slots: HashMap<String, (Tracker, Heartbeat)>,
    server_cap: ServerCap,
}

/// Ends by itself once it has no slots. It is never aborted, so that a drop is never left half done.
pub async fn run(registry: Weak<Registry>, endpoint: Arc<PostgresEndpoint>, wake: Arc<Notify>) {
    let (mut memory, mut session) = (Memory::default(), None);
    while let Some(registry) = registry.upgrade() {
        let Some(slots) = registry.slots_or_retire(&endpoint) else { return };
        let (began, was_connected) = (Instant::now(), session.is_some());
        let next = match survey(session.take(), &endpoint, &slots).await {
            Ok((client, survey)) => memory.act(&registry, session.insert(client), &survey, &slots).await,
            // A connection may have been cut for no reason that lasts.
            Err(_) if was_connected => continue,
            Err(error) => {
                for (key, slot) in &slots {
                    registry.record(key, slot, None, Finding::Unreachable(format!("{endpoint}: {error}")));
                }
                Instant::now() + RECONNECT_PAUSE
            }
        };
        drop(registry);
        tokio::select! {
            () = sleep_until(next.into()) => {}
            () = wake.notified() => sleep_until((began + SHORTEST_PAUSE / 5).into()).await,
        }
    }
}

async fn survey(
    session: Option<Client>,
    endpoint: &PostgresEndpoint,
    slots: &[(SlotKey, Arc<GuardedSlot>)],
) -> Result<(Client, Survey), Error> {
    let client = match session {
        Some(client) => client,
        None => {
            let client = tailrace_postgres::connect(endpoint, APPLICATION_NAME).await?;
            execute(&client, SETTINGS).await?;
            client
        }
    };
    let names = Vec::from_iter(slots.iter().map(|(_, slot)| slot.slot.as_str()));
    let survey = in_time(survey::take(&client, &names)).await?;
    Ok((client, survey))
}

impl Memory {
    /// Enforces first and does the rest after. Returns when to look again.
    async fn act(
        &mut self,
        registry: &Registry,
        client: &Client,
        survey: &Survey,
        slots: &[(SlotKey, Arc<GuardedSlot>)],
    ) -> Instant {
        let (now, clock) = (Instant::now(), Timestamp::now());
        self.history.record(survey, now);
        self.slots.retain(|name, _| slots.iter().any(|(_, slot)| slot.slot == *name));
        let round = Round { survey, history: &self.history, now, clock };
        let (mut pause, mut nudge) = (LONGEST_PAUSE, false);

        for (key, slot) in slots {
            let (tracker, heartbeat) = self.slots.entry(slot.slot.clone()).or_default();
            let mut finding = tracker.observe(&slot.slot, &slot.policy, &round);
            if let Finding::Measured(measure) = &mut finding {
                measure.heartbeat_error = heartbeat.error.clone();
                measure.server_cap_error = self.server_cap.error.clone().filter(|_| slot.policy.set_server_cap);
                pause = pause.min(tracker::pause(&slot.policy, measure, clock));
                match tracker.decide(&slot.policy, measure, &round) {
                    Some(Action::Nudge) => nudge = true,
                    // The cap may have been raised while the survey ran.
                    Some(Action::Drop(enforcement)) if registry.is_current(key, slot) => {
                        match enforce::drop_slot(client, &slot.endpoint, &slot.slot).await {
                            Ok(()) => {
                                tracing::warn!(slot.slot, enforcement.retained_bytes, "dropped a slot past its cap");
                                finding = Finding::Dropped(enforcement);
                            }
                            Err(error) => tracker.drop_failed(error.to_string(), Instant::now()),
                        }
                    }
                    _ => {}
                }
            }
            registry.record(key, slot, Some(&survey.server_id), finding);
        }

        if nudge {
            pause = pause.min(SHORTEST_PAUSE * 2);
            if let Err(error) = enforce::nudge(client).await {
                tracing::debug!(%error, "could not nudge the slots");
            }
        }
        if slots.iter().any(|(_, slot)| slot.policy.set_server_cap) {
            self.server_cap.maintain(client, survey, &registry.caps_on(&survey.server_id, clock)).await;
        }
        let mut next = now + pause;
        for (_, slot) in slots {
            let (_, heartbeat) = self.slots.entry(slot.slot.clone()).or_default();
            // Heartbeats that are slow must not hold up the next survey; they stay due.
            if now.elapsed() < ANSWER_TIMEOUT {
                heartbeat.beat(client, slot.policy.heartbeat.as_ref(), &slot.slot).await;
            }
            next = heartbeat.due.map_or(next, |due| due.min(next));
        }
        next.max(now + SHORTEST_PAUSE)
    }
}

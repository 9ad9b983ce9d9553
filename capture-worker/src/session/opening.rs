//! Takes the stream over without disturbing anybody who has the better right to it.
//!
//! Fencing ends the producer before us, so it comes last: first the newest checkpoint record must show that the topic
//! is ours and that this server continues it, and then we must hold the slot. Only after the fence is the checkpoint
//! final, so everything is judged once more. A crash at any point leaves the same gap, and the same request, open.

use std::{sync::Arc, time::Duration};

use tailrace_postgres::{
    Client, replication, slots,
    wire::{Connection, Mode},
};
use tailrace_spec::{
    SnapshotMode,
    runtime::{Lsn, Problem, Reason, State, WorkerConfig},
};
use tokio::time::{Instant, sleep, timeout};

use super::{Shared, judge::Judge};
use crate::{
    catalog::Surveyor,
    checkpoint::{Checkpoint, CheckpointReader, End, Head},
    fault::{Fault, Trip},
    kafka::{Link, Purpose, Writer},
    sequencer::{Sequencer, Sink, requests},
};

pub(super) const APPLICATION: &str = "tailrace-worker";

/// The two connections that a session streams with.
pub struct Source {
    pub sql: Arc<Client>,
    pub replication: Connection,
    pub surveyor: Surveyor,
}

impl Source {
    pub async fn connect(config: &WorkerConfig) -> Result<Self, Fault> {
        let (sql, mut replication) = tokio::try_join!(
            tailrace_postgres::connect(&config.postgres, APPLICATION),
            Connection::open(&config.postgres, APPLICATION, Mode::Replication),
        )?;
        // Before its promotion a standby may lack the slot or the latest WAL, and that is no gap yet.
        if replication.query_one("SELECT pg_is_in_recovery()::text").await?.get(0)? {
            return Err(Fault::retry(
                Reason::SourceUnavailable,
                format!("{} is a standby. Promote it, or point the pipeline at the primary.", config.postgres),
            ));
        }
        sql.batch_execute("SET lock_timeout = '5s'").await?;
        // The server frees the slot of a frozen or cut-off worker only after this timeout.
        const TIMEOUT: &str = "SELECT set_config(name, '15s', false) FROM pg_settings
            WHERE name = 'wal_sender_timeout' AND setting::int NOT BETWEEN 3000 AND 15000";
        replication.query(TIMEOUT).await?;
        let surveyor = Surveyor::new(&sql, replication.major_version(), &config.publication).await?;
        Ok(Self { sql: Arc::new(sql), replication, surveyor })
    }

    /// Streams from the slot's own position. Returns false if another consumer holds the slot.
    pub async fn start(&mut self, config: &WorkerConfig) -> Result<bool, Fault> {
        let messages = config.format.logical_messages.is_some();
        Ok(replication::start(&mut self.replication, &config.slot, &config.publication, Lsn(0), messages).await?)
    }
}

pub enum Opened {
    Streaming(Box<Sequencer>),
    Ended(End),
}

pub async fn open(shared: &Arc<Shared>, trip: &Trip) -> Result<Opened, Fault> {
    let config = &shared.config;
    let link = Link::new(config.clone(), trip.clone());
    let writer = Writer::open(&link, shared.status.clone(), shared.batch_ceiling.clone())?;
    let (source, mut judge, checkpoints) = loop {
        let checkpoints = CheckpointReader::open(&link)?;
        let mut source = in_time(Source::connect(config)).await?;
        // Read before the checkpoint, so that another worker's progress cannot pass for a slot that is ahead.
        let slot = in_time(async { Ok(slots::read(&source.sql, &config.slot).await?) }).await?;
        let newest = ours(checkpoints.peek()?, config)?;
        if let Some(end) = planned_end(shared, &checkpoints, newest.as_ref())? {
            return Ok(Opened::Ended(end));
        }
        if let Some(holder) = slot.as_ref().and_then(|slot| slot.active_pid) {
            drop(checkpoints);
            stand_by(shared, &source.sql, holder).await?;
            continue;
        }
        let server = in_time(async { Ok(replication::identify(&mut source.replication).await?) }).await?;
        let mut judge = Judge::new(shared, source.sql.clone(), server);
        if judge.prepare(&checkpoints, &mut source, slot, newest).await? && in_time(source.start(config)).await? {
            break (source, judge, checkpoints);
        }
    };
    let (walsender, sql, surveyor) = (source.replication.process_id(), source.sql.clone(), source.surveyor.clone());
    let connected = Sequencer::connect(shared, trip, source);
    writer.ensure(&[(&config.checkpoint_topic, Purpose::Checkpoint)])?;
    writer.fence()?;
    let slot = slots::read(&sql, &config.slot).await?.filter(|slot| slot.active_pid == Some(walsender));
    let slot = slot.ok_or_else(|| Fault::source("the replication connection ended"))?;
    let stored = ours(checkpoints.load()?, config)?;
    let survey = surveyor.survey(&sql).await?;
    let (checkpoint, review, new_cluster) = judge.conclude(&slot, stored, &survey).await?;
    let mut sequencer = connected.begin(Sink::Kafka(Box::new(writer)), checkpoint, survey)?;
    sequencer.admit(review, new_cluster).await?;
    Ok(Opened::Streaming(Box::new(sequencer)))
}

/// Nothing else watches the connections before the stream runs.
pub(super) async fn in_time<T>(step: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    timeout(Duration::from_secs(20), step).await.map_err(|_| Fault::source("it stopped answering"))?
}

fn ours(checkpoint: Option<Checkpoint>, config: &WorkerConfig) -> Result<Option<Checkpoint>, Fault> {
    match checkpoint {
        Some(theirs) if theirs.head.owner != config.owner => Err(Fault::halt(
            Reason::CheckpointConflict,
            format!(
                "Topic {} holds the checkpoint of pipeline {}, and this is {}. Give this one another \
                 sink.kafka.topicPrefix, or delete that topic if the other pipeline is gone for good.",
                config.checkpoint_topic, theirs.head.owner, config.owner
            ),
        )),
        checkpoint => Ok(checkpoint),
    }
}

fn planned_end(
    shared: &Shared,
    checkpoints: &CheckpointReader,
    newest: Option<&Checkpoint>,
) -> Result<Option<End>, Fault> {
    let in_force = |head: &Head| {
        head.end.filter(|end| match end {
            End::Drained => requests::resume(head, &shared.directives.borrow()).is_none(),
            End::Completed => shared.config.snapshot.mode == SnapshotMode::InitialOnly,
        })
    };
    if newest.is_none_or(|newest| in_force(&newest.head).is_none()) {
        return Ok(None);
    }
    let committed = checkpoints.load()?;
    Ok(committed.and_then(|committed| in_force(&committed.head).inspect(|_| shared.status.record(&committed.head))))
}

async fn stand_by(shared: &Shared, sql: &Client, holder: i32) -> Result<(), Fault> {
    let (slot, since) = (&shared.config.slot, Instant::now());
    while in_time(async { Ok(slots::read(sql, slot).await?) }).await?.is_some_and(|slot| slot.active_pid.is_some()) {
        // For a moment, the holder may be this worker's own last connection.
        if since.elapsed() > Duration::from_secs(1) {
            let message = format!(
                "Slot {slot} is in use by process {holder}. This worker takes over when that consumer lets go; stop it \
                 if it is not this pipeline's other replica."
            );
            shared.status.set(State::Standby(Problem { reason: Reason::SlotInUse, message }));
        }
        sleep(Duration::from_millis(200)).await;
    }
    Ok(())
}

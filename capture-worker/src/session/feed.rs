//! Owns the replication connection. It answers the server on its own timer, whatever the sequencer waits for.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use tailrace_postgres::{
    Client,
    replication::{self, Batch, Stream},
    wire::Connection,
};
use tailrace_spec::runtime::Lsn;
use tokio::{
    sync::{Notify, mpsc, watch},
    task::JoinHandle,
    time::{Instant, MissedTickBehavior, interval, timeout},
};
use tokio_postgres::types::Type;

use super::{
    Shared,
    pace::{BATCH_BYTES, Pace},
};
use crate::fault::{Fault, Trip};

const BATCHES_QUEUED: usize = 12;
const SUSPICIOUS_SILENCE: Duration = Duration::from_secs(10);

pub struct Gulp {
    pub batch: Batch,
    /// The server sends as fast as it can.
    pub busy: bool,
}

pub struct Feed {
    pub gulps: mpsc::Receiver<Gulp>,
    ask: Arc<Notify>,
    task: JoinHandle<()>,
}

impl Feed {
    /// `connection` has started streaming. The slot moves up to whatever `confirmed` says.
    pub fn spawn(
        shared: Arc<Shared>,
        trip: &Trip,
        connection: Connection,
        sql: Arc<Client>,
        confirmed: watch::Receiver<Lsn>,
    ) -> Self {
        let (sender, gulps) = mpsc::channel(BATCHES_QUEUED);
        let ask = Arc::new(Notify::new());
        let walsender = connection.process_id();
        let mut reader =
            Reader { shared, stream: Stream::new(connection), sql, walsender, confirmed, ask: ask.clone() };
        let trip = trip.clone();
        let task = tokio::spawn(async move {
            trip.watch(trip.guard(reader.pump(sender))).await;
            let goodbye = async {
                _ = reader.confirm(false).await;
                reader.stream.close().await;
            };
            _ = timeout(Duration::from_secs(1), goodbye).await;
        });
        Self { gulps, ask, task }
    }

    /// Asks the server how far it has read.
    pub fn ask(&self) {
        self.ask.notify_one();
    }

    /// Confirms a last time, and lets go of the slot.
    pub async fn close(self) {
        drop(self.gulps);
        _ = self.task.await;
    }
}

struct Reader {
    shared: Arc<Shared>,
    stream: Stream,
    sql: Arc<Client>,
    walsender: i32,
    confirmed: watch::Receiver<Lsn>,
    ask: Arc<Notify>,
}

impl Reader {
    async fn pump(&mut self, sender: mpsc::Sender<Gulp>) -> Result<(), Fault> {
        let mut ticks = interval(Duration::from_secs(1));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut heard, mut pace) = (Instant::now(), Pace::new(Instant::now()));
        // A batch holds at least one whole row, so after a large one the next waits for as much more room.
        let mut places = 1;
        loop {
            let read = async {
                let place = sender.reserve_many(places).await.ok()?.next()?;
                if let Some(until) = pace.rest_until {
                    self.stream.rest(until).await;
                }
                Some((place, self.stream.read(BATCH_BYTES).await))
            };
            tokio::select! {
                Some((place, batch)) = read => {
                    let batch = batch.inspect_err(|error| {
                        self.shared.undecodable.fetch_or(replication::is_missing_publication(error), Ordering::Relaxed);
                    })?;
                    heard = Instant::now();
                    places = (batch.size() / BATCH_BYTES).clamp(1, BATCHES_QUEUED);
                    let reply_requested = batch.reply_requested;
                    place.send(Gulp { busy: pace.record(heard, batch.size()), batch });
                    if reply_requested {
                        self.confirm(false).await?;
                    }
                }
                _ = ticks.tick() => {
                    // A stopping server ends SQL sessions at once, and then waits for us to confirm or let go.
                    if self.sql.is_closed() {
                        return Err(Fault::source("the server closed the connection"));
                    }
                    self.confirm(true).await?;
                    if sender.capacity() < places {
                        heard = Instant::now();
                    } else if heard.elapsed() > SUSPICIOUS_SILENCE {
                        self.check_busy().await?;
                        heard += SUSPICIOUS_SILENCE / 2;
                    }
                }
                () = self.ask.notified() => self.confirm(true).await?,
                () = sender.closed() => return Ok(()),
            }
        }
    }

    async fn confirm(&mut self, ask: bool) -> Result<(), Fault> {
        let confirmed = *self.confirmed.borrow();
        Ok(self.stream.confirm(confirmed, ask).await?)
    }

    /// A walsender may be silent while it works through a large transaction, but not while it waits.
    async fn check_busy(&self) -> Result<(), Fault> {
        const SQL: &str = "SELECT FROM pg_stat_activity WHERE pid = $1 AND wait_event_type IS DISTINCT FROM 'Client'";
        let busy = timeout(SUSPICIOUS_SILENCE, self.sql.query_typed(SQL, &[(&self.walsender, Type::INT4)])).await;
        match busy {
            Ok(Ok(rows)) if !rows.is_empty() => Ok(()),
            _ => Err(Fault::source("the replication connection went silent")),
        }
    }
}

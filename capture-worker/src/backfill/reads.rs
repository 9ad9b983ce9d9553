//! The SQL side of reading a table.

use std::{collections::HashSet, sync::Arc, time::Duration};

use tailrace_postgres::{Error, SqlState, Visibility, wire::Connection};
use tailrace_spec::runtime::Lsn;
use tokio::{sync::mpsc, time::sleep};

use super::Pool;
use crate::{
    catalog::Layout,
    checkpoint::{Shape, TableRecord},
    fault::Fault,
};

const PART_BYTES: usize = 1 << 20;

/// Why a read cannot go on. The stream does.
#[derive(Debug)]
pub enum Hitch {
    /// Completes "waits for ...".
    Passing(String),
    /// The user's condition failed on a row, or no longer fits the table.
    BadFilter(String),
}

impl Hitch {
    pub fn changed() -> Self {
        Self::Passing("a change of its definition to be noticed".into())
    }
}

impl From<Error> for Hitch {
    fn from(error: Error) -> Self {
        match error.code() {
            Some(&SqlState::LOCK_NOT_AVAILABLE) => Self::Passing("a lock that DDL holds".into()),
            // The text of a data exception may quote a value.
            Some(code) if code.code().starts_with("22") => {
                Self::BadFilter(format!("SQLSTATE {} on a row", code.code()))
            }
            Some(&SqlState::UNDEFINED_COLUMN | &SqlState::UNDEFINED_FUNCTION) => Self::BadFilter(error.to_string()),
            _ => Self::Passing(format!("this to be fixed: {error}")),
        }
    }
}

impl From<Fault> for Hitch {
    fn from(fault: Fault) -> Self {
        Self::Passing(format!("this to be fixed: {fault}"))
    }
}

/// A table as the checkpoint knows it.
#[derive(Clone)]
pub struct Target {
    pub pool: Arc<Pool>,
    pub oid: u32,
    entry: u32,
    shape: Arc<Shape>,
    in_place: bool,
}

impl Target {
    pub fn new(pool: Arc<Pool>, oid: u32, record: &TableRecord) -> Self {
        Self { pool, oid, entry: record.membership.entry, shape: Arc::new(record.shape.clone()), in_place: true }
    }

    /// For a read that does not depend on where the rows lie, and that no checkpoint follows.
    pub fn whatever_its_files(self) -> Self {
        Self { in_place: false, ..self }
    }

    pub async fn peek(&self) -> Result<Layout, Hitch> {
        let mut connection = self.pool.take().await?;
        let layout = Layout::peek(&mut connection, &self.pool.config.publication, self.oid).await?;
        self.pool.give_back(connection);
        self.found(layout)
    }

    fn found(&self, layout: Option<Layout>) -> Result<Layout, Hitch> {
        let mut layout = layout.ok_or_else(Hitch::changed)?;
        layout.watermark = self.pool.watermarks.lowest(&layout.visibility, layout.watermark);
        Ok(layout)
    }

    /// Opens the transaction of a read. A table that left the publication has lost its row filter too, and one that
    /// was rewritten has other addresses, so neither is read before the checkpoint knows.
    pub async fn lock(&self) -> Result<(Connection, Layout), Hitch> {
        let mut connection = self.pool.take().await?;
        let layout = Layout::lock(&mut connection, &self.pool.config.publication, self.oid).await?;
        let unmoved = |layout: &Layout| !self.in_place || layout.shape.keeps_files_of(&self.shape);
        let layout = layout.filter(|layout| layout.entry == self.entry && unmoved(layout));
        Ok((connection, self.found(layout)?))
    }

    pub async fn measure(&self) -> Result<Layout, Hitch> {
        let (mut connection, layout) = self.lock().await?;
        connection.query("COMMIT").await?;
        self.pool.give_back(connection);
        Ok(layout)
    }
}

/// Waits for the transactions that are writing to the table now. A commit can be streamed long before it is visible,
/// and a table that joins a publication does not wait for its writers; both hold their locks until then.
pub async fn outwait_writers<F: Future>(
    target: &Target,
    waiting_for: impl Fn(String, Visibility) -> F,
) -> Result<(), Hitch> {
    let leaves = target.shape.files.iter().map(|(leaf, _)| format!(", {leaf}")).collect::<String>();
    // A transaction that gets prepared keeps its xid, and may lose its virtual one.
    let query = format!(
        "WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted)
        SELECT w.virtualtransaction, x.transactionid, w.pid, pg_current_snapshot() FROM locks w
        LEFT JOIN locks x ON x.virtualtransaction = w.virtualtransaction AND x.locktype = 'transactionid'
        WHERE w.relation IN ({}{leaves}) AND w.database = (SELECT oid FROM pg_database WHERE datname = current_database())
            AND w.mode NOT IN ('AccessShareLock', 'RowShareLock', 'ShareUpdateExclusiveLock', 'ShareLock', 'SIReadLock')",
        target.oid
    );
    let mut connection = target.pool.take().await?;
    let ids = |row: &tailrace_postgres::wire::Row| [0, 1].map(|column| row.optional::<String>(column).ok().flatten());
    let mut writers = connection.query(&query).await?;
    let first: HashSet<_> = writers.iter().flat_map(ids).flatten().collect();
    let mut pause = Duration::from_millis(2);
    while let Some(writer) = writers.iter().find(|row| ids(row).iter().flatten().any(|id| first.contains(id))) {
        if pause >= Duration::from_millis(256) {
            let who = writer.optional::<i32>(2)?.map_or("a prepared one".into(), |pid| format!("process {pid}"));
            waiting_for(format!("an open transaction that wrote to it ({who})"), writer.get(3)?).await;
        }
        sleep(pause).await;
        pause = (2 * pause).min(Duration::from_millis(500));
        writers = connection.query(&query).await?;
    }
    target.pool.give_back(connection);
    Ok(())
}

pub enum Part {
    Layout(Box<Layout>),
    Rows(Vec<u8>),
}

/// Reads a table under one snapshot, and gives up as soon as somebody waits for its lock. Returns the watermark.
pub async fn read_whole<T>(target: &Target, sender: &mpsc::Sender<T>, wrap: impl Fn(Part) -> T) -> Result<Lsn, Hitch> {
    let mut lookout = target.pool.take().await?;
    let (mut connection, layout) = target.lock().await?;
    let blocks = format!(
        "SELECT pg_cancel_backend({0}) WHERE EXISTS (
            SELECT FROM pg_locks WHERE NOT granted AND {0} = ANY(pg_blocking_pids(pid)))",
        connection.process_id()
    );
    let watch = async {
        loop {
            sleep(Duration::from_millis(200)).await;
            if !lookout.query(&blocks).await?.is_empty() {
                return Err(Hitch::Passing("a lock that DDL holds".into()));
            }
        }
    };
    let read = async {
        let (gone, watermark) = (|_| Hitch::changed(), layout.watermark);
        connection.send_query(&layout.copy_rows("true", "")).await?;
        sender.send(wrap(Part::Layout(Box::new(layout)))).await.map_err(gone)?;
        let limit = target.pool.config.snapshot.max_rows_per_second.map_or(PART_BYTES, |rate| rate as usize * 16);
        loop {
            let mut rows = Vec::new();
            let ended = connection.copy_out(&mut Vec::new(), &mut rows, limit.min(PART_BYTES)).await?;
            target.pool.pay_for(count_lines(&rows)).await;
            sender.send(wrap(Part::Rows(rows))).await.map_err(gone)?;
            if ended {
                return Ok(watermark);
            }
        }
    };
    tokio::select! {
        outcome = read => outcome.inspect(|_| target.pool.give_back(connection)),
        hitch = watch => hitch,
    }
}

pub fn count_lines(rows: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', rows).count() as u64
}

/// Each COPY line, without its newline.
pub fn lines(mut rows: &mut [u8]) -> impl Iterator<Item = &mut [u8]> {
    std::iter::from_fn(move || {
        let length = memchr::memchr(b'\n', rows)?;
        rows.split_off_mut(..=length).map(|line| &mut line[..length])
    })
}

//! What a read's tasks tell the sequencer.

use tailrace_postgres::Visibility;
use tailrace_spec::runtime::Lsn;
use tokio::sync::mpsc;

use super::{Hitch, Part, chunks::Chunk, sweep::Sweep};
use crate::catalog::Layout;

pub struct News {
    pub oid: u32,
    pub attempt: u64,
    /// It is acted on once the stream has passed this.
    pub gate: Lsn,
    pub progress: Progress,
}

pub enum Progress {
    /// The stream has caught up with the job's start.
    Marked(Box<Layout>),
    /// For what, and a snapshot that every later one includes.
    Waiting(String, Visibility),
    /// The earlier writers are gone, and this is the table's size after them.
    Settled(Box<Layout>),
    Chunk(Box<Chunk>),
    Part(Part),
    WholeRead,
    Swept(Box<Sweep>),
    Hitch(Hitch),
}

#[derive(Clone)]
pub struct Mailbox {
    pub sender: mpsc::Sender<News>,
    oid: u32,
    pub attempt: u64,
}

impl Mailbox {
    pub fn new(sender: mpsc::Sender<News>, oid: u32, attempt: u64) -> Self {
        Self { sender, oid, attempt }
    }

    pub fn news(&self, outcome: Result<(Lsn, Progress), Hitch>) -> News {
        let (gate, progress) = outcome.unwrap_or_else(|hitch| (Lsn(0), Progress::Hitch(hitch)));
        News { oid: self.oid, attempt: self.attempt, gate, progress }
    }

    pub async fn post(&self, outcome: Result<(Lsn, Progress), Hitch>) {
        _ = self.sender.send(self.news(outcome)).await;
    }
}

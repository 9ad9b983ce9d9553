//! After a crash the slot may be behind the checkpoint, and on a restored copy it looks just the same. What tells
//! them apart is the WAL in between: on the real server it holds the checkpoint's last transaction and no later one.

use std::time::Duration;

use tailrace_events::pgoutput::{self, Message};
use tailrace_postgres::{
    replication::{self, Item, Stream},
    wire::{Connection, Mode},
};
use tailrace_spec::runtime::{Lsn, WorkerConfig};
use tokio::time::timeout;

use crate::{
    checkpoint::{Commit, Head},
    fault::Fault,
};

/// Replays the slot up to `head` without confirming anything. `None` if another consumer holds the slot.
pub async fn holds_checkpoint(config: &WorkerConfig, head: &Head, slot_at: Lsn) -> Result<Option<bool>, Fault> {
    let mut replay = Replay::new(head, slot_at);
    if let Some(verdict) = replay.passed(slot_at) {
        return Ok(Some(verdict));
    }
    let mut connection = Connection::open(&config.postgres, super::opening::APPLICATION, Mode::Replication).await?;
    let from = head.last_transaction.map_or(head.origin, |last| last.lsn);
    if !replication::start(&mut connection, &config.slot, &config.publication, from, false).await? {
        return Ok(None);
    }
    let mut stream = Stream::new(connection);
    let verdict = 'replay: loop {
        stream.confirm(Lsn(0), true).await?;
        let Ok(batch) = timeout(Duration::from_secs(1), stream.read(1 << 20)).await else { continue };
        for item in batch?.items() {
            let verdict = match item? {
                Item::Keepalive { sent } => replay.passed(sent),
                Item::Data { payload, .. } => replay.take(&pgoutput::parse(payload)?),
            };
            if let Some(verdict) = verdict {
                break 'replay verdict;
            }
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    };
    stream.close().await;
    Ok(Some(verdict))
}

struct Replay {
    last: Option<Commit>,
    /// The slot is before `last`, which has not come yet.
    awaited: bool,
    confirmed: Lsn,
    current: Option<Commit>,
}

impl Replay {
    fn new(head: &Head, slot_at: Lsn) -> Self {
        let last = head.last_transaction;
        Self { last, awaited: last.is_some_and(|last| last.lsn >= slot_at), confirmed: head.confirmed, current: None }
    }

    /// Every transaction before `lsn` has been seen.
    fn passed(&self, lsn: Lsn) -> Option<bool> {
        match self.last {
            Some(last) if self.awaited => (lsn > last.lsn).then_some(false),
            _ => (lsn >= self.confirmed).then_some(true),
        }
    }

    fn take(&mut self, message: &Message) -> Option<bool> {
        match message {
            Message::Begin(transaction) => {
                self.current = Some((*transaction).into());
                self.awaited &= self.current != self.last;
                self.passed(transaction.commit_lsn)
            }
            Message::Insert { .. } | Message::Update { .. } | Message::Delete { .. } | Message::Truncate { .. } => {
                (self.current != self.last).then_some(false)
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use tailrace_events::pgoutput::Transaction;

    use super::*;
    use crate::fixtures;

    /// The checkpoint is at 500, and its last transaction, xid 7, at 400. `wal` has each commit's position and xid.
    fn verdict(slot_at: u64, wal: &[(u64, u32)]) -> bool {
        let mut head = fixtures::checkpoint().head;
        (head.confirmed, head.last_transaction) = (Lsn(500), Some(Commit { lsn: Lsn(400), xid: 7, time_us: 0 }));
        let mut replay = Replay::new(&head, Lsn(slot_at));
        let transaction = |&(lsn, xid): &(u64, u32)| {
            [
                Message::Begin(Transaction { commit_lsn: Lsn(lsn), xid, time_us: 0 }),
                Message::Truncate { relations: vec![] },
            ]
        };
        let verdict = wal.iter().flat_map(transaction).find_map(|message| replay.take(&message));
        verdict.or_else(|| replay.passed(Lsn(900))).unwrap()
    }

    #[test]
    fn only_the_same_history_passes() {
        assert!(verdict(100, &[(400, 7), (600, 8)]));
        assert!(verdict(450, &[(500, 8)]));
        assert!(!verdict(100, &[]));
        assert!(!verdict(100, &[(400, 8)]));
        assert!(!verdict(100, &[(410, 7)]));
        assert!(!verdict(100, &[(400, 7), (480, 8)]));
        assert!(!verdict(450, &[(480, 8)]));
    }
}

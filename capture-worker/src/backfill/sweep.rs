//! Finds the keys that a topic has and its table has not.
//!
//! A row that was deleted unseen is in no snapshot. But once the whole table has been read again, every row that
//! exists has a record after the position where that read began. So a key that is live and has none has vanished.

use tailrace_events::{Op, ReadBack};

use crate::{
    fault::Fault,
    kafka::{Isolation, Link, Reader},
    position::{Position, Stamp},
    reason::Notice,
    sequencer::{Emitter, Planned},
    spill::Spill,
};

const RESTATED: &[u8] = b"";
const DELETES_PER_COMMIT: usize = 50_000;

pub struct Sweep {
    table: Planned,
    topic: String,
    began: Position,
    /// Sees this worker's records as soon as the broker has them.
    tail: Reader,
    next_offsets: Vec<i64>,
    /// Each vanished key, and each key that the tail has restated since.
    suspects: Spill,
    any: bool,
}

#[derive(Default)]
struct History {
    restated: bool,
    last: Position,
    live: bool,
}

impl Sweep {
    /// Reads the whole topic, beside the stream.
    pub fn scan(link: &Link, table: Planned, topic: String, began: Position) -> Result<Self, Fault> {
        let reader = Reader::open(link, Isolation::Committed)?;
        let (extents, mut records, mut truncated) = (reader.extents(&topic)?, Spill::default(), Position::default());
        for (partition, extent) in extents.iter().enumerate() {
            reader.scan(&topic, partition, extent.clone(), |record| {
                let (Some(key), true) = (record.key, table.wrote(record.stamp)) else { return Ok(()) };
                let position = record.stamp.unwrap_or_default().0;
                if position > began {
                    return Ok(records.push(key, RESTATED)?);
                }
                let live = match table.plan.read_back(record.key, record.value) {
                    ReadBack::Truncate => {
                        truncated = truncated.max(position);
                        return Ok(());
                    }
                    ReadBack::Delete { .. } => false,
                    ReadBack::Row { .. } | ReadBack::Unreadable => true,
                };
                Ok(records.push(key, &[&[live.into()], Stamp::new(position, 0).as_str().as_bytes()].concat())?)
            })?;
        }
        let (mut suspects, mut any) = (Spill::default(), false);
        for keys in records.fold(History::take) {
            for (key, _) in keys?.iter().filter(|(_, key)| key.live && !key.restated && key.last >= truncated) {
                suspects.push(key, b"vanished")?;
                any = true;
            }
        }
        let (tail, next_offsets) =
            (Reader::open(link, Isolation::Uncommitted)?, extents.iter().map(|e| e.end).collect());
        let mut sweep = Self { table, topic, began, tail, next_offsets, suspects, any };
        sweep.catch_up()?;
        Ok(sweep)
    }

    fn catch_up(&mut self) -> Result<(), Fault> {
        if !self.any {
            return Ok(());
        }
        let extents = self.tail.extents(&self.topic)?;
        self.next_offsets.resize(extents.len(), 0);
        for (partition, (extent, next)) in extents.into_iter().zip(&mut self.next_offsets).enumerate() {
            self.tail.scan(&self.topic, partition, *next..extent.end, |record| {
                if let (Some(key), Some((position, _))) = (record.key, record.stamp)
                    && position > self.began
                {
                    self.suspects.push(key, RESTATED)?;
                }
                Ok(())
            })?;
            *next = extent.end;
        }
        Ok(())
    }

    /// Emits the deletes. The stream stands still meanwhile, so that no key comes back between the look and its delete.
    pub async fn finish(mut self, out: &mut Emitter) -> Result<(), Fault> {
        out.commit()?;
        self.catch_up()?;
        let mut deleted = 0;
        for keys in self.suspects.fold(|restated: &mut bool, payload| *restated |= payload == RESTATED) {
            for (key, _) in keys?.iter().filter(|(_, restated)| !**restated) {
                out.unstreamed(&mut self.table, Op::Vanished { key }, out.source_lsn(out.passed)).await?;
                deleted += 1;
                if deleted % DELETES_PER_COMMIT == 0 {
                    out.commit()?;
                }
            }
        }
        if deleted > 0 {
            let message =
                format!("Emitted deletes for {deleted} keys that {} no longer has.", self.table.relation.name);
            out.status.notice(Notice::VanishedKeysDeleted, message);
        }
        Ok(())
    }
}

impl History {
    fn take(&mut self, payload: &[u8]) {
        let Some((live, stamp)) = payload.split_first() else { return self.restated = true };
        // A key is in two partitions if their number has grown.
        if let Some((position, _)) = Stamp::parse(stamp).filter(|(position, _)| *position >= self.last) {
            (self.last, self.live) = (position, *live == 1);
        }
    }
}

//! Finds the keys that a topic has and its table has not.
//!
//! A row that was deleted unseen is in no snapshot. But once the whole table has been read again, every row that
//! exists has a record after the position where that read began. So a key that is live and has none has vanished.

use tailrace_events::{Op, ReadBack};
use tailrace_spec::runtime::Lsn;

use super::Pool;
use crate::{
    fault::Fault,
    kafka::{Isolation, Link, Reader},
    memory,
    position::Position,
    reason::Notice,
    sequencer::{Emitter, Planned},
    spill::Spill,
};

const RESTATED: &[u8] = b"";
const DELETES_PER_COMMIT: usize = 50_000;
/// Folding more than these needs the memory that their reader has.
const MANY_RECORDS: u64 = 100_000;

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

/// A record that does not restate its key.
#[derive(Default)]
struct Sighting {
    live: bool,
    partition: u64,
    number: u64,
    position: Position,
}

#[derive(Default)]
struct History {
    restated: bool,
    last: Sighting,
}

impl Sweep {
    /// Reads the whole topic, beside the stream.
    pub fn scan(link: &Link, pool: &Pool, table: Planned, topic: String, began: Position) -> Result<Self, Fault> {
        let (reader, tail) = (Reader::open(link, Isolation::Committed)?, Reader::open(link, Isolation::Uncommitted)?);
        let (extents, mut records) = (reader.extents_level_with(&tail, &topic)?, Spill::default());
        let _turn = pool.turn_to_scan();
        // Records are numbered as they are read. For each partition, this has its last truncate.
        let (mut truncated, mut record_number) = (vec![0; extents.len()], 0);
        for (partition, extent) in extents.iter().enumerate() {
            reader.scan(&topic, partition, extent.clone(), |record| {
                let Some(key) = record.key else { return Ok(()) };
                record_number += 1;
                let position = record.stamp.unwrap_or_default().0;
                let live = match table.wrote(record.stamp) {
                    // The key is another writer's now, and a delete would take its row from consumers.
                    false => false,
                    true if position > began => return Ok(records.push(key, RESTATED)?),
                    true => match table.plan.read_back(record.key, record.value) {
                        ReadBack::Truncate => {
                            truncated[partition] = record_number;
                            return Ok(());
                        }
                        ReadBack::Delete { .. } => false,
                        ReadBack::Row { .. } | ReadBack::Unreadable => true,
                    },
                };
                Ok(records.push(
                    key,
                    Sighting { live, partition: partition as u64, number: record_number, position }
                        .bytes()
                        .as_flattened(),
                )?)
            })?;
        }
        if record_number > MANY_RECORDS {
            reader.close();
            memory::trim();
        }
        let (mut suspects, mut any) = (Spill::default(), false);
        for keys in records.fold(History::take) {
            for (key, _) in keys?.iter().filter(|(_, key)| key.has_vanished(&truncated)) {
                suspects.push(key, b"vanished")?;
                any = true;
            }
        }
        let next_offsets = extents.iter().map(|extent| extent.end).collect();
        let mut sweep = Self { table, topic, began, tail, next_offsets, suspects, any };
        sweep.catch_up()?;
        memory::trim();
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
                if let Some(key) = record.key
                    && (!self.table.wrote(record.stamp) || record.stamp.is_some_and(|(at, _)| at > self.began))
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

impl Sighting {
    fn bytes(&self) -> [[u8; 8]; 5] {
        let Self { live, partition, number, position } = *self;
        [live.into(), partition, number, position.epoch.into(), position.commit.0].map(u64::to_le_bytes)
    }

    fn read(bytes: &[u8]) -> Option<Self> {
        let fields: [[u8; 8]; 5] = bytes.as_chunks().0.try_into().ok()?;
        let [live, partition, number, epoch, commit] = fields.map(u64::from_le_bytes);
        let position = Position { epoch: epoch as u32, commit: Lsn(commit), ..Position::default() };
        Some(Self { live: live == 1, partition, number, position })
    }
}

impl History {
    fn take(&mut self, payload: &[u8]) {
        let Some(next) = Sighting::read(payload) else { return self.restated = true };
        // A key is in two partitions if their number has grown.
        if next.partition == self.last.partition || next.position >= self.last.position {
            self.last = next;
        }
    }

    fn has_vanished(&self, truncated: &[u64]) -> bool {
        !self.restated && self.last.live && self.last.number > truncated[self.last.partition as usize]
    }
}

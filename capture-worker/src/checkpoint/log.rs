//! The checkpoint as records of a compacted topic.
//!
//! Writing every table at every commit would cost in proportion to the pipeline's size. So a `base` record holds
//! them all, and each `delta` record after it holds the head and the tables that changed since the base. The last
//! base and the last delta after it give the whole.

use std::{borrow::Cow, collections::BTreeMap, ops::Range};

use serde::{Deserialize, Serialize};
use tailrace_spec::runtime::Reason;

use super::{Checkpoint, Head, TableRecord};
use crate::{
    fault::Fault,
    kafka::{Isolation, Link, Reader},
};

const FORMAT: u32 = 1;
const BASE: &[u8] = b"base";
const DELTA: &[u8] = b"delta";
const DELTAS_PER_BASE: u32 = 500;
const TABLES_PER_DELTA: usize = 32;

#[derive(Serialize, Deserialize)]
struct Entry<'a> {
    format: u32,
    head: Cow<'a, Head>,
    /// `None` removes a table.
    tables: BTreeMap<u32, Option<Cow<'a, TableRecord>>>,
}

/// Writes one session's records. Its first is a base.
#[derive(Default)]
pub struct Journal {
    deltas_left: u32,
}

impl Journal {
    /// The key and value that bring the topic up to `checkpoint`.
    pub fn record(&mut self, checkpoint: &mut Checkpoint) -> (&'static [u8], Vec<u8>) {
        let rebase = self.deltas_left == 0 || checkpoint.changed.len() > TABLES_PER_DELTA;
        self.deltas_left = if rebase { DELTAS_PER_BASE } else { self.deltas_left - 1 };
        let table = |oid: &u32| (*oid, checkpoint.tables.get(oid).map(Cow::Borrowed));
        let tables = match rebase {
            true => checkpoint.tables.keys().map(table).collect(),
            false => checkpoint.changed.iter().map(table).collect(),
        };
        let entry = Entry { format: FORMAT, head: Cow::Borrowed(&checkpoint.head), tables };
        let value = serde_json::to_vec(&entry).expect("a checkpoint has only numbers and strings as keys");
        if rebase {
            checkpoint.changed.clear();
        }
        (if rebase { BASE } else { DELTA }, value)
    }
}

/// The latest records of the topic, fed in order.
#[derive(Default)]
struct Tail {
    base: Option<Vec<u8>>,
    delta: Option<Vec<u8>>,
}

impl Tail {
    fn take(&mut self, key: Option<&[u8]>, value: Option<&[u8]>) {
        match key {
            Some(BASE) => *self = Self { base: value.map(Vec::from), delta: None },
            Some(DELTA) => self.delta = value.map(Vec::from),
            _ => {}
        }
    }

    fn checkpoint(&self) -> Result<Option<Checkpoint>, String> {
        let Some(base) = &self.base else {
            return if self.delta.is_some() { Err("its base record is gone".into()) } else { Ok(None) };
        };
        let (base, delta) = (parse(base)?, self.delta.as_deref().map(parse).transpose()?);
        let (mut head, mut tables) = (base.head, base.tables);
        if let Some(delta) = delta {
            head = delta.head;
            tables.extend(delta.tables);
        }
        let tables = tables.into_iter().filter_map(|(oid, table)| Some((oid, table?.into_owned()))).collect();
        Ok(Some(Checkpoint { tables, ..Checkpoint::new(head.into_owned()) }))
    }
}

fn parse(value: &[u8]) -> Result<Entry<'static>, String> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let damaged = |error: serde_json::Error| format!("it is damaged at column {}", error.column());
    match serde_json::from_slice::<Versioned>(value).map_err(damaged)?.format {
        FORMAT => serde_json::from_slice(value).map_err(damaged),
        other => Err(format!("it has format {other}, and this release reads format {FORMAT}")),
    }
}

/// Reads the checkpoint, any number of times.
pub struct CheckpointReader {
    topic: String,
    pub everything: Reader,
    pub committed: Reader,
}

impl CheckpointReader {
    pub fn open(link: &Link) -> Result<Self, Fault> {
        let reader = |isolation| Reader::open(link, isolation);
        Ok(Self {
            topic: link.config.checkpoint_topic.clone(),
            everything: reader(Isolation::Uncommitted)?,
            committed: reader(Isolation::Committed)?,
        })
    }

    /// The newest record, even if its transaction is open or was aborted. No committed checkpoint is further on.
    pub fn peek(&self) -> Result<Option<Checkpoint>, Fault> {
        self.read(&self.everything, self.everything.extents(&self.topic)?)
    }

    /// The committed checkpoint. This waits until no transaction that is open now is open any more.
    pub fn load(&self) -> Result<Option<Checkpoint>, Fault> {
        self.read(&self.committed, self.committed.extents_level_with(&self.everything, &self.topic)?)
    }

    fn read(&self, reader: &Reader, extents: Vec<Range<i64>>) -> Result<Option<Checkpoint>, Fault> {
        let (topic, Some(extent)) = (&self.topic, extents.first()) else { return Ok(None) };
        // A commit takes two offsets, so a base is nearly always in the first stretch.
        let recent = (extent.end - 2 * i64::from(DELTAS_PER_BASE) - 16).max(extent.start);
        let mut tail = Tail::default();
        for start in [recent, extent.start] {
            reader.scan(topic, 0, start..extent.end, |record| {
                tail.take(record.key, record.value);
                Ok(())
            })?;
            if tail.base.is_some() || start == extent.start {
                break;
            }
        }
        tail.checkpoint().map_err(|cause| {
            Fault::halt(
                Reason::CheckpointUnreadable,
                format!(
                    "The checkpoint in topic {topic} cannot be read: {cause}. Run the release that wrote it, or \
                     delete that topic and answer the gap that follows."
                ),
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use tailrace_spec::runtime::Lsn;

    use super::*;
    use crate::{checkpoint::Step, fixtures};

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_last_base_and_delta_give_the_whole(edits in prop::collection::vec((0..60u32, any::<bool>()), 1..120)) {
            let mut checkpoint = fixtures::checkpoint();
            let (mut journal, mut tail) = (Journal::default(), Tail::default());
            for (commit, (oid, present)) in edits.into_iter().enumerate() {
                let mut tables = checkpoint.tables().clone();
                match present {
                    true => _ = tables.insert(oid, TableRecord { output: commit as u32, ..fixtures::record("t") }),
                    false => _ = tables.remove(&oid),
                }
                checkpoint.set_tables(tables);
                checkpoint.head.confirmed = Lsn(commit as u64);
                let (key, value) = journal.record(&mut checkpoint);
                tail.take(Some(key), Some(&value));
                let read = tail.checkpoint().unwrap().unwrap();
                prop_assert_eq!((&read.head, read.tables()), (&checkpoint.head, checkpoint.tables()));
            }
        }
    }

    #[test]
    fn a_newer_format_or_damage_is_named() {
        let read = |value: &[u8]| Tail { base: Some(value.into()), delta: None }.checkpoint().unwrap_err();
        assert_eq!(read(br#"{"format":2}"#), "it has format 2, and this release reads format 1");
        assert!(read(br#"{"format":1,"he"#).contains("damaged"));
    }

    #[test]
    fn format_1_opens_whole() {
        let stored = include_str!("format-1.json");
        let mut checkpoint = Tail { base: Some(stored.into()), delta: None }.checkpoint().unwrap().unwrap();
        assert_eq!(checkpoint.head.confirmed, Lsn(0x200_0100));
        assert_eq!(checkpoint.backfill(16400).unwrap().step, Step::Pages { left: vec![(512, 2048)], end: 2048 });
        let json = |bytes: &[u8]| serde_json::from_slice::<serde_json::Value>(bytes).unwrap();
        assert_eq!(json(&Journal::default().record(&mut checkpoint).1), json(stored.as_bytes()));
    }
}

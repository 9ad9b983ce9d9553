//! Replays each key's records against the state that the table has for it.

use std::io;

use tailrace_events::{ReadBack, RowDigest, TablePlan};

use super::TableVerdict;
use crate::{position::Position, sequencer::Planned, spill::Spill};

/// The kinds of entry. The table's come first.
const TABLE: u8 = b't';
const PUT: u8 = b'+';
const REMOVE: u8 = b'-';
/// A record that does not name its writer, on a topic that may be shared. It counts if the table has its key.
const STRAY_PUT: u8 = b'?';
/// Another writer has put or removed the key, so it is no surplus of this table.
const TAKEN: u8 = b'x';

/// Who wrote a record.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Table,
    Unknown,
    Other,
}

/// Both sides of one table. A keyless table's rows are their own keys, and are counted.
pub struct Ledger {
    entries: Spill,
    keyed: bool,
    /// The fields that rows have today.
    fields: Vec<u32>,
    newer_fields: Option<Vec<u32>>,
    /// Records after this may be newer than the table's snapshot.
    start: Position,
    /// How many truncates each partition has had so far, and how many of them came before `start`.
    truncates: Vec<(u32, u32)>,
    rows: u64,
    pub unencodable: u64,
}

/// One key's states so far.
#[derive(Default)]
struct History {
    /// The table's row, and how often it has it.
    row: RowDigest,
    copies: i64,
    /// The same for the topic.
    holds_row: bool,
    held: i64,
    partition: usize,
    truncates: u32,
    /// Whether the two have been equal at some moment since the start.
    agreed: bool,
}

impl Ledger {
    pub fn new(plan: &TablePlan, start: Position) -> Self {
        let (keyed, mut fields) = (!plan.key_columns().is_empty(), plan.field_hashes());
        fields.sort_unstable();
        Self {
            entries: Spill::default(),
            keyed,
            fields,
            newer_fields: None,
            start,
            truncates: Vec::new(),
            rows: 0,
            unencodable: 0,
        }
    }

    pub fn buffered(&self) -> usize {
        // A plan and the empty buckets take about this much.
        self.entries.buffered() + (32 << 10)
    }

    pub fn table_has(&mut self, key: Option<&[u8]>, row: &RowDigest) -> io::Result<()> {
        self.rows += 1;
        self.push(key, row, &[TABLE, 0, 0, 0, 0, 0, 0, 0, 0, 0])
    }

    pub fn topic_has(
        &mut self,
        partition: usize,
        key: Option<&[u8]>,
        record: ReadBack,
        position: Option<Position>,
        author: Author,
    ) -> io::Result<()> {
        if author != Author::Table && (!self.keyed || record == ReadBack::Truncate) {
            return Ok(());
        }
        let recent = position.is_some_and(|position| position > self.start);
        self.truncates.resize(self.truncates.len().max(partition + 1), (0, 0));
        let (truncates, settled) = &mut self.truncates[partition];
        let (removed, put) = match record {
            ReadBack::Truncate => {
                *truncates += 1;
                *settled = if recent { *settled } else { *truncates };
                return Ok(());
            }
            ReadBack::Row { before, after } => (before.filter(|_| !self.keyed), Some(after)),
            ReadBack::Delete { before } => (before.or_else(|| self.keyed.then(Vec::new)), None),
            ReadBack::Unreadable => (None, Some(vec![(0, 0)])),
        };
        let place = [(partition as u32).to_le_bytes(), truncates.to_le_bytes()];
        put.iter().for_each(|row| self.note_retired_fields(row));
        let entries = match author {
            Author::Table => [(REMOVE, removed), (PUT, put)],
            Author::Unknown => [(REMOVE, removed), (STRAY_PUT, put)],
            Author::Other => [(TAKEN, Some(Vec::new())), (TAKEN, None)],
        };
        for (kind, row) in entries {
            row.map(|row| self.push(key, &row, &[&[kind, recent.into()], place.as_flattened()].concat()))
                .transpose()?;
        }
        Ok(())
    }

    /// In a keyless table, a field that the records with retired fields all lack may be one of them, renamed.
    fn note_retired_fields(&mut self, row: &RowDigest) {
        if !self.keyed && row.iter().any(|(name, _)| self.fields.binary_search(name).is_err()) {
            let newer = self.newer_fields.get_or_insert_with(|| self.fields.clone());
            newer.retain(|field| row.iter().all(|(name, _)| name != field));
        }
    }

    fn push(&mut self, key: Option<&[u8]>, row: &RowDigest, header: &[u8]) -> io::Result<()> {
        let mut entry = header.to_vec();
        for (name, value) in row.iter().filter(|(name, _)| self.keyed || self.fields.binary_search(name).is_ok()) {
            entry.extend(name.to_le_bytes().into_iter().chain(value.to_le_bytes()));
        }
        match self.keyed {
            true => self.entries.push(key.unwrap_or_default(), &entry),
            false => self.entries.push(&entry[header.len()..], header),
        }
    }

    pub fn judge(self, table: &Planned, topic: &str) -> io::Result<TableVerdict> {
        let (name, rows) = (table.relation.name.to_string(), self.rows);
        let mut verdict = TableVerdict { table: name, topic: Some(topic.into()), rows, ..TableVerdict::default() };
        if self.unencodable > 0 {
            verdict.notes.push(format!("{} rows cannot be encoded, and were left out", self.unencodable));
        }
        let renamed = self.newer_fields.as_ref().is_some_and(|fields| !fields.is_empty());
        self.differences(|key, wanted, held| {
            let describe = || key.map(|key| table.plan.describe_key(key));
            match wanted - held {
                0 => verdict.different.add(1, describe),
                lacking @ 1.. => verdict.missing.add(lacking.unsigned_abs(), describe),
                surplus => verdict.extra.add(surplus.unsigned_abs(), describe),
            }
        })?;
        if renamed && verdict.missing.count > 0 && verdict.missing.count == verdict.extra.count {
            verdict.excuse_missing("their records are older than a column's name; a backfill renews them");
            verdict.extra = Default::default();
        }
        Ok(verdict)
    }

    /// Visits each key on which the two sides never agreed, with how often the table and the topic have it.
    fn differences(self, mut visit: impl FnMut(Option<&[u8]>, i64, i64)) -> io::Result<()> {
        let Self { entries, keyed, fields, truncates, .. } = self;
        let step = |history: &mut History, entry: &[u8]| {
            let number = |at: usize| u32::from_le_bytes([entry[at], entry[at + 1], entry[at + 2], entry[at + 3]]);
            let field = |bytes: &[u8; 12]| {
                let [a, b, c, d, value @ ..] = *bytes;
                (u32::from_le_bytes([a, b, c, d]), u64::from_le_bytes(value))
            };
            let row: RowDigest = entry[10..].as_chunks().0.iter().map(field).collect();
            if entry[0] == TABLE {
                (history.row, history.copies) = (row, history.copies + 1);
                return;
            }
            let kind = match (entry[0], history.copies) {
                (TAKEN | STRAY_PUT, 0) => REMOVE,
                (TAKEN, _) => return,
                (STRAY_PUT, _) => PUT,
                (kind, _) => kind,
            };
            if history.partition != number(2) as usize {
                (history.partition, history.truncates) = (number(2) as usize, number(6));
            }
            history.truncate(number(6), truncates[history.partition].1);
            if entry[0] != TAKEN {
                history.leave_state(entry[1] == 1);
            }
            let change = if kind == PUT { 1 } else { -1 };
            history.held = if keyed { change.max(0) } else { history.held + change };
            history.holds_row = !keyed || same_row(&history.row, &row, &fields);
        };
        for keys in entries.fold(step) {
            for (key, mut history) in keys? {
                let (all, settled) = truncates.get(history.partition).copied().unwrap_or_default();
                history.truncate(all, settled);
                if !history.agreed && !history.agrees() {
                    visit(keyed.then_some(&key), history.copies, history.held);
                }
            }
        }
        Ok(())
    }
}

impl History {
    fn agrees(&self) -> bool {
        self.held == self.copies && (self.held == 0 || self.holds_row)
    }

    /// A state counts only if what ends it came after the start.
    fn leave_state(&mut self, recently: bool) {
        self.agreed = recently && (self.agreed || self.agrees());
    }

    fn truncate(&mut self, truncates: u32, settled: u32) {
        if truncates > self.truncates {
            self.leave_state(self.truncates >= settled);
            (self.held, self.truncates) = (0, truncates);
        }
    }
}

/// A record may be older than a column's rename or drop. So a field that rows no longer have is no difference, and
/// may hold the value of one that they have now.
fn same_row(table: &RowDigest, topic: &RowDigest, fields: &[u32]) -> bool {
    let retired = |name: &u32| fields.binary_search(name).is_err();
    let renamed = |value: &u64| topic.iter().any(|(name, other)| other == value && retired(name));
    table == topic
        || topic.iter().all(|field| retired(&field.0) || table.contains(field))
            && table.iter().all(|field| topic.contains(field) || renamed(&field.1))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `table` has the values of the one key, and `topic` its records: `1`..`9` puts a value, `-` deletes, `T`
    /// truncates, `o` and `?` are others', and `|` is the start.
    /// Returns how often the table and the topic have the key, if they differ.
    fn difference(keyed: bool, table: &[u64], topic: &str) -> Vec<(i64, i64)> {
        let start = Position { epoch: 1, ..Position::default() };
        let entries = Spill::default();
        let mut ledger = Ledger {
            entries,
            keyed,
            fields: vec![1],
            newer_fields: None,
            start,
            truncates: vec![],
            rows: 0,
            unencodable: 0,
        };
        table.iter().for_each(|value| ledger.table_has(Some(b"k"), &vec![(1, *value)]).unwrap());
        let mut position = Position::default();
        for step in topic.chars() {
            let author = match step {
                'o' => Author::Other,
                '?' => Author::Unknown,
                _ => Author::Table,
            };
            let record = match step {
                '|' => {
                    position.epoch = 2;
                    continue;
                }
                'T' => ReadBack::Truncate,
                'o' | '?' => ReadBack::Unreadable,
                '-' => ReadBack::Delete { before: Some(vec![(1, 1)]) },
                digit => ReadBack::Row { before: None, after: vec![(1, digit.to_digit(10).unwrap().into())] },
            };
            ledger.topic_has(0, Some(b"k"), record, Some(position), author).unwrap();
        }
        let mut found = Vec::new();
        ledger.differences(|_, wanted, held| found.push((wanted, held))).unwrap();
        found
    }

    #[test]
    fn a_row_may_have_any_state_since_the_start() {
        for (table, topic) in
            [(&[2][..], "12"), (&[2], "12|34"), (&[3], "12|34"), (&[], "1|-2"), (&[], "1T"), (&[1], "1|T")]
        {
            assert_eq!(difference(true, table, topic), [], "{topic}");
        }
        assert_eq!(difference(true, &[1], "12|3"), [(1, 1)]);
        assert_eq!(difference(true, &[1], "1-"), [(1, 0)]);
        assert_eq!(difference(true, &[1], "1T|"), [(1, 0)]);
        assert_eq!(difference(true, &[], "-1|2"), [(0, 1)]);
    }

    #[test]
    fn on_a_shared_topic_only_the_keys_of_the_table_are_judged() {
        for (table, topic) in [(&[1][..], "1o"), (&[], "1o"), (&[], "?"), (&[1], "?1")] {
            assert_eq!(difference(true, table, topic), [], "{topic}");
        }
        assert_eq!(difference(true, &[1], "1?"), [(1, 1)]);
        assert_eq!(difference(true, &[], "o1"), [(0, 1)]);
    }

    #[test]
    fn keyless_rows_are_counted() {
        assert_eq!(difference(false, &[1, 1], "1T111-"), []);
        assert_eq!(difference(false, &[1, 1], "1|11"), []);
        assert_eq!(difference(false, &[1, 1], "111"), [(2, 3)]);
    }

    #[test]
    fn a_dropped_or_renamed_column_is_no_difference() {
        let fields = [1, 2];
        assert!(same_row(&vec![(1, 10)], &vec![(1, 10), (9, 90)], &fields));
        assert!(same_row(&vec![(1, 10), (2, 90)], &vec![(1, 10), (9, 90)], &fields));
        assert!(!same_row(&vec![(1, 10)], &vec![(1, 10), (2, 20)], &fields));
        assert!(!same_row(&vec![(1, 10), (2, 20)], &vec![(1, 10)], &fields));
    }
}

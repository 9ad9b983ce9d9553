use std::fmt;

use serde::Serialize;
use tailrace_spec::TableName;

const KEYS_SHOWN: usize = 20;

#[derive(Debug, Default, Serialize)]
pub struct Verification {
    pub tables: Vec<TableVerdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct TableVerdict {
    pub table: String,
    /// Unset if the table could not be judged.
    pub topic: Option<String>,
    pub rows: u64,
    /// In the table and not in the topic.
    pub missing: Keys,
    /// In the topic and not in the table.
    pub extra: Keys,
    pub different: Keys,
    /// What could not be judged, and why.
    pub notes: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Keys {
    pub count: u64,
    /// The first few; a keyless table has none to show.
    pub keys: Vec<String>,
}

impl Keys {
    pub(super) fn add(&mut self, count: u64, describe: impl FnOnce() -> Option<String>) {
        self.count += count;
        if self.keys.len() < KEYS_SHOWN {
            self.keys.extend(describe());
        }
    }
}

impl TableVerdict {
    pub(super) fn unjudged(table: &TableName, cause: &str) -> Self {
        Self { table: table.to_string(), notes: vec![cause.into()], ..Self::default() }
    }

    pub(super) fn excuse_missing(&mut self, cause: &str) {
        let count = std::mem::take(&mut self.missing).count;
        self.notes.push(format!("{count} rows are not in the topic and cannot be judged: {cause}"));
    }

    fn differences(&self) -> [(&'static str, &Keys); 3] {
        [("missing", &self.missing), ("extra", &self.extra), ("different", &self.different)]
    }

    pub fn passed(&self) -> bool {
        self.differences().iter().all(|(_, keys)| keys.count == 0)
    }
}

impl Verification {
    pub fn passed(&self) -> bool {
        self.tables.iter().all(TableVerdict::passed)
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for verdict in &self.tables {
            let TableVerdict { table, rows, .. } = verdict;
            match &verdict.topic {
                None => writeln!(f, "{table}: not judged")?,
                Some(topic) if verdict.passed() => writeln!(f, "{table}: {rows} rows, equal to topic {topic}")?,
                Some(topic) => writeln!(f, "{table}: {rows} rows, DIFFERS from topic {topic}")?,
            }
            for (kind, Keys { count, keys }) in verdict.differences().into_iter().filter(|(_, keys)| keys.count > 0) {
                writeln!(f, "  {count} {kind}")?;
                keys.iter().try_for_each(|key| writeln!(f, "    {key}"))?;
            }
            verdict.notes.iter().try_for_each(|note| writeln!(f, "  note: {note}"))?;
        }
        self.note.iter().try_for_each(|note| writeln!(f, "{note}"))
    }
}

//! Compares the publication's tables with the checkpoint's: which are new, which were left out of the stream, and
//! which have rows that changed without a change being streamed.

use std::collections::BTreeMap;

use serde_json::json;
use tailrace_spec::{
    Partitions, SnapshotMode, Table, TableName,
    runtime::{GapAnswer, WorkerConfig},
    table_for,
};

use super::{Gap, Scope};
use crate::{
    catalog::{Details, Member, Survey},
    checkpoint::{Checkpoint, FormerKey, PublicationRecord, Shape, TableRecord},
    position::digest,
    status::some_of,
};

/// The checkpoint's tables as they should be now.
pub struct Review {
    pub publication: PublicationRecord,
    pub tables: BTreeMap<u32, TableRecord>,
    pub added: Vec<u32>,
    /// The tables to be read again, by cause.
    pub rereads: BTreeMap<&'static str, Vec<TableName>>,
    pub dropped: Vec<TableName>,
    /// The tables whose changes may be missing from the stream, by cause.
    breaches: BTreeMap<&'static str, Vec<TableName>>,
}

/// The name under which the spec captures `name`: its own, or that of the partitioned table `top`.
pub fn declared_name<'a>(tables: &[Table], name: &'a TableName, top: &'a TableName) -> Option<&'a TableName> {
    if table_for(tables, name).is_some() {
        return Some(name);
    }
    table_for(tables, top).filter(|entry| !entry.except.iter().any(|except| except.matches(name))).map(|_| top)
}

impl Review {
    pub fn new(config: &WorkerConfig, checkpoint: &Checkpoint, survey: &Survey, details: &Details) -> Self {
        let recorded = &checkpoint.head.publication;
        let now = survey.publication.clone().unwrap_or_default();
        let asked = PublicationRecord {
            oid: now.oid,
            version: now.version,
            owner: now.owner,
            operations: config.operations.clone(),
            by_leaf: config.format.partitions == Partitions::Leaf,
        };
        let unchanged = (recorded.oid, recorded.version) == (now.oid, now.version);
        let explained = PublicationRecord { version: now.version, ..recorded.clone() } != asked;
        let widened = !unchanged && asked.operations.iter().any(|operation| !recorded.operations.contains(operation));
        let regrouped = recorded.by_leaf != asked.by_leaf;
        let mut review = Self {
            // What the spec asks for explains one edit, whether that came before the worker's restart or after it.
            publication: if unchanged { recorded.clone() } else { asked },
            tables: BTreeMap::new(),
            added: Vec::new(),
            rereads: BTreeMap::new(),
            dropped: Vec::new(),
            breaches: BTreeMap::new(),
        };
        for (&oid, member) in &survey.members {
            let Some(declared_as) = declared_name(&config.tables, &member.name, &member.top) else { continue };
            let entry = table_for(&config.tables, declared_as).expect("a declared name has an entry");
            let mut record = record_of(config, entry, member, declared_as);
            let reads = config.snapshot.mode != SnapshotMode::Never;
            match checkpoint.tables().get(&oid).filter(|earlier| earlier.is_live()) {
                None => {
                    review.added.push(oid);
                    reads.then(|| record.request(None, true));
                }
                Some(earlier) => {
                    if !unchanged && !explained {
                        review.breach("the publication was altered by somebody else", earlier);
                    }
                    record.former_keys = former_keys(oid, earlier, &record.shape, checkpoint, details);
                    let reread = review.compare(earlier, &mut record, entry, details);
                    let reread = reread.or(widened.then_some(("more operations are published", None, true)));
                    if let Some((cause, filter, sweep)) = reread.filter(|_| reads && entry.outbox.is_none()) {
                        record.request(filter, sweep);
                        review.rereads.entry(cause).or_default().push(record.name.clone());
                    }
                }
            }
            review.tables.insert(oid, record);
        }
        for (&oid, earlier) in checkpoint.tables() {
            let Some(entry) = table_for(&config.tables, &earlier.declared_as) else { continue };
            let now = review.tables.get(&oid).map(|record| &record.name);
            if !earlier.is_live() {
                if now.is_none() && earlier.dropped_by > Some(checkpoint.head.confirmed) {
                    review.tables.insert(oid, earlier.clone());
                }
            } else if now != Some(&earlier.name) && !regrouped && entry.exact().as_ref() == Some(&earlier.name) {
                review.breach("dropped, renamed, replaced or taken out of the publication", earlier);
            } else if now.is_none() && !regrouped {
                if was_left_out(config, earlier, oid, survey, details) {
                    review.breach("taken out of the publication", earlier);
                } else {
                    review.dropped.push(earlier.name.clone());
                }
                let gone = TableRecord { dropped_by: Some(details.at), backfill: None, ..earlier.clone() };
                review.tables.insert(oid, gone);
            }
        }
        review
    }

    /// Carries what `earlier` knows over to `record`. Returns why to read the table again, which rows, and whether
    /// rows may have vanished.
    fn compare(
        &mut self,
        earlier: &TableRecord,
        record: &mut TableRecord,
        entry: &Table,
        details: &Details,
    ) -> Option<(&'static str, Option<String>, bool)> {
        record.protected.clone_from(&earlier.protected);
        record.backfill.clone_from(&earlier.backfill);
        if !record.shape.keeps_files_of(&earlier.shape) {
            record.forget_pages();
        }
        if record.membership == earlier.membership {
            record.published = earlier.published;
        } else if record.published == earlier.published {
            self.breach("taken out of the publication and put back, or given another filter", earlier);
            return None;
        } else {
            return Some(("its row filter or column list changed", None, true));
        }
        if record.output != earlier.output {
            return Some(("its topic, key, transforms or format changed", None, true));
        }
        unstreamed_change(&earlier.shape, &record.shape, entry, details)
    }

    fn breach(&mut self, cause: &'static str, table: &TableRecord) {
        self.breaches.entry(cause).or_default().push(table.name.clone());
    }

    pub fn gap(&self, checkpoint: &Checkpoint, config: &WorkerConfig) -> Option<Gap> {
        let causes = self.breaches.iter().map(|(cause, tables)| format!("{} ({cause})", some_of(tables)));
        let (causes, head) = (causes.collect::<Vec<_>>().join("; "), &checkpoint.head);
        (!self.breaches.is_empty()).then(|| Gap {
            cause: format!("Changes from about {} ({:.0}) on may be missing for {causes}.", head.confirmed, head.as_of),
            foreign: head.server.address != config.postgres.to_string(),
            scope: Scope::Tables(self.breaches.values().flatten().cloned().collect()),
        })
    }

    /// Where oids mean nothing, as on another cluster, a table is known by its name and is not new. With no `earlier`
    /// tables at all the checkpoint has vanished, and the answer to that gap decides what is read.
    pub fn inherit(&mut self, earlier: &BTreeMap<u32, TableRecord>) {
        let by_name: BTreeMap<_, _> = earlier.values().map(|record| (&record.name, record)).collect();
        for record in self.tables.values_mut() {
            match by_name.get(&record.name) {
                Some(known) if known.output == record.output => {
                    record.backfill.clone_from(&known.backfill);
                    record.forget_pages();
                }
                None if earlier.is_empty() => record.backfill = None,
                _ => {}
            }
        }
    }

    /// An outbox is never read again unasked, since that would send old business events once more.
    pub fn answer(&mut self, config: &WorkerConfig, scope: &Scope, answer: GapAnswer) {
        let breached: Vec<_> = self.breaches.values().flatten().collect();
        for record in self.tables.values_mut().filter(|record| record.is_live()) {
            let affected = !matches!(scope, Scope::Tables(_)) || breached.contains(&&record.name);
            let outbox = table_for(&config.tables, &record.declared_as).is_some_and(|entry| entry.outbox.is_some());
            if affected && answer == GapAnswer::Resnapshot && !outbox {
                record.request(None, true);
            } else if affected {
                // Reading by pages counts on the stream for every row that moves.
                record.forget_pages();
            }
        }
    }
}

fn record_of(config: &WorkerConfig, entry: &Table, member: &Member, declared_as: &TableName) -> TableRecord {
    let format = &config.format;
    // Listed one by one, so that a field that a later release adds does not make every table be read again.
    let masks = entry.mask.iter().map(|(column, mask)| {
        let salt = mask.hash.as_ref().map(|hash| (&hash.secret_key_ref.name, &hash.secret_key_ref.key));
        json!([column, mask.replace, salt, mask.truncate])
    });
    let output = json!([
        tailrace_events::topic_name(&config.topic_prefix, entry, &member.name),
        [json!(entry.key), json!(entry.exclude_columns), json!(entry.rename), masks.collect::<Vec<_>>()],
        [entry.filter, entry.route],
        [json!(format.encoding), json!(format.key_encoding()), json!(format.envelope), json!(format.decimals())],
        [json!(format.times()), json!(format.intervals()), json!(format.binary), json!(format.hstore)],
    ]);
    TableRecord {
        name: member.name.clone(),
        declared_as: declared_as.clone(),
        membership: member.membership,
        published: digest(&json!([entry.columns, entry.r#where]).to_string()),
        output: digest(&output.to_string()),
        shape: member.shape.clone(),
        protected: Vec::new(),
        former_keys: Vec::new(),
        dropped_by: None,
        backfill: None,
    }
}

fn former_keys(
    oid: u32,
    earlier: &TableRecord,
    now: &Shape,
    checkpoint: &Checkpoint,
    details: &Details,
) -> Vec<FormerKey> {
    let ahead = |key: &&FormerKey| checkpoint.head.confirmed < key.until && key.until <= details.at;
    let moved = now.moves_the_key_of(&earlier.shape).then(|| FormerKey {
        columns: earlier.shape.primary_key.clone(),
        replaced_by: details.rekeyed_by.get(&oid).copied(),
        until: details.at,
    });
    earlier.former_keys.iter().filter(ahead).cloned().chain(moved).collect()
}

/// Whether a table that is no member any more is one that the spec still asks for.
fn was_left_out(config: &WorkerConfig, earlier: &TableRecord, oid: u32, survey: &Survey, details: &Details) -> bool {
    details.strays.get(&oid).is_some_and(|stray| match &stray.root {
        Some((root, name)) => {
            !survey.members.contains_key(root) && declared_name(&config.tables, &stray.name, name).is_some()
        }
        None => {
            let detached = config.format.partitions == Partitions::Leaf && earlier.membership.entry == 0;
            !detached && table_for(&config.tables, &stray.name).is_some()
        }
    })
}

fn unstreamed_change(
    then: &Shape,
    now: &Shape,
    entry: &Table,
    details: &Details,
) -> Option<(&'static str, Option<String>, bool)> {
    let rewritten = !now.keeps_files_of(then);
    let same_columns = (now.columns, now.last_column) == (then.columns, then.last_column);
    let filled: Vec<_> = now.new_leaves(then).filter(|leaf| details.filled.contains(leaf)).collect();
    let same_key = (&now.identity, now.identity_names) == (&then.identity, then.identity_names);
    Some(if !same_key && entry.key.is_empty() {
        ("its key changed", None, true)
    } else if rewritten && now.definitions != then.definitions || same_columns && now.types != then.types {
        ("DDL rewrote its rows", None, true)
    } else if rewritten && now.partitioned {
        ("a partition was detached, dropped, truncated or rewritten", None, true)
    } else if now.was_attached_again(then) {
        ("a partition was detached for a while", None, true)
    } else if now.renames_a_label_of(then) {
        ("a value of an enum was renamed", None, true)
    } else if now.last_defaulted > then.last_column && entry.columns.is_empty() {
        ("it got a column with a default", None, false)
    } else if !filled.is_empty() {
        let leaves = filled.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
        ("a partition was attached", Some(format!("tableoid IN ({leaves})")), false)
    } else {
        return None;
    })
}

#[cfg(test)]
mod tests;

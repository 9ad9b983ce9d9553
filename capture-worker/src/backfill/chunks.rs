//! Cuts a keyed table into chunks of a steady size, reads them, and emits what the stream has not overtaken.

use std::sync::Arc;

use foldhash::HashMap;
use tailrace_events::{Op, Value, copy};
use tailrace_postgres::quote;

use super::{
    Hitch, Pool, Target, outbox,
    ranges::{self, SLOTS_PER_PAGE, Span},
    reads::{count_lines, lines},
    window::Window,
};
use crate::{
    catalog::{Layout, WITH_EXTENSIONS},
    checkpoint::{Backfill, Step},
    fault::Fault,
    sequencer::{Emitter, Planned, write_key},
};

/// All the chunks that are out at one time aim at this much.
const BYTES_OUT: u64 = 4 << 20;
/// Keeps a chunk short even where a filter lets nothing through.
const MOST_PAGES: u64 = 4096;

#[derive(Clone)]
pub enum Range {
    Pages(Span),
    /// Up to `limit` rows in the order of the named columns.
    Keys {
        columns: Vec<String>,
        after: Option<Vec<String>>,
        limit: u64,
    },
}

pub struct Order {
    pub id: u64,
    range: Range,
    filter: Option<String>,
    most_bytes: usize,
}

pub struct Chunk {
    pub id: u64,
    pub layout: Layout,
    /// `None` if they would not fit.
    rows: Option<Vec<u8>>,
}

pub struct Chunks {
    pub window: Window,
    pool: Arc<Pool>,
    /// In tuple slots, or in rows.
    width: u64,
    unissued: Vec<Span>,
    /// The last key read; unlike the checkpoint's, it is kept for masked keys too.
    after: Option<Vec<String>>,
    keys_ended: bool,
    out: HashMap<u64, Range>,
    issued: u64,
    wanted_bytes: u64,
    wanted_rows: u64,
}

impl Chunks {
    pub fn new(target: &Target) -> Self {
        let snapshot = &target.pool.config.snapshot;
        Self {
            window: Window::default(),
            pool: target.pool.clone(),
            width: 0,
            unissued: Vec::new(),
            after: None,
            keys_ended: false,
            out: HashMap::default(),
            issued: 0,
            wanted_bytes: BYTES_OUT / u64::from(snapshot.parallelism.max(2)),
            wanted_rows: snapshot.max_rows_per_second.map_or(1 << 20, |rate| u64::from(rate).div_ceil(5)),
        }
    }

    pub fn resume(&mut self, step: &Step) {
        let first_rows = self.wanted_rows.min(2000);
        match step {
            Step::Pages { left, .. } => {
                (self.unissued, self.width) = (left.clone(), first_rows.div_ceil(64) * SLOTS_PER_PAGE)
            }
            Step::Keys { after } => (self.after, self.width) = (after.clone(), first_rows),
            Step::Start | Step::Sweep => {}
        }
    }

    pub fn is_done(&self, step: &Step) -> bool {
        match step {
            Step::Pages { left, .. } => left.is_empty(),
            _ => self.keys_ended,
        }
    }

    /// The next chunk to read, unless `share` are out already.
    pub fn order(&mut self, backfill: &Backfill, table: &Planned, share: usize) -> Option<Order> {
        let range = match backfill.step {
            Step::Pages { .. } if self.out.len() < share => Range::Pages(ranges::take(&mut self.unissued, self.width)?),
            Step::Keys { .. } if self.out.is_empty() && !self.keys_ended => {
                let columns = table.plan.key_columns().iter().map(|&at| table.relation.columns[at].name.clone());
                Range::Keys { columns: columns.collect(), after: self.after.clone(), limit: self.width }
            }
            _ => return None,
        };
        self.issued += 1;
        self.window.issue(self.issued);
        self.out.insert(self.issued, range.clone());
        let most_bytes = if self.width == 1 { usize::MAX } else { 2 * self.wanted_bytes as usize };
        Some(Order { id: self.issued, range, filter: backfill.filter.clone(), most_bytes })
    }

    /// Frees the chunk's place, so that the next can be read while this one is emitted.
    pub fn land(&mut self, chunk: &Chunk) -> Option<Range> {
        let range = self.out.remove(&chunk.id)?;
        let (width, widest) = match range {
            Range::Pages((start, end)) => (end - start, MOST_PAGES * SLOTS_PER_PAGE),
            Range::Keys { limit, .. } => (limit, 1 << 20),
        };
        self.width = match &chunk.rows {
            Some(rows) => ranges::rescale(width, rows.len() as u64, self.wanted_bytes)
                .min(ranges::rescale(width, count_lines(rows), self.wanted_rows))
                .min(widest),
            None => (width / 8).max(1),
        };
        if let (Range::Pages(span), None) = (&range, &chunk.rows) {
            ranges::put_back(&mut self.unissued, *span);
        }
        Some(range)
    }

    pub async fn emit(
        &mut self,
        chunk: Chunk,
        range: Range,
        table: &mut Planned,
        out: &mut Emitter,
    ) -> Result<(), Fault> {
        let Chunk { id, layout, rows: Some(mut rows) } = chunk else {
            self.window.retire(chunk.id);
            return Ok(());
        };
        let overtaken = self.window.changed_behind(&layout.visibility);
        let (lsn, mut values, mut key, mut count) = (out.source_lsn(layout.watermark), Vec::new(), Vec::new(), 0);
        for line in lines(&mut rows) {
            copy::read_row(line, &mut values)?;
            count += 1;
            if !overtaken.is_empty() {
                key.clear();
                write_key(&values, table.plan.key_columns(), &mut key);
                if overtaken.contains(&*key) {
                    continue;
                }
            }
            if !outbox::was_sent(&out.checkpoint, table, &values) {
                out.unstreamed(table, Op::Read(&values), lsn).await?;
            }
        }
        self.window.retire(id);
        if let Some(backfill) = out.checkpoint.backfill_mut(table.relation.oid) {
            backfill.rows += count;
            self.record(range, count, &values, table, &mut backfill.step);
            out.touch();
        }
        self.pool.recycle(rows);
        Ok(())
    }

    /// Moves `step` past a chunk of `count` rows.
    fn record(&mut self, range: Range, count: u64, last_row: &[Value], table: &Planned, step: &mut Step) {
        match (range, step) {
            (Range::Pages(span), Step::Pages { left, .. }) => ranges::remove(left, span),
            (Range::Keys { limit, .. }, _) if count < limit => self.keys_ended = true,
            (_, step) => {
                let text = |&at: &usize| match last_row[at] {
                    Value::Text(text) => String::from_utf8_lossy(text).into_owned(),
                    _ => String::new(),
                };
                self.after = Some(table.plan.key_columns().iter().map(text).collect());
                // A masked key must not reach Kafka by way of the checkpoint.
                let masked = |&at: &usize| table.entry.mask.contains_key(&table.relation.columns[at].name);
                *step =
                    Step::Keys { after: self.after.clone().filter(|_| !table.plan.key_columns().iter().any(masked)) };
            }
        }
    }
}

impl Order {
    pub async fn read(self, target: &Target) -> Result<Chunk, Hitch> {
        let (mut connection, layout) = target.lock().await?;
        let filter = self.filter.as_deref().unwrap_or("true");
        let path = if self.filter.is_some() || matches!(self.range, Range::Keys { .. }) { WITH_EXTENSIONS } else { "" };
        let query = match &self.range {
            Range::Pages(span) => format!(
                "SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off; {}",
                layout.copy_rows(&format!("{} AND ({filter}\n)", ranges::condition(*span)), "")
            ),
            Range::Keys { columns, after, limit } => {
                let list = |items: &[String], quoted: fn(&str) -> String| {
                    items.iter().map(|item| quoted(item)).collect::<Vec<_>>().join(", ")
                };
                let key = list(columns, quote::identifier);
                let beyond = after
                    .as_ref()
                    .map_or("true".into(), |after| format!("({key}) > ({})", list(after, quote::literal)));
                layout.copy_rows(&format!("{beyond} AND ({filter}\n)"), &format!("ORDER BY {key} LIMIT {limit}"))
            }
        };
        connection.send_query(&format!("{path} {query}")).await?;
        let mut rows = target.pool.buffer();
        let whole = connection.copy_out(&mut Vec::new(), &mut rows, self.most_bytes).await?;
        if whole {
            target.pool.give_back(connection);
            target.pool.pay_for(count_lines(&rows)).await;
        } else {
            drop(connection);
        }
        Ok(Chunk { id: self.id, layout, rows: whole.then_some(rows) })
    }
}

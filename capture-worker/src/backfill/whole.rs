//! Emits a keyless table from one snapshot, and then the changes that the snapshot did not see.

use tailrace_events::{Op, copy};
use tailrace_postgres::Visibility;
use tailrace_spec::Delivery;

use super::{Part, hold::Hold, lines, replan};
use crate::{
    fault::Fault,
    sequencer::{Emitter, Planned},
};

pub struct Whole {
    /// An outbox has none: its inserts are events, which no later read could make up for.
    pub hold: Option<Hold>,
    /// More rows are to come.
    pub reading: bool,
    snapshot: Option<Visibility>,
    lsn: u64,
}

impl Whole {
    pub fn new(table: &Planned) -> Self {
        Self { hold: table.entry.outbox.is_none().then(Hold::new), reading: true, snapshot: None, lsn: 0 }
    }

    pub fn holds_too_much(&self) -> bool {
        self.reading && self.hold.as_ref().is_some_and(Hold::is_full)
    }

    pub async fn emit(&mut self, part: Part, table: &mut Planned, out: &mut Emitter) -> Result<(), Fault> {
        let oid = table.relation.oid;
        let (mut count, was_pristine) = (0, out.checkpoint.backfill(oid).is_some_and(|backfill| backfill.pristine));
        match part {
            Part::Layout(layout) => {
                replan(table, &layout.relation, out).await?;
                if !was_pristine {
                    out.unstreamed(table, Op::Truncate, out.source_lsn(out.passed)).await?;
                }
                (self.lsn, self.snapshot) = (out.source_lsn(layout.watermark), Some(layout.visibility));
            }
            Part::Rows(mut rows) => {
                let mut values = Vec::new();
                // The stream's own have risen since the last part, and must not be set back.
                self.lsn = self.lsn.max(out.checkpoint.head.source_lsn);
                for line in lines(&mut rows) {
                    copy::read_row(line, &mut values)?;
                    out.unstreamed(table, Op::Read(&values), self.lsn).await?;
                    count += 1;
                }
            }
        }
        if let Some(backfill) = out.checkpoint.backfill_mut(oid) {
            (backfill.rows, backfill.pristine) = (backfill.rows + count, false);
        }
        // Without transactions, rows that went out before this is recorded would never be truncated.
        if was_pristine && out.config.kafka.delivery == Delivery::AtLeastOnce {
            out.commit()?;
        }
        Ok(())
    }

    pub async fn finish(&mut self, table: &mut Planned, out: &mut Emitter) -> Result<(), Fault> {
        match (self.hold.take(), &self.snapshot) {
            (Some(hold), Some(snapshot)) => hold.release(snapshot, table, out).await,
            _ => Ok(()),
        }
    }
}

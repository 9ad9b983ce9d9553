//! A keyless table's changes, held back while it is read. They need not survive a crash: the read starts again then,
//! after a truncate.

use std::io::{BufReader, BufWriter, Read, Seek, Write};

use tailrace_events::{
    Change,
    pgoutput::{self, Relation, Transaction},
};
use tailrace_postgres::Visibility;
use tailrace_spec::runtime::Lsn;
use tempfile::SpooledTempFile;

use crate::{
    fault::Fault,
    sequencer::{Emitter, Planned, RowChange},
};

const BYTES_IN_MEMORY: usize = 1 << 20;
/// Beyond this the stream waits for the read, and the slot keeps the changes.
const MOST_BYTES: u64 = 1 << 30;
const CHANGES_PER_COMMIT: u64 = 100_000;

pub struct Hold {
    file: BufWriter<SpooledTempFile>,
    /// Each shape that the table has had meanwhile.
    relations: Vec<Relation>,
    changes: u64,
    bytes: u64,
}

impl Hold {
    pub fn new() -> Self {
        Self {
            file: BufWriter::new(SpooledTempFile::new(BYTES_IN_MEMORY)),
            relations: Vec::new(),
            changes: 0,
            bytes: 0,
        }
    }

    pub fn is_full(&self) -> bool {
        self.bytes > MOST_BYTES
    }

    pub fn push(
        &mut self,
        relation: &Relation,
        transaction: Transaction,
        lsn: Lsn,
        message: &[u8],
    ) -> Result<(), Fault> {
        if self.relations.last() != Some(relation) {
            self.relations.push(relation.clone());
        }
        let Transaction { commit_lsn, xid, time_us } = transaction;
        let shape = self.relations.len() as u64 - 1;
        let fields = [commit_lsn.0, xid.into(), time_us as u64, lsn.0, shape, message.len() as u64];
        self.file.write_all(fields.map(u64::to_le_bytes).as_flattened())?;
        self.file.write_all(message)?;
        self.changes += 1;
        self.bytes += message.len() as u64;
        Ok(())
    }

    /// Emits the changes that the read's snapshot did not see.
    pub async fn release(self, snapshot: &Visibility, table: &mut Planned, out: &mut Emitter) -> Result<(), Fault> {
        let mut file = self.file.into_inner().map_err(|error| error.into_error())?;
        file.rewind()?;
        let (mut file, mut fields, mut message) = (BufReader::new(file), [[0; 8]; 6], Vec::new());
        for count in 1..=self.changes {
            file.read_exact(fields.as_flattened_mut())?;
            let [commit_lsn, xid, time_us, lsn, shape, length] = fields.map(u64::from_le_bytes);
            message.resize(length as usize, 0);
            file.read_exact(&mut message)?;
            if snapshot.sees(xid as u32) {
                continue;
            }
            super::replan(table, &self.relations[shape as usize], out).await?;
            let (mut old, mut new) = (Vec::new(), Vec::new());
            let mut row = match RowChange::read(&pgoutput::parse(&message)?, &mut old, &mut new)? {
                Some(row) => row,
                None => RowChange::truncate(table.relation.oid, &mut old, &mut new),
            };
            row.complete(&table.relation)?;
            let transaction = Transaction { commit_lsn: Lsn(commit_lsn), xid: xid as u32, time_us: time_us as i64 };
            let change = Change {
                op: row.op(),
                lsn: out.source_lsn(Lsn(lsn)),
                previous_commit: None,
                // Its transaction's END record is out already.
                transaction: Some(transaction).filter(|_| !out.config.format.transaction_metadata),
                now_us: out.now_us,
                reselected: &[],
            };
            out.change(table, &change, out.checkpoint.head.position.between(out.passed)).await?;
            if count % CHANGES_PER_COMMIT == 0 {
                out.commit()?;
            }
        }
        Ok(())
    }
}

use tailrace_events::{
    Op, ParseError, Value,
    pgoutput::{Message, Relation},
};
use tailrace_spec::Operation;

use crate::fault::Fault;

/// A change's values, in buffers that the next change reuses.
pub struct RowChange<'a, 'b> {
    pub oid: u32,
    pub operation: Operation,
    /// Empty unless PostgreSQL sent it, as `new` is.
    pub old: &'b mut Vec<Value<'a>>,
    pub new: &'b mut Vec<Value<'a>>,
}

impl<'a, 'b> RowChange<'a, 'b> {
    /// `None` for any message but an insert, update or delete.
    #[inline]
    pub fn read(
        message: &Message<'a>,
        old: &'b mut Vec<Value<'a>>,
        new: &'b mut Vec<Value<'a>>,
    ) -> Result<Option<Self>, ParseError> {
        let (oid, operation, old_tuple, new_tuple) = match *message {
            Message::Insert { relation, new } => (relation, Operation::Insert, None, Some(new)),
            Message::Update { relation, old, new } => (relation, Operation::Update, old, Some(new)),
            Message::Delete { relation, old } => (relation, Operation::Delete, Some(old), None),
            _ => return Ok(None),
        };
        let row = Self { operation, ..Self::truncate(oid, old, new) };
        old_tuple.map(|tuple| tuple.read(row.old)).transpose()?;
        new_tuple.map(|tuple| tuple.read(row.new)).transpose()?;
        Ok(Some(row))
    }

    pub fn truncate(oid: u32, old: &'b mut Vec<Value<'a>>, new: &'b mut Vec<Value<'a>>) -> Self {
        old.clear();
        new.clear();
        Self { oid, operation: Operation::Truncate, old, new }
    }

    /// Takes unchanged values from the old row where that has them, which is in the replica identity.
    #[inline]
    pub fn complete(&mut self, relation: &Relation) -> Result<(), Fault> {
        if [&self.old, &self.new].iter().any(|row| !row.is_empty() && row.len() != relation.columns.len()) {
            return Err(Fault::source("a row does not have its table's columns"));
        }
        for ((new, old), column) in self.new.iter_mut().zip(self.old.iter()).zip(&relation.columns) {
            if *new == Value::Unchanged && column.in_identity && *old != Value::Null {
                *new = *old;
            }
        }
        Ok(())
    }

    #[inline]
    pub fn op(&self) -> Op<'_> {
        match self.operation {
            Operation::Insert => Op::Insert(self.new),
            Operation::Update => Op::Update { old: (!self.old.is_empty()).then_some(self.old), new: self.new },
            Operation::Delete => Op::Delete(self.old),
            Operation::Truncate => Op::Truncate,
        }
    }
}

/// Appends the values of `columns` as bytes that are equal just when the values are. Text holds no NUL.
pub fn write_key(row: &[Value], columns: &[usize], key: &mut Vec<u8>) {
    for &column in columns {
        match row.get(column) {
            Some(Value::Text(text)) => key.extend_from_slice(text),
            _ => key.push(0xFF),
        }
        key.push(0);
    }
}

//! PostgreSQL leaves an unchanged TOAST value out of an update, so it is read from the table, by key. One query
//! serves the later updates of the same table in the batch too.

use std::sync::Arc;

use foldhash::HashMap;
use tailrace_events::{
    Value, copy,
    pgoutput::{self, Message, Relation},
};
use tailrace_postgres::{
    SqlState, quote,
    replication::{Item, Items},
};

use super::{Planned, RowChange, write_key};
use crate::{
    backfill::Pool,
    catalog::{Layout, WITH_EXTENSIONS},
    fault::Fault,
};

const MOST_KEYS: usize = 1000;
const MOST_BYTES: usize = 4 << 20;

/// Columns and their values.
type Found = Vec<(usize, Option<Vec<u8>>)>;

pub struct Reselect {
    pool: Arc<Pool>,
    /// By oid.
    answers: HashMap<u32, Answer>,
    /// How many keys fitted in memory lately.
    keys_per_query: usize,
}

#[derive(Default)]
struct Answer {
    /// The address, within the batch, of the last change that it is new enough for.
    through: usize,
    rows: HashMap<Vec<u8>, Found>,
    bytes: usize,
}

#[derive(Default)]
struct Question {
    through: usize,
    /// Each as an SQL row.
    keys: Vec<String>,
    columns: Vec<usize>,
    xids: Vec<u32>,
}

impl Reselect {
    pub fn new(pool: Arc<Pool>) -> Self {
        Self { pool, answers: HashMap::default(), keys_per_query: 16 }
    }

    pub fn forget(&mut self) {
        self.answers.clear();
    }

    /// The values for `row`'s unchanged columns: none if the row is gone, and `None` if they cannot be read yet.
    pub async fn values(
        &mut self,
        table: &Planned,
        row: &[Value<'_>],
        xid: u32,
        payload: &[u8],
        following: &Items<'_>,
    ) -> Result<Option<Found>, Fault> {
        let columns = &table.relation.columns;
        let identity: Vec<_> = (0..columns.len()).filter(|&at| columns[at].in_identity).collect();
        // Under FULL, only a partition with less than that leaves a value out.
        let identity = if table.relation.identity == b'f' { table.plan.key_columns() } else { &identity };
        let oid = table.relation.oid;
        while self.answers.get(&oid).is_none_or(|answer| answer.through < payload.as_ptr().addr()) {
            let mut question = Question::default();
            if !question.add(table, identity, row, xid, payload) {
                return Ok(Some(Vec::new()));
            }
            question.read_ahead(table, identity, xid, following.clone(), self.keys_per_query)?;
            self.answers.remove(&oid);
            if self.answers.values().map(|answer| answer.bytes).sum::<usize>() > MOST_BYTES {
                self.forget();
            }
            match self.ask(&table.relation, identity, question).await {
                Ok(true) => {}
                Ok(false) => return Ok(None),
                Err(error) if error.is(&SqlState::LOCK_NOT_AVAILABLE) => return Ok(None),
                Err(error) => return Err(error.into()),
            }
        }
        let mut key = Vec::new();
        write_key(row, identity, &mut key);
        let found = self.answers[&oid].rows.get(&key).into_iter().flatten();
        Ok(Some(found.filter(|(column, _)| row[*column] == Value::Unchanged).cloned().collect()))
    }

    /// Returns false if a commit is not visible yet, as while a synchronous standby lags.
    async fn ask(
        &mut self,
        relation: &Relation,
        identity: &[usize],
        question: Question,
    ) -> Result<bool, tailrace_postgres::Error> {
        let mut answer = Answer { through: question.through, ..Answer::default() };
        let mut connection = self.pool.take().await?;
        let layout = Layout::lock(&mut connection, &self.pool.config.publication, relation.oid).await?;
        let place = |column: usize| current_place(relation, &layout.as_ref()?.relation, column);
        let key_places = identity.iter().map(|&column| place(column)).collect::<Option<Vec<_>>>();
        let (columns, places): (Vec<_>, Vec<_>) =
            question.columns.iter().filter_map(|&at| Some((at, place(at)?))).unzip();
        let (Some(layout), Some(key_places)) = (&layout, key_places) else {
            self.answers.insert(relation.oid, answer);
            return Ok(true);
        };
        if !question.xids.iter().all(|&xid| layout.visibility.sees(xid)) {
            connection.query("ROLLBACK").await?;
            self.pool.give_back(connection);
            return Ok(false);
        }
        let condition = format!("({}) IN ({})", layout.names(key_places.clone()), question.keys.join(", "));
        let query = layout.copy(key_places.into_iter().chain(places), &condition);
        connection.send_query(&format!("{WITH_EXTENSIONS} {query}")).await?;
        let (mut lines, limit) = (Vec::new(), if question.keys.len() == 1 { usize::MAX } else { MOST_BYTES });
        if !connection.copy_out(&mut Vec::new(), &mut lines, limit).await? {
            self.keys_per_query = (question.keys.len() / 4).max(1);
            return Ok(true);
        }
        self.pool.give_back(connection);
        answer.bytes = lines.len();
        let fitting = question.keys.len() * MOST_BYTES / 2 / lines.len().max(1);
        self.keys_per_query = fitting.clamp(1, (4 * self.keys_per_query).min(MOST_KEYS));
        let (key_columns, mut values) = (Vec::from_iter(0..identity.len()), Vec::new());
        for line in crate::backfill::lines(&mut lines) {
            let unreadable = |error: tailrace_events::ParseError| {
                tailrace_postgres::Error::new(tailrace_postgres::ErrorKind::Protocol, error.to_string())
            };
            copy::read_row(line, &mut values).map_err(unreadable)?;
            let mut key = Vec::new();
            write_key(&values, &key_columns, &mut key);
            let owned = |value: &Value| if let Value::Text(text) = value { Some(text.to_vec()) } else { None };
            answer
                .rows
                .insert(key, columns.iter().copied().zip(values.iter().skip(identity.len()).map(owned)).collect());
        }
        self.answers.insert(relation.oid, answer);
        Ok(true)
    }
}

impl Question {
    /// Returns false if `row` lacks nothing that is needed, or has no key to find it by.
    fn add(&mut self, table: &Planned, identity: &[usize], row: &[Value], xid: u32, payload: &[u8]) -> bool {
        let missing = (0..row.len()).filter(|&at| row[at] == Value::Unchanged && table.plan.needs(at));
        let literal = |&column: &usize| match row[column] {
            Value::Text(text) => Some(quote::literal(&String::from_utf8_lossy(text))),
            _ => None,
        };
        let key = identity.iter().map(literal).collect::<Option<Vec<_>>>().filter(|key| !key.is_empty());
        let (Some(key), Some(_)) = (key, missing.clone().next()) else { return false };
        self.keys.push(format!("({})", key.join(", ")));
        self.columns.extend(missing);
        self.columns.sort_unstable();
        self.columns.dedup();
        self.xids.push(xid);
        self.through = payload.as_ptr().addr();
        true
    }

    fn read_ahead(
        &mut self,
        table: &Planned,
        identity: &[usize],
        mut xid: u32,
        following: Items,
        most_keys: usize,
    ) -> Result<(), Fault> {
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for item in following {
            let Item::Data { payload, .. } = item? else { continue };
            match pgoutput::parse(payload)? {
                _ if self.keys.len() >= most_keys => break,
                Message::Relation(_) => break,
                Message::Begin(transaction) => xid = transaction.xid,
                message => {
                    let row = RowChange::read(&message, &mut old, &mut new)?;
                    if let Some(mut row) = row.filter(|row| row.oid == table.relation.oid) {
                        row.complete(&table.relation)?;
                        self.add(table, identity, row.new, xid, payload);
                    }
                }
            }
        }
        Ok(())
    }
}

/// Where a column of the table as it was streamed stands in the table as it is now.
fn current_place(then: &Relation, now: &Relation, column: usize) -> Option<usize> {
    let streamed = &then.columns[column];
    let renamed = || {
        let same_place = now.columns.get(column).filter(|_| then.columns.len() == now.columns.len())?;
        then.column_index(&same_place.name).is_none().then_some(column)
    };
    now.column_index(&streamed.name).or_else(renamed).filter(|&at| now.columns[at].type_oid == streamed.type_oid)
}

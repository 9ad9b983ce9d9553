//! Carries out backfill, drain and resume requests, each once.

use tailrace_postgres::ErrorKind;
use tailrace_spec::{
    TablePattern, row_filter,
    runtime::{Action, Directives, GapAnswer, Request},
    table_for,
};

use super::Sequencer;
use crate::{
    catalog::{self, WITH_EXTENSIONS},
    checkpoint::{Head, TableRecord},
    fault::Fault,
    reason::Notice,
    status::some_of,
};

fn open<'a>(head: &Head, directives: &'a Directives) -> Vec<&'a Request> {
    directives.requests.iter().filter(|request| !head.has_done(&request.id)).collect()
}

/// The latest resume that is open, with its answer to a gap.
pub fn resume(head: &Head, directives: &Directives) -> Option<Option<GapAnswer>> {
    open(head, directives).iter().rev().find_map(|request| match request.action {
        Action::Resume { gap } => Some(gap),
        _ => None,
    })
}

/// Uses up every resume, and with it the drains that it overtook.
pub fn finish_resumes(head: &mut Head, directives: &Directives) {
    let open = open(head, directives);
    let last = open.iter().rposition(|request| matches!(request.action, Action::Resume { .. }));
    for request in &open[..last.map_or(0, |last| last + 1)] {
        if !matches!(request.action, Action::Backfill { .. }) {
            head.finish_request(&request.id, None);
        }
    }
}

impl Sequencer {
    pub(super) async fn take_requests(&mut self) -> Result<(), Fault> {
        let directives = self.directives.borrow_and_update().clone();
        let before = self.out.checkpoint.head.requests.clone();
        finish_resumes(&mut self.out.checkpoint.head, &directives);
        let mut drain = None;
        for request in open(&self.out.checkpoint.head, &directives) {
            if let Action::Backfill { tables, filter } = &request.action {
                let refused = self.backfill(tables, filter.as_deref()).await?.err();
                refused.iter().for_each(|cause| self.shared.status.notice(Notice::BackfillRefused, cause.clone()));
                self.out.checkpoint.head.finish_request(&request.id, refused);
            } else {
                drain = match self.drain.take().filter(|(id, _)| *id == request.id) {
                    None => Some((request.id.clone(), catalog::watermark(&self.out.sql).await?)),
                    under_way => under_way,
                };
            }
        }
        self.drain = drain;
        if self.out.checkpoint.head.requests != before {
            self.out.touch();
        }
        Ok(())
    }

    /// The inner error says why the request is refused.
    async fn backfill(&mut self, names: &[String], filter: Option<&str>) -> Result<Result<(), String>, Fault> {
        let chosen = match self.choose(names, filter) {
            Ok(chosen) => chosen,
            Err(cause) => return Ok(Err(cause)),
        };
        for (_, record) in &chosen {
            let Some(filter) = filter else { break };
            let (table, mut connection) = (record.name.quoted(), self.pool.take().await?);
            let trial = format!(
                "BEGIN READ ONLY; SET LOCAL lock_timeout = '200ms'; {WITH_EXTENSIONS}
                SELECT FROM {table} WHERE ({filter}\n) LIMIT 0; COMMIT"
            );
            match connection.query(&trial).await {
                Ok(_) => self.pool.give_back(connection),
                Err(error) if error.is(&tailrace_postgres::SqlState::LOCK_NOT_AVAILABLE) => {}
                Err(error) if matches!(error.kind(), ErrorKind::Statement | ErrorKind::Permission) => {
                    return Ok(Err(format!("The condition does not fit table {}: {error}.", record.name)));
                }
                Err(error) => return Err(error.into()),
            }
        }
        for (oid, _) in &chosen {
            match (self.out.checkpoint.table_mut(*oid), filter) {
                (Some(record), Some(condition)) => record.request_where(condition),
                (Some(record), None) => record.request(None, true),
                (None, _) => {}
            }
        }
        self.backfills.sync(&self.out.checkpoint);
        let tables = some_of(chosen.iter().map(|(_, record)| &record.name));
        self.shared.status.notice(Notice::BackfillStarted, format!("Reading {tables} again, as requested."));
        Ok(Ok(()))
    }

    fn choose(&self, names: &[String], filter: Option<&str>) -> Result<Vec<(u32, TableRecord)>, String> {
        filter.map(row_filter::check).transpose().map_err(|error| format!("The condition is refused: {error}."))?;
        let mut chosen = Vec::new();
        let patterns = TablePatterns::parse(names)?;
        for (oid, record) in patterns.select(self.out.checkpoint.tables())? {
            let Some(entry) = table_for(&self.shared.config.tables, &record.declared_as) else { continue };
            if entry.outbox.is_some() && !patterns.names_exactly(record) {
                continue;
            }
            if filter.is_some() && record.shape.identity.is_empty() && entry.key.is_empty() {
                return Err(format!("Table {} has no key, so it can only be read whole.", record.name));
            }
            chosen.push((oid, record.clone()));
        }
        if chosen.is_empty() { Err("There is no table to read; an outbox must be named.".into()) } else { Ok(chosen) }
    }
}

/// The tables that a user named in a command; none means all.
pub struct TablePatterns(Vec<TablePattern>);

impl TablePatterns {
    pub fn parse(names: &[String]) -> Result<Self, String> {
        names.iter().map(|name| name.parse().map_err(|error| format!("{error}."))).collect::<Result<_, _>>().map(Self)
    }

    pub fn select<'a>(
        &self,
        tables: &'a std::collections::BTreeMap<u32, TableRecord>,
    ) -> Result<Vec<(u32, &'a TableRecord)>, String> {
        let matches = |pattern: &TablePattern, record: &TableRecord| {
            record.is_live() && (pattern.matches(&record.name) || pattern.matches(&record.declared_as))
        };
        if let Some(idle) = self.0.iter().find(|pattern| !tables.values().any(|record| matches(pattern, record))) {
            return Err(format!("No captured table matches {idle}."));
        }
        let wanted = |record| self.0.is_empty() || self.0.iter().any(|pattern| matches(pattern, record));
        Ok(tables.iter().filter(|(_, record)| record.is_live() && wanted(record)).map(|(oid, r)| (*oid, r)).collect())
    }

    fn names_exactly(&self, record: &TableRecord) -> bool {
        self.0.iter().any(|pattern| pattern.is_exact() && pattern.matches(&record.declared_as))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures;

    #[test]
    fn a_resume_answers_once_and_overtakes_only_earlier_drains() {
        let resume_with = Action::Resume { gap: Some(GapAnswer::Accept) };
        let actions = [Action::Drain, Action::Backfill { tables: vec![], filter: None }, resume_with, Action::Drain];
        let requests = actions.into_iter().enumerate().map(|(id, action)| Request { id: id.to_string(), action });
        let directives = Directives { requests: requests.collect(), checkpoint_expected: false };
        let mut head = fixtures::checkpoint().head;
        assert_eq!(resume(&head, &directives), Some(Some(GapAnswer::Accept)));
        finish_resumes(&mut head, &directives);
        assert_eq!(resume(&head, &directives), None);
        assert_eq!(Vec::from_iter(open(&head, &directives).iter().map(|request| &*request.id)), ["1", "3"]);
    }
}

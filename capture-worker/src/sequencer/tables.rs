//! Keeps the checkpoint's tables in step with the publication.

use tailrace_events::pgoutput::Relation;
use tailrace_spec::{runtime::Reason, table_for};

use super::{Planned, Sequencer};
use crate::{
    catalog::{self, Details, Layout},
    checkpoint::{Step, TableRecord},
    continuity::Review,
    fault::Fault,
    kafka::Purpose,
    reason::Notice,
    status::some_of,
};

impl Sequencer {
    /// Plans a table as the stream describes it.
    pub(super) async fn follow_relation(&mut self, relation: Relation) -> Result<(), Fault> {
        let (oid, mut table) = (relation.oid, self.out.plan(relation).await?);
        if let Some(table) = &mut table {
            // A new outbox is recorded before its first event, so that its read knows of every one.
            let is_known = |(known, record): (&u32, &TableRecord)| *known == oid || record.shape.file_of(oid).is_some();
            if table.entry.outbox.is_some() && !self.out.checkpoint.tables().iter().any(is_known) {
                self.review_tables().await?;
            }
            if table.relation.identity == b'f' && table.entry.key.is_empty() {
                self.follow_key(table).await?;
            }
        }
        self.plans.insert(oid, table);
        Ok(())
    }

    /// The catalog's key may be newer than the changes that follow.
    async fn follow_key(&mut self, table: &mut Planned) -> Result<(), Fault> {
        let oid = table.relation.oid;
        if let Some(record) = self.out.checkpoint.tables().get(&oid).filter(|record| record.is_live())
            && record.shape.primary_key != catalog::primary_key(&self.out.sql, oid).await?
        {
            self.review_tables().await?;
        }
        self.out.plan_former_keys(table).await
    }

    pub(super) async fn review_tables(&mut self) -> Result<(), Fault> {
        let (config, checkpoint) = (&self.shared.config, &self.out.checkpoint);
        let survey = self.surveyor.survey(&self.out.sql).await?;
        let review =
            Review::new(config, checkpoint, &survey, &Details::read(&self.out.sql, checkpoint, &survey).await?);
        let replaced = survey.publication.as_ref().is_none_or(|now| now.oid != checkpoint.head.publication.oid);
        if replaced || review.gap(checkpoint, config).is_some() {
            // The next session's opening is the one place that judges and answers gaps.
            self.commit()?;
            return Err(Fault::source("the publication changed under the stream"));
        }
        self.backfills.follow(&survey);
        self.admit(review, false).await
    }

    /// Records the reviewed tables. New ones are planned at once, so that a table that cannot be published is refused
    /// before any of it is, and so that one request creates all their topics.
    pub async fn admit(&mut self, review: Review, first: bool) -> Result<(), Fault> {
        let (config, status) = (self.shared.config.clone(), self.shared.status.clone());
        let live = review.tables.values().filter(|record| record.is_live());
        let entries = live.filter_map(|record| Some((table_for(&config.tables, &record.declared_as)?, &record.name)));
        tailrace_events::check_topics(&config.topic_prefix, entries)
            .map_err(|m| Fault::halt(Reason::TableRefused, m))?;
        if review.tables != *self.out.checkpoint.tables() || review.publication != self.out.checkpoint.head.publication
        {
            self.out.touch();
        }
        self.out.checkpoint.head.publication = review.publication;
        self.out.checkpoint.set_tables(review.tables);

        let mut topics = Vec::new();
        for &oid in &review.added {
            let mut connection = self.pool.take().await?;
            let layout = Layout::peek(&mut connection, &config.publication, oid).await?;
            self.pool.give_back(connection);
            let Some(layout) = layout else { continue };
            let table = self.out.plan(layout.relation).await?;
            topics.extend(table.and_then(|t| Some((oid, t.plan.topic()?.to_owned(), Purpose::of(t.plan.compacted())))));
        }
        if let Some(writer) = self.out.sink.kafka() {
            writer.ensure(&Vec::from_iter(topics.iter().map(|(_, name, purpose)| (&**name, *purpose))))?;
        }
        for (oid, topic, _) in &topics {
            let empty = self.out.sink.kafka().map_or(Ok(true), |writer| writer.is_unused(topic))?;
            if let Some(backfill) = self.out.checkpoint.backfill_mut(*oid).filter(|b| b.step == Step::Start) {
                (backfill.sweep, backfill.pristine) = (backfill.sweep && !empty, empty);
            }
        }
        self.backfills.sync(&self.out.checkpoint);

        let name = |oid: &u32| &self.out.checkpoint.tables()[oid].name;
        if !first && !review.added.is_empty() {
            status.notice(Notice::TableAdded, format!("Now capturing {}.", some_of(review.added.iter().map(name))));
        }
        for (cause, tables) in &review.rereads {
            status.notice(Notice::BackfillStarted, format!("Reading {} again: {cause}.", some_of(tables)));
        }
        if !review.dropped.is_empty() {
            let message = format!("No longer capturing {}; the topics stay as they are.", some_of(&review.dropped));
            status.notice(Notice::TableRemoved, message);
        }
        Ok(())
    }
}

use tailrace_events::{Keys, pgoutput};
use tailrace_spec::{Partitions, TableName};

use super::{Captured, Preflight, Survey};
use crate::{
    Problem, Reason,
    catalog::{Published, Relation},
};

/// Finds what would halt the worker, by asking its own code about the tables as the stream will describe them.
pub(super) fn check(
    pipeline: &Preflight,
    survey: &Survey,
    foreign: Option<&Published>,
    tables: &[&Captured],
) -> Vec<Problem> {
    let (mut problems, mut streams) = (Vec::new(), Vec::new());
    for captured in tables {
        let streamed = match survey.partitions {
            Partitions::Root => vec![&captured.table],
            Partitions::Leaf => captured.table.leaves().collect(),
        };
        let refusal = streamed.iter().find_map(|relation| {
            let described = describe(survey, foreign, captured, relation);
            let (prefix, format) = (pipeline.topic_prefix, &pipeline.spec.format);
            tailrace_events::check_table(prefix, format, captured.entry, &described, &keys(relation)).err()
        });
        problems.extend(refusal.map(|message| Problem::new(Reason::TableRefused, message)));
        streams.extend(streamed.iter().map(|relation| (captured.entry, relation.table_name())));
    }
    let streams = streams.iter().map(|(entry, name): &(_, TableName)| (*entry, name));
    let collision = tailrace_events::check_topics(pipeline.topic_prefix, streams).err();
    problems.extend(collision.map(|message| Problem::new(Reason::TopicCollision, message)));
    problems
}

fn describe(
    survey: &Survey,
    foreign: Option<&Published>,
    captured: &Captured,
    relation: &Relation,
) -> pgoutput::Relation {
    let (shape, rules) = match foreign {
        Some(published) => (published.shape_of(relation).cloned().unwrap_or_default(), survey.rules_of(published)),
        None => (captured.declared_shape(), survey.declared_rules()),
    };
    let identity = captured.identity_of(relation);
    let key = relation.identity_key(identity).unwrap_or_default();
    let published = captured.table.columns.iter().filter(|column| rules.publishes(column, &shape));
    let columns = published.map(|column| pgoutput::Column {
        name: column.name.clone(),
        type_oid: column.type_oid,
        type_modifier: column.type_modifier,
        in_identity: identity == 'f' || key.contains(&column.name),
    });
    pgoutput::Relation {
        oid: relation.oid,
        name: relation.table_name(),
        identity: identity as u8,
        columns: columns.collect(),
    }
}

fn keys(relation: &Relation) -> Keys {
    let primary = relation.primary_key();
    let unique = relation.keys.iter().filter(|key| key.immediate && !key.primary);
    Keys {
        primary: primary.map(|key| key.columns.clone()).unwrap_or_default(),
        primary_deferrable: primary.is_some_and(|key| !key.immediate),
        unique: unique.map(|key| key.columns.clone()).collect(),
    }
}

//! Everything about a table's records that can be decided before its rows arrive.

mod digest;
mod expression;
mod expression_reads;
mod field;
mod key;
mod key_choice;
mod layout;
mod mask;
mod outbox;
mod read_back;
mod topic;

use std::collections::BTreeMap;

pub use digest::RowDigest;
pub use expression::check_expression;
pub(crate) use expression::{Expression, Subject};
pub(crate) use field::{Field, Row};
pub(crate) use key::KeyPlan;
pub use key_choice::{Keys, choose_key};
pub(crate) use layout::{FlatLayout, Layout};
pub(crate) use outbox::OutboxPlan;
pub use read_back::ReadBack;
use tailrace_spec::{Encoding, Format, SubjectNameStrategy, Table, TableName, runtime::Secret};
pub(crate) use topic::is_valid_topic;
pub use topic::{check_topics, topic_name};

use crate::{
    PgType,
    encode::SourceBlock,
    pgoutput::Relation,
    wire::{AvroSchemas, Codec},
};

/// What all of a pipeline's tables share.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub format: Format,
    pub topic_prefix: String,
    pub database: String,
    pub heartbeat_topic: Option<String>,
    /// The keys of hash masks, by `<Secret's name>/<key>`.
    pub salts: BTreeMap<String, Secret>,
}

impl Settings {
    pub(crate) fn subject_name_strategy(&self) -> SubjectNameStrategy {
        self.format.schema_registry.as_ref().map(|registry| registry.subject_name_strategy).unwrap_or_default()
    }
}

/// What the catalog adds to a [`Relation`].
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// One for each of the relation's columns.
    pub columns: Vec<ColumnFacts>,
    /// Unset if the table has been dropped.
    pub keys: Option<Keys>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnFacts {
    pub pg_type: PgType,
    pub not_null: bool,
    /// As `pg_get_expr` gives it.
    pub default: Option<String>,
}

impl Catalog {
    /// Knows the columns only by their types' OIDs.
    pub fn bare(relation: &Relation, keys: Option<Keys>) -> Self {
        let columns = relation.columns.iter().map(|column| ColumnFacts {
            pg_type: PgType::Plain { oid: column.type_oid, modifier: column.type_modifier },
            not_null: false,
            default: None,
        });
        Self { columns: columns.collect(), keys }
    }
}

/// The inputs of a plan.
#[derive(Clone, Copy)]
struct Inputs<'a> {
    settings: &'a Settings,
    table: &'a Table,
    relation: &'a Relation,
    catalog: &'a Catalog,
}

impl Inputs<'_> {
    /// `prefix.schema.table.suffix`, whatever the topic is.
    fn schema_name(&self, suffix: &str) -> String {
        format!("{}.{suffix}", topic::default_topic(&self.settings.topic_prefix, &self.relation.name))
    }

    fn column(&self, name: &str, setting: &str) -> Result<usize, String> {
        self.relation.column_index(name).ok_or_else(|| {
            format!(
                "`{setting}` names the column {name:?}, which the table does not have or does not publish. If it was \
                 renamed or dropped, change `{setting}` to match."
            )
        })
    }
}

/// Turns one table's changes into records, for as long as its [`Relation`] holds.
#[derive(Debug)]
pub struct TablePlan {
    pub(crate) name: TableName,
    /// `schema.table`, without quotes.
    pub(crate) collection: String,
    pub(crate) column_names: Vec<String>,
    pub(crate) key_columns: Vec<usize>,
    /// With a route, this takes the truncates that it cannot place.
    pub(crate) topic: String,
    pub(crate) key: KeyPlan,
    pub(crate) fields: Vec<Field>,
    pub(crate) source: SourceBlock,
    pub(crate) layout: Layout,
    pub(crate) codec: Codec,
    pub(crate) filter: Option<Expression>,
    pub(crate) route: Option<Expression>,
    pub(crate) encoding: Encoding,
    subject_name_strategy: SubjectNameStrategy,
    needed: Vec<bool>,
    avro_schemas: AvroSchemas,
}

impl TablePlan {
    /// An error names the table, the cause and the fix. `known_key` is explained at [`choose_key`].
    pub fn new(
        settings: &Settings,
        table: &Table,
        relation: &Relation,
        catalog: &Catalog,
        known_key: &[String],
    ) -> Result<Self, String> {
        let key_columns = choose_key(table, relation, catalog.keys.as_ref(), known_key)?;
        Self::compile(Inputs { settings, table, relation, catalog }, key_columns)
            .map_err(|problem| format!("Table {}: {problem}", relation.name))
    }

    fn compile(inputs: Inputs<'_>, key_columns: Vec<usize>) -> Result<Self, String> {
        let Inputs { settings, table, relation, .. } = inputs;
        let topic = topic::table_topic(&settings.topic_prefix, table, &relation.name);
        if table.outbox.is_none() && !is_valid_topic(topic.as_bytes()) {
            return Err(format!("Kafka does not allow the topic name {topic:?}. Set a shorter `topic`."));
        }
        let fields = Field::all(inputs, &key_columns)?;
        let key = KeyPlan::for_table(inputs, &fields, &key_columns)?;
        let (layout, codec) = Layout::new(inputs, &fields)?;
        let filter = table.filter.as_deref().map(|text| Expression::new(inputs, "filter", text)).transpose()?;
        let route = table.route.as_deref().map(|text| Expression::route(inputs, text)).transpose()?;

        let mut needed = vec![false; relation.columns.len()];
        let published = fields.iter().filter(|field| field.reads_value()).map(|field| field.column);
        for column in published.chain(filter.iter().chain(&route).flat_map(Expression::columns)) {
            needed[column] = table.outbox.is_none();
        }
        Ok(Self {
            name: relation.name.clone(),
            collection: format!("{}.{}", relation.name.schema, relation.name.name),
            column_names: relation.columns.iter().map(|column| column.name.clone()).collect(),
            source: SourceBlock::new(settings, &relation.name),
            encoding: settings.format.encoding,
            subject_name_strategy: settings.subject_name_strategy(),
            avro_schemas: AvroSchemas::default(),
            key_columns,
            topic,
            key,
            fields,
            layout,
            codec,
            filter,
            route,
            needed,
        })
    }

    /// Indexes into the relation's columns; none for a table without a key.
    pub fn key_columns(&self) -> &[usize] {
        &self.key_columns
    }

    /// Whether records depend on this column's value.
    pub fn needs(&self, column: usize) -> bool {
        self.needed.get(column) == Some(&true)
    }

    /// `None` when each row chooses its own.
    pub fn topic(&self) -> Option<&str> {
        (self.route.is_none() && !self.is_outbox()).then_some(&self.topic)
    }

    pub fn compacted(&self) -> bool {
        !self.key_columns.is_empty() && !self.is_outbox()
    }

    fn is_outbox(&self) -> bool {
        matches!(self.layout, Layout::Outbox(_))
    }

    /// The registry's subjects whose schemas [`Self::read_back`] may need.
    pub fn subjects(&self) -> Vec<String> {
        let Some(topic) = self.topic() else { return Vec::new() };
        [&self.key.codec, &self.codec]
            .iter()
            .filter_map(|codec| codec.subject(self.subject_name_strategy, topic))
            .collect()
    }

    /// Lets [`Self::read_back`] read Avro records that have this schema id.
    pub fn learn_schema(&mut self, id: u32, schema: &str) {
        self.avro_schemas.learn(id, schema);
    }
}

/// Refuses what [`TablePlan::new`] would, without the catalog's types or the masks' secrets.
pub fn check_table(
    prefix: &str,
    format: &Format,
    table: &Table,
    relation: &Relation,
    keys: &Keys,
) -> Result<(), String> {
    let hashes = table.mask.values().filter_map(|mask| mask.hash.as_ref());
    let settings = Settings {
        format: format.clone(),
        topic_prefix: prefix.to_owned(),
        salts: hashes.map(|hash| (mask::salt_name(hash), Secret::new("unused"))).collect(),
        ..Settings::default()
    };
    TablePlan::new(&settings, table, relation, &Catalog::bare(relation, Some(keys.clone())), &[]).map(drop)
}

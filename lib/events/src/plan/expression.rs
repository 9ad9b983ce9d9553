//! A table's `filter` and `route`, in CEL.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use cel::{Context, Env, ExecutionError, Program, RuntimeOptions};

use super::{Inputs, expression_reads::Reads};
use crate::{
    EncodeError, PgType, Value,
    encode::{Event, Metadata, Scalar},
    types::Form,
    wire::parse,
};

/// Far more than a filter over one row needs, and little enough that nested loops cannot stall the stream.
const MAX_ITERATIONS: u64 = 100_000;

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
    Arc::new(env)
});

/// Refuses what is not CEL, or reads other variables than `op`, `before`, `after` and `source`.
pub fn check_expression(text: &str) -> Result<(), String> {
    compile(text).map(drop)
}

fn compile(text: &str) -> Result<(Program, Reads), String> {
    let program = ENV.compile(text).map_err(|errors| format!("is not valid CEL: {errors}"))?;
    let mut reads = Reads::default();
    reads.visit(program.expression(), &mut Vec::new())?;
    Ok((program, reads))
}

#[derive(Debug)]
pub(crate) struct Expression {
    setting: &'static str,
    program: Program,
    /// Only what the expression reads is handed to it.
    columns: Vec<Input>,
    source: Vec<(Arc<String>, Metadata)>,
    placeholder: String,
}

#[derive(Debug)]
struct Input {
    column: usize,
    name: Arc<String>,
    form: Form,
    in_identity: bool,
}

/// An event, and its rows as PostgreSQL sent them.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub event: &'a Event<'a>,
    pub before: Option<&'a [Value<'a>]>,
    pub after: Option<&'a [Value<'a>]>,
}

impl Expression {
    pub(super) fn new(inputs: Inputs<'_>, setting: &'static str, text: &str) -> Result<Self, String> {
        let (program, reads) = compile(text).map_err(|problem| format!("`{setting}` {problem}"))?;
        for (name, _) in reads.columns.iter().filter(|(_, tested)| !**tested) {
            inputs.column(name, setting)?;
        }
        let columns = inputs.relation.columns.iter().zip(&inputs.catalog.columns).enumerate();
        let columns = columns.filter(|(_, (column, _))| reads.whole_row || reads.columns.contains_key(&column.name));
        let columns = columns.map(|(index, (column, facts))| Input {
            column: index,
            name: Arc::new(column.name.clone()),
            form: match facts.pg_type {
                PgType::Plain { .. } => Form::choose(&facts.pg_type, &inputs.settings.format),
                _ => Form::Text(None),
            },
            in_identity: column.in_identity,
        });
        let source = Metadata::SOURCE
            .iter()
            .filter(|(name, _)| reads.whole_source || reads.source.iter().any(|read| read == name));
        Ok(Self {
            setting,
            program,
            columns: columns.collect(),
            source: source.map(|(name, metadata)| (Arc::new((*name).to_owned()), *metadata)).collect(),
            placeholder: inputs.settings.format.toast_placeholder.clone(),
        })
    }

    pub(super) fn route(inputs: Inputs<'_>, text: &str) -> Result<Self, String> {
        let route = Self::new(inputs, "route", text)?;
        let hidden =
            |name: &String| inputs.table.mask.contains_key(name) || inputs.table.exclude_columns.contains(name);
        match route.columns.iter().find(|input| hidden(&input.name)) {
            Some(Input { name, .. }) => Err(format!(
                "`route` reads the column {name:?}, which is masked or excluded, and could put it in a topic's name. Route by another column."
            )),
            None => Ok(route),
        }
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().map(|input| input.column)
    }

    /// A delete or truncate that the filter cannot judge passes, since dropping it could leave rows behind.
    pub fn passes(&self, subject: Subject<'_>) -> Result<bool, EncodeError> {
        match self.evaluate(subject) {
            Ok(cel::Value::Bool(passes)) => Ok(passes),
            Ok(_) => Err(EncodeError::BadRecord("`filter` gave something other than true or false".to_owned())),
            Err(_) if subject.after.is_none() => Ok(true),
            Err(error) => Err(self.failure(&error, subject)),
        }
    }

    /// `None` for a truncate that the route cannot place.
    pub fn topic(&self, subject: Subject<'_>) -> Result<Option<Arc<String>>, EncodeError> {
        match self.evaluate(subject) {
            Ok(cel::Value::String(topic)) if super::is_valid_topic(topic.as_bytes()) => Ok(Some(topic)),
            Ok(_) => Err(EncodeError::BadRecord(
                "`route` gave something other than a topic name: 1 to 249 letters, digits, dots, dashes and underscores".to_owned(),
            )),
            Err(_) if subject.before.is_none() && subject.after.is_none() => Ok(None),
            Err(error) => Err(self.failure(&error, subject)),
        }
    }

    /// An expression that fails on a delete's missing `after` is asked again about the deleted row, if that is whole.
    fn evaluate(&self, subject: Subject<'_>) -> Result<cel::Value, ExecutionError> {
        self.run(subject).or_else(|error| match subject {
            Subject { before: Some(_), after: None, .. } if self.columns.iter().all(|input| input.in_identity) => {
                self.run(Subject { after: subject.before, ..subject })
            }
            _ => Err(error),
        })
    }

    fn run(&self, Subject { event, before, after }: Subject<'_>) -> Result<cel::Value, ExecutionError> {
        let mut context = Context::with_env(ENV.clone());
        context.add_variable_from_value("op", event.op);
        for (name, row) in [("before", before), ("after", after)] {
            let fields = |row: &[Value<'_>]| -> HashMap<_, _> {
                self.columns.iter().map(|input| (input.name.clone(), self.value(input, row[input.column]))).collect()
            };
            context.add_variable_from_value(name, row.map(fields));
        }
        if !self.source.is_empty() {
            let mut scratch = Vec::new();
            let source = self.source.iter().map(|(name, metadata)| {
                let value = match metadata.read(event, &mut scratch) {
                    Scalar::Null => cel::Value::Null,
                    Scalar::Integer(number) => cel::Value::Int(number),
                    Scalar::Text(text) => String::from_utf8_lossy(text).into_owned().into(),
                };
                (name.clone(), value)
            });
            context.add_variable_from_value("source", source.collect::<HashMap<_, _>>());
        }
        self.program.execute(&context)
    }

    fn value(&self, input: &Input, value: Value<'_>) -> cel::Value {
        let text = match value {
            Value::Null => return cel::Value::Null,
            Value::Unchanged => return self.placeholder.as_str().into(),
            Value::Text(text) => text,
        };
        let typed = match input.form {
            Form::Boolean => Some(cel::Value::Bool(text == b"t")),
            Form::Int16 | Form::Int32 | Form::Int64 => parse(text).map(cel::Value::Int),
            Form::Float { .. } | Form::Numeric(_) => parse(text).map(cel::Value::Float),
            _ => None,
        };
        typed.unwrap_or_else(|| String::from_utf8_lossy(text).into_owned().into())
    }

    /// CEL's own messages can quote a row's values.
    fn failure(&self, error: &ExecutionError, subject: Subject<'_>) -> EncodeError {
        let cause = match error {
            ExecutionError::NoSuchOverload(overload) => overload.to_string(),
            ExecutionError::UndeclaredReference(name) => format!("there is no function {name}"),
            ExecutionError::IterationBudgetExceeded { limit } => format!("it looped more than {limit} times"),
            _ => "a value is null, missing, out of range or of another type than expected".to_owned(),
        };
        let advice = match subject.after {
            None => "a delete has only the replica identity's columns, so set `replicaIdentity: Full` or test `op`",
            Some(_) => "test `op`, and compare with null what can be null, such as `before`",
        };
        EncodeError::BadRecord(format!(
            "`{}` failed on an event with op {:?}: {cause}; {advice}",
            self.setting, subject.event.op
        ))
    }
}

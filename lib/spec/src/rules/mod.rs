//! Every rule about a spec, in two stages.
//!
//! The schema, with the CEL rules of [`admission`], is enforced by the API server, and by [`check`] for a
//! file. What a schema cannot say is in `validate`, which the operator and the CLI both call.

pub mod admission;
mod check;
pub mod schema;
mod validate;

use std::fmt;

pub use check::{check, nearest};

/// One thing that is wrong with a manifest.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub path: FieldPath,
    pub message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.0.is_empty() { f.write_str(&self.message) } else { write!(f, "{}: {}", self.path, self.message) }
    }
}

/// Everything that is wrong with a spec; never empty.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct InvalidSpec(pub Vec<Violation>);

impl fmt::Display for InvalidSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 5;
        f.write_str(&self.0.iter().take(SHOWN).map(Violation::to_string).collect::<Vec<_>>().join("; "))?;
        if self.0.len() > SHOWN {
            write!(f, "; and {} more", self.0.len() - SHOWN)?;
        }
        Ok(())
    }
}

/// Such as `spec.tables[2].where`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FieldPath(pub Vec<Step>);

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Field(String),
    Index(usize),
}

impl FieldPath {
    pub fn field(&self, name: &str) -> Self {
        Self([&self.0[..], &[Step::Field(name.into())]].concat())
    }

    pub fn index(&self, index: usize) -> Self {
        Self([&self.0[..], &[Step::Index(index)]].concat())
    }

    pub fn violation(&self, message: impl Into<String>) -> Violation {
        Violation { path: self.clone(), message: message.into() }
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Field(name) if position == 0 => f.write_str(name),
            Step::Field(name) => write!(f, ".{name}"),
            Step::Index(index) => write!(f, "[{index}]"),
        })
    }
}

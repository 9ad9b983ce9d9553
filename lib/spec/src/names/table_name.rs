use std::{borrow::Cow, fmt, str::FromStr};

use super::TablePattern;
use crate::{ParseError, limits, units::spelled_as_text};

/// One table, with both parts exactly as the catalog has them.
///
/// `Display` is for people, and quotes only where case or characters need it. SQL takes [`quoted`](Self::quoted).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TableName {
    pub schema: String,
    pub name: String,
}

impl TableName {
    pub fn new(schema: impl Into<String>, name: impl Into<String>) -> Self {
        Self { schema: schema.into(), name: name.into() }
    }

    /// `"schema"."name"`, safe to put into SQL.
    pub fn quoted(&self) -> String {
        format!("{}.{}", quote(&self.schema), quote(&self.name))
    }
}

fn quote(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

pub(super) fn quote_if_needed(identifier: &str) -> Cow<'_, str> {
    let plain = identifier.starts_with(|c: char| !c.is_ascii_digit())
        && identifier.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    if plain { identifier.into() } else { quote(identifier).into() }
}

impl FromStr for TableName {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        text.parse::<TablePattern>()?.exact().ok_or_else(|| ParseError::new(text, "the name of one table"))
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", quote_if_needed(&self.schema), quote_if_needed(&self.name)))
    }
}

spelled_as_text!(TableName, {
    "type": "string",
    "maxLength": limits::TABLE_PATTERN,
    "pattern": super::table_pattern::spelling(""),
});

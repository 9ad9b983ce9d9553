use std::{fmt, iter::Peekable, str::Chars, str::FromStr};

use super::{TableName, table_name::quote_if_needed};
use crate::{ParseError, limits, units::spelled_as_text};

/// A table's name by SQL's rules for case and quotes, where an unquoted `*` stands for any characters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TablePattern {
    schema: Glob,
    name: Glob,
}

/// The literal pieces around the stars: one piece means no star.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Glob(Vec<String>);

impl TablePattern {
    /// A pattern from the literal pieces between the stars of each part.
    pub fn from_pieces(schema: Vec<String>, name: Vec<String>) -> Option<Self> {
        Some(Self { schema: Glob::new(schema)?, name: Glob::new(name)? })
    }

    /// A star never reaches into PostgreSQL's own schemas.
    pub fn matches(&self, table: &TableName) -> bool {
        let system = || table.schema.starts_with("pg_") || table.schema == "information_schema";
        self.name.matches(&table.name)
            && self.schema.matches(&table.schema)
            && (self.schema.exact().is_some() || !system())
    }

    /// The one table that this names, unless it has a star.
    pub fn exact(&self) -> Option<TableName> {
        Some(TableName::new(self.schema.exact()?, self.name.exact()?))
    }

    pub fn is_exact(&self) -> bool {
        self.schema.exact().is_some() && self.name.exact().is_some()
    }
}

impl Glob {
    fn new(pieces: Vec<String>) -> Option<Self> {
        (pieces.len() > 1 || pieces.first().is_some_and(|piece| !piece.is_empty())).then_some(Self(pieces))
    }

    fn exact(&self) -> Option<&str> {
        match self.0.as_slice() {
            [only] => Some(only),
            _ => None,
        }
    }

    fn matches(&self, text: &str) -> bool {
        let [first, middle @ .., last] = self.0.as_slice() else { return self.exact() == Some(text) };
        let inner = text.strip_prefix(first.as_str()).and_then(|rest| rest.strip_suffix(last.as_str()));
        inner
            .and_then(|inner| middle.iter().try_fold(inner, |rest, piece| Some(rest.split_once(piece.as_str())?.1)))
            .is_some()
    }

    /// Reads up to the next unquoted dot.
    fn parse(chars: &mut Peekable<Chars<'_>>) -> Option<Self> {
        let mut pieces = vec![String::new()];
        while let Some(c) = chars.next_if(|c| *c != '.') {
            let piece = pieces.last_mut()?;
            match c {
                '*' => pieces.push(String::new()),
                '"' => {
                    let before = piece.len();
                    loop {
                        match chars.next().filter(|c| *c != '\0')? {
                            '"' if chars.next_if_eq(&'"').is_none() => break,
                            c => piece.push(c),
                        }
                    }
                    (piece.len() > before).then_some(())?;
                }
                c if c.is_ascii_alphanumeric() || c == '_' || c == '$' || !c.is_ascii() => {
                    piece.push(c.to_ascii_lowercase())
                }
                _ => return None,
            }
        }
        Self::new(pieces)
    }
}

impl FromStr for TablePattern {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let parse = || {
            let mut chars = text.chars().peekable();
            let first = Glob::parse(&mut chars)?;
            if chars.next().is_none() {
                return Some(Self { schema: Glob(vec!["public".into()]), name: first });
            }
            let name = Glob::parse(&mut chars)?;
            chars.next().is_none().then_some(Self { schema: first, name })
        };
        parse()
            .ok_or_else(|| ParseError::new(text, r#"a table name such as public.orders, "Sales"."Q 1" or billing.*"#))
    }
}

impl From<TableName> for TablePattern {
    fn from(table: TableName) -> Self {
        Self { schema: Glob(vec![table.schema]), name: Glob(vec![table.name]) }
    }
}

/// Every table in `public`.
impl Default for TablePattern {
    fn default() -> Self {
        Self { schema: Glob(vec!["public".into()]), name: Glob(vec![String::new(); 2]) }
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pieces = self.0.iter().map(|piece| if piece.is_empty() { "".into() } else { quote_if_needed(piece) });
        f.write_str(&pieces.collect::<Vec<_>>().join("*"))
    }
}

impl fmt::Display for TablePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.schema, self.name)
    }
}

/// The regular expression of what `from_str` reads, given the wildcards to allow.
pub(super) fn spelling(wildcards: &str) -> String {
    let part = format!(r#"([A-Za-z0-9_${wildcards}]|[^\x00-\x7F]|"([^"\x00]|"")+")+"#);
    format!(r"^({part}\.)?{part}$")
}

spelled_as_text!(TablePattern, {
    "type": "string",
    "maxLength": limits::TABLE_PATTERN,
    "pattern": spelling("*"),
});

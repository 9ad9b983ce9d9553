use std::{fmt, str::FromStr};

use crate::{ParseError, limits, units::spelled_as_text};

/// A name that PostgreSQL accepts for a replication slot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SlotName(pub(super) String);

impl SlotName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for SlotName {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let allowed = text.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        if allowed && (1..=limits::IDENTIFIER).contains(&text.len()) {
            Ok(Self(text.to_owned()))
        } else {
            Err(ParseError::new(text, "a slot name: up to 63 lower-case letters, digits and underscores"))
        }
    }
}

impl fmt::Display for SlotName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

spelled_as_text!(SlotName, { "type": "string", "maxLength": limits::IDENTIFIER, "pattern": "^[a-z0-9_]+$" });

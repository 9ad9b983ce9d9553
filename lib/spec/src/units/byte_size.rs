use std::{fmt, str::FromStr};

use super::{ParseError, spelled_as_text};

/// Largest first, so that printing picks the shortest exact spelling.
const UNITS: [(&str, u64); 11] = [
    ("Pi", 1 << 50),
    ("P", 1_000_000_000_000_000),
    ("Ti", 1 << 40),
    ("T", 1_000_000_000_000),
    ("Gi", 1 << 30),
    ("G", 1_000_000_000),
    ("Mi", 1 << 20),
    ("M", 1_000_000),
    ("Ki", 1 << 10),
    ("k", 1_000),
    ("", 1),
];

/// A number of bytes, spelled as a Kubernetes quantity: `50Gi`, `1.5T`, `1048576`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ByteSize(pub u64);

impl ByteSize {
    pub const fn mib(count: u64) -> Self {
        Self(count << 20)
    }

    pub const fn gib(count: u64) -> Self {
        Self(count << 30)
    }

    pub const fn get(self) -> u64 {
        self.0
    }

    /// Rounded for people to read: `31 GiB`, `1.5 MiB`, `12 B`.
    pub fn readable(self) -> String {
        match UNITS.iter().find(|(unit, size)| unit.ends_with('i') && self.0 >= *size) {
            None => format!("{} B", self.0),
            Some((unit, size)) => {
                let count = self.0 as f64 / *size as f64;
                let digits = format!("{count:.*}", usize::from(count < 10.0));
                format!("{} {unit}B", digits.trim_end_matches(".0"))
            }
        }
    }
}

impl FromStr for ByteSize {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let parse = || {
            let (number, unit) =
                text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
            let (_, size) = UNITS.iter().find(|(name, _)| *name == unit)?;
            let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
            let scale = 10u128.checked_pow(fraction.len().try_into().ok()?)?;
            let scaled = whole.parse::<u128>().ok()?.checked_mul(scale)?.checked_add(fraction.parse().ok()?)?;
            let bytes = scaled.checked_mul(u128::from(*size))?.div_ceil(scale);
            Some(Self(bytes.min(i64::MAX as u128) as u64))
        };
        parse().ok_or_else(|| ParseError::new(text, "a size such as 500Mi or 50Gi"))
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match UNITS.iter().find(|(_, size)| self.0 >= *size && self.0.is_multiple_of(*size)) {
            Some((unit, size)) => write!(f, "{}{unit}", self.0 / size),
            None => f.write_str("0"),
        }
    }
}

spelled_as_text!(ByteSize, {
    "x-kubernetes-int-or-string": true,
    "minimum": 0,
    "maxLength": 32,
    "pattern": r"^[0-9]{1,19}(\.[0-9]{1,3})?(k|Ki|[MGTP]i?)?$",
});

/// How much WAL a slot may retain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WalCap {
    Limited(ByteSize),
    Unlimited,
}

impl WalCap {
    /// The cap in bytes, if there is one.
    pub fn bytes(self) -> Option<u64> {
        match self {
            Self::Limited(size) => Some(size.0),
            Self::Unlimited => None,
        }
    }
}

impl FromStr for WalCap {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if text == "Unlimited" {
            return Ok(Self::Unlimited);
        }
        text.parse().map(Self::Limited).map_err(|_| ParseError::new(text, "a size such as 50Gi, or Unlimited"))
    }
}

impl fmt::Display for WalCap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Limited(size) => size.fmt(f),
            Self::Unlimited => f.write_str("Unlimited"),
        }
    }
}

spelled_as_text!(WalCap, {
    "x-kubernetes-int-or-string": true,
    "minimum": 0,
    "maxLength": 32,
    "pattern": r"^([0-9]{1,19}(\.[0-9]{1,3})?(k|Ki|[MGTP]i?)?|Unlimited)$",
});

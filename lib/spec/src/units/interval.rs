use std::{fmt, str::FromStr, time::Duration};

use super::{ParseError, spelled_as_text};

const UNITS: [(&str, u64); 4] = [("h", 3_600_000), ("m", 60_000), ("s", 1_000), ("ms", 1)];

/// A length of time, spelled as Kubernetes does: `500ms`, `10s`, `1h30m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Interval(Duration);

impl Interval {
    pub const fn from_secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub const fn from_millis(milliseconds: u64) -> Self {
        Self(Duration::from_millis(milliseconds))
    }

    pub const fn get(self) -> Duration {
        self.0
    }
}

impl FromStr for Interval {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let parse = || {
            let (mut rest, mut total) = (text, 0u64);
            loop {
                let (number, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
                let (unit, tail) = tail.split_at(tail.find(|c: char| c.is_ascii_digit()).unwrap_or(tail.len()));
                let (_, size) = UNITS.iter().find(|(name, _)| *name == unit)?;
                total = total.checked_add(u64::from(number.parse::<u32>().ok()?) * size)?;
                if tail.is_empty() {
                    return Some(Self::from_millis(total));
                }
                rest = tail;
            }
        };
        parse().ok_or_else(|| ParseError::new(text, "a length of time such as 10s, 5m or 1h30m"))
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut left = self.0.as_millis() as u64;
        if left == 0 {
            return f.write_str("0s");
        }
        for (unit, size) in UNITS {
            if left >= size {
                write!(f, "{}{unit}", left / size)?;
                left %= size;
            }
        }
        Ok(())
    }
}

spelled_as_text!(Interval, {
    "type": "string",
    "maxLength": 32,
    "pattern": "^([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,9}ms)?$",
    "minLength": 2,
});

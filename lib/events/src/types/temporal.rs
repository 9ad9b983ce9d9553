//! Dates, times and intervals, in each of Debezium's modes.

use super::{
    calendar::{self, DAY_US, Date},
    form::{MALFORMED, Unfit},
};
use crate::wire::{Wire, push_integer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Temporal {
    Date(Clock),
    Time(Clock),
    Timestamp(Clock),
    /// A `timestamp` as `to_json` spells it.
    JsonTimestamp,
    ZonedTime,
    /// With this many digits after the point.
    ZonedTimestamp {
        digits: usize,
    },
    IntervalText,
    IntervalMicros,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clock {
    Text,
    /// Since the epoch or midnight. A date always counts days.
    Count(Unit),
    /// Milliseconds, under Kafka Connect's own logical types.
    Connect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Millis,
    Micros,
    Nanos,
}

/// What Debezium documents for `infinity` and `-infinity`.
const INFINITE_TIMESTAMPS: [i64; 2] = [9_223_372_036_825_200_000, -9_223_372_036_832_400_000];

/// Debezium's month is a twelfth of 365.25 days.
const MONTH_US: i128 = 2_629_800_000_000;

impl Temporal {
    /// `spelled` is an empty buffer.
    pub fn write<W: Wire>(self, out: &mut Vec<u8>, text: &[u8], spelled: &mut Vec<u8>) -> Result<(), Unfit> {
        if let Some(sign @ (b"" | b"-")) = text.strip_suffix(b"infinity") {
            match self.infinities() {
                Some(counts) => W::integer(out, counts[sign.len()]),
                None => W::string(out, text),
            }
        } else if let Some(count) = self.count_or_spell(text, spelled)? {
            W::integer(out, count);
        } else {
            W::string(out, spelled);
        }
        Ok(())
    }

    fn infinities(self) -> Option<[i64; 2]> {
        match self {
            Self::Date(Clock::Count(_) | Clock::Connect) => Some([i32::MAX.into(), i32::MIN.into()]),
            Self::Timestamp(Clock::Count(Unit::Micros | Unit::Nanos)) => Some(INFINITE_TIMESTAMPS),
            Self::Timestamp(Clock::Count(Unit::Millis) | Clock::Connect) => {
                Some(INFINITE_TIMESTAMPS.map(|us| us / 1000))
            }
            Self::IntervalMicros => Some([i64::MAX, i64::MIN]),
            _ => None,
        }
    }

    fn count_or_spell(self, text: &[u8], spelled: &mut Vec<u8>) -> Result<Option<i64>, Unfit> {
        let date_and_time = || calendar::date_and_time(text).ok_or(MALFORMED);
        let time_of_day = || calendar::time_of_day(text).ok_or(MALFORMED);
        let interval = || calendar::interval(text).ok_or(MALFORMED);
        match self {
            Self::JsonTimestamp => {
                spelled.extend_from_slice(text);
                *spelled.iter_mut().find(|byte| **byte == b' ').ok_or(MALFORMED)? = b'T';
                return Ok(None);
            }
            Self::IntervalText => {
                push_interval(spelled, interval()?);
                return Ok(None);
            }
            Self::Date(Clock::Text) => push_date(spelled, date_and_time()?.0),
            Self::Time(Clock::Text) | Self::ZonedTime => push_time(spelled, time_of_day()?, 0),
            Self::Timestamp(Clock::Text) => push_timestamp(spelled, date_and_time()?, 0),
            Self::ZonedTimestamp { digits } => push_timestamp(spelled, date_and_time()?, digits),
            Self::Date(_) => return Ok(Some(date_and_time()?.0.days_since_epoch())),
            Self::Time(clock) => return clock.count(time_of_day()?.into()).map(Some),
            Self::Timestamp(clock) => return clock.count(micros_since_epoch(date_and_time()?)).map(Some),
            Self::IntervalMicros => return interval_micros(interval()?).map(Some),
        }
        spelled.push(b'Z');
        Ok(None)
    }
}

impl Clock {
    fn count(self, micros: i128) -> Result<i64, Unfit> {
        let count = match self {
            Self::Count(Unit::Micros) | Self::Text => micros,
            Self::Count(Unit::Millis) | Self::Connect => micros.div_euclid(1000),
            Self::Count(Unit::Nanos) => micros * 1000,
        };
        count
            .try_into()
            .map_err(|_| Unfit("is too far from 1970 for a 64-bit count; set format.times to Iso or IsoString"))
    }
}

/// Of a date, or of a timestamp with or without a zone.
pub(crate) fn timestamp_millis(text: &[u8]) -> Option<i64> {
    Clock::Connect.count(micros_since_epoch(calendar::date_and_time(text)?)).ok()
}

fn micros_since_epoch((date, time): (Date, i64)) -> i128 {
    i128::from(date.days_since_epoch()) * i128::from(DAY_US) + i128::from(time)
}

fn interval_micros(interval: calendar::Interval) -> Result<i64, Unfit> {
    let minutes = (interval.days * 24 + interval.hours) * 60 + interval.minutes;
    let months = interval.years * 12 + interval.months;
    let micros = i128::from(months) * MONTH_US + i128::from(minutes) * 60_000_000 + i128::from(interval.micros);
    micros.try_into().map_err(|_| Unfit("is too long for 64 bits of microseconds; set format.intervals to String"))
}

fn pair(number: i64) -> [u8; 2] {
    [b'0' + (number / 10 % 10) as u8, b'0' + (number % 10) as u8]
}

/// ISO 8601, where years outside 0000 to 9999 have a sign.
fn push_date(out: &mut Vec<u8>, Date { year, month, day }: Date) {
    if year < 0 {
        out.push(b'-');
    } else if year > 9999 {
        out.push(b'+');
    }
    if year.abs() > 9999 {
        push_integer(out, year.abs() / 10000);
    }
    let ([c1, c2], [y1, y2], [m1, m2], [d1, d2]) = (pair(year.abs() / 100), pair(year.abs()), pair(month), pair(day));
    out.extend_from_slice(&[c1, c2, y1, y2, b'-', m1, m2, b'-', d1, d2]);
}

fn push_time(out: &mut Vec<u8>, micros: i64, digits: usize) {
    let seconds = micros / 1_000_000;
    let ([h1, h2], [m1, m2], [s1, s2]) = (pair(seconds / 3600), pair(seconds / 60 % 60), pair(seconds % 60));
    out.extend_from_slice(&[h1, h2, b':', m1, m2, b':', s1, s2]);
    push_fraction(out, micros % 1_000_000, digits);
}

/// With as many digits as it needs, and at least `least`.
fn push_fraction(out: &mut Vec<u8>, micros: i64, least: usize) {
    let digits = [pair(micros / 10000), pair(micros / 100), pair(micros)];
    let digits = digits.as_flattened();
    let length = digits.iter().rposition(|&digit| digit != b'0').map_or(0, |at| at + 1).max(least);
    if length > 0 {
        out.push(b'.');
        out.extend_from_slice(&digits[..length]);
    }
}

fn push_timestamp(out: &mut Vec<u8>, (date, time): (Date, i64), digits: usize) {
    push_date(out, date);
    out.push(b'T');
    push_time(out, time, digits);
}

fn push_interval(out: &mut Vec<u8>, interval: calendar::Interval) {
    let calendar::Interval { years, months, days, hours, minutes, micros } = interval;
    out.push(b'P');
    for (count, unit) in [(years, "Y"), (months, "M"), (days, "DT"), (hours, "H"), (minutes, "M")] {
        push_integer(out, count);
        out.extend_from_slice(unit.as_bytes());
    }
    if micros < 0 {
        out.push(b'-');
    }
    push_integer(out, micros.abs() / 1_000_000);
    push_fraction(out, micros.abs() % 1_000_000, 0);
    out.push(b'S');
}

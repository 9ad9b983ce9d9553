//! Reads dates, times and intervals as PostgreSQL writes them under `DateStyle = ISO` and `IntervalStyle = iso_8601`.
//! Its years run from 4713 BC to 5874897, beyond what date libraries hold.

pub(super) const DAY_US: i64 = 86_400_000_000;

/// In the proleptic Gregorian calendar. The year is astronomical: 1 BC is 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Date {
    pub year: i64,
    pub month: i64,
    pub day: i64,
}

impl Date {
    pub fn days_since_epoch(self) -> i64 {
        // Years that start in March end with their leap day.
        let (year, month) = if self.month > 2 { (self.year, self.month - 3) } else { (self.year - 1, self.month + 9) };
        let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
        year * 365 + leap_days + (153 * month + 2) / 5 + self.day - 719_469
    }
}

/// A date, with the time of day in UTC if there is one.
pub(super) fn date_and_time(text: &[u8]) -> Option<(Date, i64)> {
    let (mut text, before_christ) = text.strip_suffix(b" BC").map_or((text, false), |text| (text, true));
    let year = number(&mut text)?;
    let (month, day) = (number_after(b'-', &mut text)?, number_after(b'-', &mut text)?);
    let time = match text {
        [] => 0,
        [b' ', time @ ..] => time_of_day(time.strip_suffix(b"+00").unwrap_or(time))?,
        _ => return None,
    };
    Some((Date { year: if before_christ { 1 - year } else { year }, month, day }, time))
}

/// Microseconds since midnight; in UTC if the time has an offset.
pub(super) fn time_of_day(mut text: &[u8]) -> Option<i64> {
    let local = seconds(&mut text)? * 1_000_000 + fraction(&mut text)?;
    let Some((sign, mut offset)) = text.split_first() else { return Some(local) };
    let offset_us = seconds(&mut offset).filter(|_| offset.is_empty())? * 1_000_000;
    Some(if *sign == b'-' { local + offset_us } else { local - offset_us }.rem_euclid(DAY_US))
}

/// Each part has its own sign.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Interval {
    pub years: i64,
    pub months: i64,
    pub days: i64,
    pub hours: i64,
    pub minutes: i64,
    pub micros: i64,
}

pub(super) fn interval(text: &[u8]) -> Option<Interval> {
    let (mut text, mut interval, mut in_time) = (text.strip_prefix(b"P")?, Interval::default(), false);
    while !text.is_empty() {
        in_time |= skip(b'T', &mut text);
        let sign = if skip(b'-', &mut text) { -1 } else { 1 };
        let (whole, micros) = (sign * number(&mut text)?, sign * fraction(&mut text)?);
        match (text.split_off_first()?, in_time) {
            (b'Y', false) => interval.years = whole,
            (b'M', false) => interval.months = whole,
            (b'D', false) => interval.days = whole,
            (b'H', true) => interval.hours = whole,
            (b'M', true) => interval.minutes = whole,
            (b'S', true) => interval.micros = whole * 1_000_000 + micros,
            _ => return None,
        }
    }
    Some(interval)
}

/// `HH[:MM[:SS]]`, each part below 100.
fn seconds(text: &mut &[u8]) -> Option<i64> {
    let parts = [number(text)?, number_after(b':', text).unwrap_or(0), number_after(b':', text).unwrap_or(0)];
    parts.iter().all(|part| *part < 100).then(|| parts[0] * 3600 + parts[1] * 60 + parts[2])
}

/// The microseconds after a decimal point, if one comes next.
fn fraction(text: &mut &[u8]) -> Option<i64> {
    if !skip(b'.', text) {
        return Some(0);
    }
    let before = text.len();
    let digits = number(text)?;
    Some(digits * 10i64.pow(6usize.checked_sub(before - text.len())? as u32))
}

fn skip(byte: u8, text: &mut &[u8]) -> bool {
    text.first() == Some(&byte) && text.split_off_first().is_some()
}

fn number_after(separator: u8, text: &mut &[u8]) -> Option<i64> {
    skip(separator, text).then(|| number(text))?
}

/// At most ten digits, so that no arithmetic here overflows.
fn number(text: &mut &[u8]) -> Option<i64> {
    let length = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let digits = text.split_off(..length).filter(|digits| (1..=10).contains(&digits.len()))?;
    Some(digits.iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0')))
}

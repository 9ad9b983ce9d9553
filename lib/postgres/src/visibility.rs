use std::str::FromStr;

/// Which transactions a snapshot sees, from the text of `pg_current_snapshot()`.
#[derive(Clone, Debug, PartialEq)]
pub struct Visibility {
    /// The low 32 bits, as the stream has them, of the first transaction that had not finished.
    next: u32,
    running: Vec<u32>,
}

impl Visibility {
    /// Whether the snapshot sees the committed top-level transaction `xid`. PostgreSQL keeps every transaction
    /// that a slot may still send within 2^31 of the newest, so 32 bits can be compared around the wrap.
    pub fn sees(&self, xid: u32) -> bool {
        (xid.wrapping_sub(self.next) as i32) < 0 && self.running.binary_search(&xid).is_err()
    }
}

impl FromStr for Visibility {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let low_bits = |digits: &str| digits.parse::<u64>().map(|xid| xid as u32);
        let mut parts = text.split(':').skip(1);
        let next = low_bits(parts.next().unwrap_or_default())?;
        let running = parts.next().unwrap_or_default().split_terminator(',');
        let mut running = running.map(low_bits).collect::<Result<Vec<_>, _>>()?;
        running.sort_unstable();
        Ok(Self { next, running })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sees_what_had_finished_in_any_epoch() {
        let wrap = 1u64 << 32;
        for base in [100, wrap - 3, 5 * wrap + 100] {
            let snapshot: Visibility = format!("{base}:{}:{base},{}", base + 9, base + 7).parse().unwrap();
            let seen = |offset: i64| snapshot.sees(base.wrapping_add_signed(offset) as u32);
            assert_eq!([-50, 0, 1, 7, 8, 9, 500].map(seen), [true, false, true, false, true, false, false], "{base}");
        }
    }
}

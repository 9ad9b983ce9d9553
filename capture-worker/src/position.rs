//! Where a record stands in the pipeline's one order, and the header that carries it.

use serde::{Deserialize, Serialize};
use tailrace_spec::runtime::Lsn;

/// A change's own LSN is neither unique (a COPY shares one) nor ordered across transactions, hence the rest.
/// Records that no change caused, such as snapshot rows, have a `change` of zero and stand between two transactions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    /// Rises when the stream goes on after a gap, where LSNs may start lower.
    pub epoch: u32,
    pub commit: Lsn,
    pub change: Lsn,
    /// Counts the changes that share `change`, never from the transaction's start: a second decoding may differ.
    pub index: u64,
}

impl Position {
    /// The position of the next change in the same transaction.
    pub fn then(self, lsn: Lsn) -> Self {
        if lsn > self.change { Self { change: lsn, index: 0, ..self } } else { Self { index: self.index + 1, ..self } }
    }

    /// The next free position once the stream has passed `passed`, before every transaction still to come.
    pub fn between(self, passed: Lsn) -> Self {
        Self { commit: passed, change: Lsn(0), index: 0, ..self }.max(Self { index: self.index + 1, ..self })
    }
}

pub const HEADER: &str = "tailrace.position";

/// The text of the header: epoch, commit, change, index, record within the change, and origin, all in fixed-width hex.
pub struct Stamp([u8; 64]);

impl Stamp {
    /// `origin` tells the tables and pipelines apart that share a topic.
    pub fn new(position: Position, origin: u32) -> Self {
        let mut text = [b'-'; 64];
        hex(&mut text[..8], position.epoch.into());
        hex(&mut text[9..25], position.commit.0);
        hex(&mut text[26..42], position.change.0);
        hex(&mut text[43..53], position.index);
        text[54] = b'0';
        hex(&mut text[56..], origin.into());
        Self(text)
    }

    pub fn for_record(&mut self, record: usize) -> &[u8] {
        hex(&mut self.0[54..55], record as u64);
        &self.0
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("hex digits")
    }

    pub fn parse(text: &[u8]) -> Option<(Position, u32)> {
        let mut fields = str::from_utf8(text).ok()?.split('-').map(|field| u64::from_str_radix(field, 16).ok());
        let mut next = || fields.next().flatten();
        let position = Position { epoch: next()? as u32, commit: Lsn(next()?), change: Lsn(next()?), index: next()? };
        next()?;
        Some((position, next()? as u32))
    }
}

#[inline]
fn hex(digits: &mut [u8], mut value: u64) {
    for digit in digits.iter_mut().rev() {
        *digit = b"0123456789ABCDEF"[value as usize & 15];
        value >>= 4;
    }
}

/// A hash that stays the same from one release to the next.
pub fn digest(text: &str) -> u32 {
    let [a, b, c, d, ..] = openssl::sha::sha256(text.as_bytes());
    u32::from_be_bytes([a, b, c, d])
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn positions() -> impl Strategy<Value = Position> {
        let lsn = || prop_oneof![0..3u64, any::<u64>()].prop_map(Lsn);
        (0..3u32, lsn(), lsn(), 0..1u64 << 39).prop_map(|(epoch, commit, change, index)| Position {
            epoch,
            commit,
            change,
            index,
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn stamps_sort_as_positions_do_and_read_back(a in positions(), b in positions(), origin: u32) {
            let (first, second) = (Stamp::new(a, origin), Stamp::new(b, origin));
            prop_assert_eq!(first.as_str().cmp(second.as_str()), a.cmp(&b));
            prop_assert_eq!(Stamp::parse(first.as_str().as_bytes()), Some((a, origin)));
        }

        #[test]
        fn every_next_position_is_later(position in positions(), lsn: u64) {
            prop_assert!(position.then(Lsn(lsn)) > position);
            prop_assert!(position.between(Lsn(lsn)) > position);
        }
    }

    #[test]
    fn a_snapshot_row_comes_before_a_transaction_that_commits_at_the_passed_position() {
        let row = Position::default().between(Lsn(100)).between(Lsn(100));
        assert!(row < Position { commit: Lsn(100), ..Position::default() }.then(Lsn(40)));
    }
}

//! `bytea` and bit strings.

use tailrace_spec::Binary;

use super::form::{MALFORMED, Unfit, emptied};
use crate::wire::{Wire, push_base64, push_hex};

pub(crate) fn write_binary<W: Wire>(out: &mut Vec<u8>, bytes: &[u8], mode: Binary, scratch: &mut Vec<u8>) {
    match mode {
        Binary::Bytes => return W::bytes(out, bytes),
        Binary::Base64 => push_base64(emptied(scratch), bytes, false),
        Binary::Base64UrlSafe => push_base64(emptied(scratch), bytes, true),
        Binary::Hex => push_hex(emptied(scratch), bytes),
    }
    W::string(out, scratch);
}

pub(super) fn unhex<'a>(hex: &[u8], into: &'a mut Vec<u8>) -> Result<&'a [u8], Unfit> {
    // Without a branch, so that it vectorizes.
    let nibble = |digit: u8| (digit & 15) + 9 * (digit >> 6 & 1);
    let (pairs, []) = hex.as_chunks::<2>() else { return Err(MALFORMED) };
    emptied(into).extend(pairs.iter().map(|[high, low]| nibble(*high) << 4 | nibble(*low)));
    Ok(into)
}

/// The bits as a number: least significant byte first, and without leading zeros.
pub(super) fn pack_bits<'a>(bits: &[u8], into: &'a mut Vec<u8>) -> &'a [u8] {
    let significant = &bits[bits.iter().position(|&bit| bit == b'1').unwrap_or(bits.len())..];
    emptied(into).extend(significant.rchunks(8).map(|bits| bits.iter().fold(0, |byte, bit| byte << 1 | bit & 1)));
    into
}

//! `point`, PostGIS's geometries and pgvector's vectors.

use crate::wire::{Wire, parse};

fn between<'a>(text: &'a [u8], open: &[u8], close: &[u8]) -> Option<&'a [u8]> {
    text.strip_prefix(open)?.strip_suffix(close)
}

fn split_once(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(separator, text).map(|at| (&text[..at], &text[at + 1..]))
}

fn members(list: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    list.split(|&byte| byte == b',').filter(|member| !member.is_empty()).enumerate()
}

pub(super) fn write_point<W: Wire>(out: &mut Vec<u8>, text: &[u8]) -> Option<()> {
    let (x, y) = split_once(between(text, b"(", b")")?, b',')?;
    // Well-known binary: little-endian, a point, and its coordinates.
    let mut wkb = [0; 21];
    wkb[..2].fill(1);
    wkb[5..13].copy_from_slice(&parse::<f64>(x)?.to_le_bytes());
    wkb[13..].copy_from_slice(&parse::<f64>(y)?.to_le_bytes());
    W::syntax(out, b"{\"x\":");
    W::float(out, x, false)?;
    W::syntax(out, b",\"y\":");
    W::float(out, y, false)?;
    W::syntax(out, b",\"wkb\":");
    W::present(out);
    write_located::<W>(out, &wkb, None);
    Some(())
}

/// `ewkb` is PostGIS's extended well-known binary, whose type word says whether an SRID follows it.
pub(super) fn write_geometry<W: Wire>(out: &mut Vec<u8>, ewkb: &[u8]) {
    const HAS_SRID: i32 = 0x2000_0000;
    let word = |at: usize| {
        let bytes = *ewkb.get(at..)?.first_chunk()?;
        Some(if ewkb[0] == 1 { i32::from_le_bytes(bytes) } else { i32::from_be_bytes(bytes) })
    };
    W::syntax(out, b"{\"wkb\":");
    write_located::<W>(out, ewkb, word(1).filter(|kind| kind & HAS_SRID != 0).and_then(|_| word(5)));
}

fn write_located<W: Wire>(out: &mut Vec<u8>, wkb: &[u8], srid: Option<i32>) {
    W::bytes(out, wkb);
    W::syntax(out, b",\"srid\":");
    W::optional_integer(out, srid.map(i64::from));
    W::syntax(out, b"}");
}

/// From `[1,2.5]`.
pub(super) fn write_vector<W: Wire>(out: &mut Vec<u8>, text: &[u8], single: bool) -> Option<()> {
    W::syntax(out, b"[");
    for (index, number) in members(between(text, b"[", b"]")?) {
        W::member(out, index == 0);
        W::float(out, number, single)?;
    }
    W::close(out, b']');
    Some(())
}

/// From `{1:2.5,3:1}/5`. Connect writes a map whose keys are not strings as a list of pairs.
pub(super) fn write_sparse_vector<W: Wire>(out: &mut Vec<u8>, text: &[u8]) -> Option<()> {
    let (entries, dimensions) = split_once(text, b'/')?;
    W::syntax(out, b"{\"dimensions\":");
    W::digits(out, dimensions)?;
    W::syntax(out, b",\"vector\":[");
    for (index, entry) in members(between(entries, b"{", b"}")?) {
        let (position, number) = split_once(entry, b':')?;
        W::member(out, index == 0);
        W::syntax(out, b"[");
        W::digits(out, position)?;
        W::syntax(out, b",");
        W::float(out, number, false)?;
        W::syntax(out, b"]");
    }
    W::close(out, b']');
    W::syntax(out, b"}");
    Some(())
}

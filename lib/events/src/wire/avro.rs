//! Avro's binary encoding. Optional values are the union `["null", T]`.

use super::{Wire, parse};

pub(crate) struct Avro;

impl Wire for Avro {
    const IS_JSON: bool = false;

    #[inline(always)]
    fn syntax(_: &mut Vec<u8>, _: &[u8]) {}

    fn null(out: &mut Vec<u8>) {
        Self::integer(out, 0);
    }

    fn present(out: &mut Vec<u8>) {
        Self::integer(out, 1);
    }

    fn boolean(out: &mut Vec<u8>, value: bool) {
        out.push(value.into());
    }

    #[inline]
    fn integer(out: &mut Vec<u8>, value: i64) {
        let mut zigzag = (value << 1 ^ value >> 63).cast_unsigned();
        while zigzag >= 0x80 {
            out.push(zigzag as u8 | 0x80);
            zigzag >>= 7;
        }
        out.push(zigzag as u8);
    }

    fn digits(out: &mut Vec<u8>, text: &[u8]) -> Option<()> {
        parse(text).map(|value| Self::integer(out, value))
    }

    fn float(out: &mut Vec<u8>, text: &[u8], single: bool) -> Option<()> {
        if single {
            out.extend_from_slice(&parse::<f32>(text)?.to_le_bytes());
        } else {
            out.extend_from_slice(&parse::<f64>(text)?.to_le_bytes());
        }
        Some(())
    }

    fn string(out: &mut Vec<u8>, text: &[u8]) {
        Self::bytes(out, text);
    }

    fn bytes(out: &mut Vec<u8>, bytes: &[u8]) {
        Self::integer(out, bytes.len() as i64);
        out.extend_from_slice(bytes);
    }

    /// Each member is a block of its own, so nothing has to be counted first.
    fn member(out: &mut Vec<u8>, _first: bool) {
        Self::integer(out, 1);
    }

    fn close(out: &mut Vec<u8>, _bracket: u8) {
        Self::integer(out, 0);
    }
}

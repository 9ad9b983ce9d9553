//! JSON, spelled as Kafka Connect's `JsonConverter` spells it, since a key's bytes choose its partition.

use std::sync::LazyLock;

use base64::{
    Engine,
    engine::{Simd, general_purpose::PAD},
};

use super::{Wire, push_integer};

/// With `ASTRAL_ESCAPES`, characters beyond U+FFFF become surrogate escapes, as Jackson writes them.
pub(crate) struct JsonWire<const ASTRAL_ESCAPES: bool>;

pub(crate) type Json = JsonWire<false>;
pub(crate) type KeyJson = JsonWire<true>;

impl<const ASTRAL_ESCAPES: bool> Wire for JsonWire<ASTRAL_ESCAPES> {
    const IS_JSON: bool = true;

    #[inline(always)]
    fn syntax(out: &mut Vec<u8>, json: &[u8]) {
        out.extend_from_slice(json);
    }

    #[inline(always)]
    fn null(out: &mut Vec<u8>) {
        out.extend_from_slice(b"null");
    }

    #[inline(always)]
    fn present(_: &mut Vec<u8>) {}

    fn boolean(out: &mut Vec<u8>, value: bool) {
        out.extend_from_slice(if value { b"true" } else { b"false" });
    }

    #[inline]
    fn integer(out: &mut Vec<u8>, value: i64) {
        push_integer(out, value);
    }

    #[inline]
    fn digits(out: &mut Vec<u8>, text: &[u8]) -> Option<()> {
        let digits = text.strip_prefix(b"-").unwrap_or(text);
        (matches!(digits, [b'1'..=b'9', ..] | [b'0']) && digits.iter().all(u8::is_ascii_digit))
            .then(|| out.extend_from_slice(text))
    }

    fn float(out: &mut Vec<u8>, text: &[u8], _single: bool) -> Option<()> {
        match text {
            b"NaN" | b"Infinity" | b"-Infinity" => Self::string(out, text),
            _ => push_as_java_does(out, text)?,
        }
        Some(())
    }

    #[inline]
    fn string(out: &mut Vec<u8>, mut text: &[u8]) {
        out.reserve(text.len() + 2);
        out.push(b'"');
        while let Some(at) = find_escape::<ASTRAL_ESCAPES>(text) {
            out.extend_from_slice(&text[..at]);
            text = push_escape(out, &text[at..]);
        }
        out.extend_from_slice(text);
        out.push(b'"');
    }

    fn bytes(out: &mut Vec<u8>, bytes: &[u8]) {
        out.push(b'"');
        push_base64(out, bytes, false);
        out.push(b'"');
    }

    fn member(out: &mut Vec<u8>, first: bool) {
        if !first {
            out.push(b',');
        }
    }

    fn close(out: &mut Vec<u8>, bracket: u8) {
        out.push(bracket);
    }
}

pub(crate) fn push_base64(out: &mut Vec<u8>, bytes: &[u8], url_safe: bool) {
    static ENGINES: LazyLock<[Simd; 2]> = LazyLock::new(|| [Simd::standard(PAD), Simd::url_safe(PAD)]);
    let start = out.len();
    out.resize(start + bytes.len().div_ceil(3) * 4, 0);
    ENGINES[usize::from(url_safe)].encode_slice(bytes, &mut out[start..]).expect("there is room for every group");
}

/// Looks at eight bytes at a time.
#[inline]
fn find_escape<const ASTRAL_ESCAPES: bool>(text: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    // A borrow can only mark bytes above the first real match, and the lowest mark is the one used.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let (words, tail) = text.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let mut marks = below(word, 0x20) | equal(word, b'"') | equal(word, b'\\');
        if ASTRAL_ESCAPES {
            marks |= below(!word, 0x10);
        }
        if marks != 0 {
            return Some(index * 8 + marks.trailing_zeros() as usize / 8);
        }
    }
    let special = |&byte: &u8| byte < 0x20 || byte == b'"' || byte == b'\\' || ASTRAL_ESCAPES && byte >= 0xf0;
    tail.iter().position(special).map(|at| words.len() * 8 + at)
}

/// Escapes the first character of `text` and returns the rest.
fn push_escape<'a>(out: &mut Vec<u8>, text: &'a [u8]) -> &'a [u8] {
    let mut push_unit = |unit: u16| {
        out.extend_from_slice(b"\\u");
        out.extend([12, 8, 4, 0].map(|shift| b"0123456789ABCDEF"[usize::from(unit >> shift & 15)]));
    };
    let letter = match text[0] {
        byte @ (b'"' | b'\\') => byte,
        b'\n' => b'n',
        b'\t' => b't',
        b'\r' => b'r',
        0x08 => b'b',
        0x0c => b'f',
        byte @ ..0x20 => {
            push_unit(byte.into());
            return &text[1..];
        }
        _ => {
            let (character, rest) = text.split_at(text.len().min(4));
            String::from_utf8_lossy(character).encode_utf16().for_each(push_unit);
            return rest;
        }
    };
    out.extend_from_slice(&[b'\\', letter]);
    &text[1..]
}

/// Respells a decimal number as `Double.toString` would: `100.0`, `0.001`, `1.0E7`. Readers that infer types rely on
/// the point.
fn push_as_java_does(out: &mut Vec<u8>, text: &[u8]) -> Option<()> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let (mantissa, exponent) = match unsigned.iter().position(|&byte| byte == b'e') {
        Some(at) => (&unsigned[..at], i64::from(super::parse::<i32>(&unsigned[at + 1..])?)),
        None => (unsigned, 0),
    };
    let (whole, fraction) = match mantissa.iter().position(|&byte| byte == b'.') {
        Some(at) => (&mantissa[..at], &mantissa[at + 1..]),
        None => (mantissa, &[][..]),
    };
    let all = whole.iter().chain(fraction).copied();
    if whole.is_empty() || !all.clone().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    out.extend_from_slice(&text[..text.len() - unsigned.len()]);
    let Some(leading) = all.clone().position(|digit| digit != b'0') else {
        out.extend_from_slice(b"0.0");
        return Some(());
    };
    let count = whole.len() + fraction.len() - leading - all.clone().rev().position(|digit| digit != b'0')?;
    let mut digits = all.skip(leading).take(count);
    let magnitude = whole.len() as i64 - leading as i64 - 1 + exponent;
    let plain = (-3..7).contains(&magnitude);
    if plain && magnitude < 0 {
        out.extend_from_slice(&b"0.00"[..(1 - magnitude) as usize]);
    } else {
        let before_point = if plain { magnitude as usize + 1 } else { 1 };
        out.extend((0..before_point).map(|_| digits.next().unwrap_or(b'0')));
        out.extend_from_slice(&[b'.', digits.next().unwrap_or(b'0')]);
    }
    out.extend(digits);
    if !plain {
        out.push(b'E');
        push_integer(out, magnitude);
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut out = Vec::new();
        write(&mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn floats_are_spelled_as_in_java() {
        for (text, java) in [
            ("0", "0.0"),
            ("-0", "-0.0"),
            ("100", "100.0"),
            ("1.10", "1.1"),
            ("9999999", "9999999.0"),
            ("1e+07", "1.0E7"),
            ("0.001", "0.001"),
            ("0.25", "0.25"),
            ("0.0001", "1.0E-4"),
            ("-123456789.12345679", "-1.2345678912345679E8"),
            ("-Infinity", "\"-Infinity\""),
        ] {
            assert_eq!(written(|out| Json::float(out, text.as_bytes(), false).unwrap()), java);
        }
    }

    #[test]
    fn keys_are_escaped_as_by_jackson() {
        let key = written(|out| KeyJson::string(out, "\u{1f}\u{7f}/é😀 and then 😀".as_bytes()));
        assert_eq!(key, "\"\\u001F\u{7f}/é\\uD83D\\uDE00 and then \\uD83D\\uDE00\"");
    }

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn any_string_reads_back(text in "(?s).{0,40}") {
            for json in [written(|out| Json::string(out, text.as_bytes())), written(|out| KeyJson::string(out, text.as_bytes()))] {
                prop_assert_eq!(&serde_json::from_str::<String>(&json).unwrap(), &text);
            }
        }

        #[test]
        fn any_float_reads_back(number in proptest::num::f64::ANY.prop_filter("finite", |number| number.is_finite())) {
            for text in [format!("{number}"), format!("{number:e}")] {
                let json = written(|out| Json::float(out, text.as_bytes(), false).unwrap());
                prop_assert_eq!(json.parse::<f64>().unwrap().to_bits(), number.to_bits());
            }
        }
    }
}

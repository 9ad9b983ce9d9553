//! The encodings. Whatever writes a record is generic over [`Wire`], so each encoding compiles to straight-line code.

mod avro;
mod avro_reader;
mod avro_schema;
mod codec;
mod infer;
mod json;
mod schema;
mod text;
mod tree;

use std::io::{Cursor, Write};

pub(crate) use avro::Avro;
pub(crate) use avro_reader::AvroSchemas;
pub(crate) use avro_schema::avro_name;
pub use codec::Registration;
pub(crate) use codec::{Codec, Part, Registry};
pub(crate) use json::{Json, KeyJson, push_base64};
pub(crate) use schema::{Kind, Schema};
pub(crate) use text::Text;
pub(crate) use tree::write_tree;

/// Appends the parts of a value to a buffer. `first` is true for the first member of an array or map.
pub(crate) trait Wire {
    const IS_JSON: bool;

    /// Punctuation and field names, which only JSON spells out.
    fn syntax(out: &mut Vec<u8>, json: &[u8]);
    /// An optional value that is absent.
    fn null(out: &mut Vec<u8>);
    /// Precedes an optional value that is present.
    fn present(out: &mut Vec<u8>);
    fn boolean(out: &mut Vec<u8>, value: bool);
    fn integer(out: &mut Vec<u8>, value: i64);
    /// An integer, from its decimal digits. `None` if they are not.
    fn digits(out: &mut Vec<u8>, text: &[u8]) -> Option<()>;
    /// A floating-point number, from its decimal digits. `None` if they are not.
    fn float(out: &mut Vec<u8>, text: &[u8], single: bool) -> Option<()>;
    fn string(out: &mut Vec<u8>, text: &[u8]);
    fn bytes(out: &mut Vec<u8>, bytes: &[u8]);
    /// Precedes each member of an array or map.
    fn member(out: &mut Vec<u8>, first: bool);
    /// Ends an array or map, which JSON does with `bracket`.
    fn close(out: &mut Vec<u8>, bracket: u8);

    #[inline]
    fn optional_integer(out: &mut Vec<u8>, value: Option<i64>) {
        match value {
            None => Self::null(out),
            Some(value) => {
                Self::present(out);
                Self::integer(out, value);
            }
        }
    }
}

#[inline]
pub(crate) fn push_integer(out: &mut Vec<u8>, value: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Writes a finite number with the fewest digits that give it back.
pub(crate) fn push_double<W: Wire>(out: &mut Vec<u8>, number: f64) {
    let mut digits = Cursor::new([0; 32]);
    write!(digits, "{number:e}").expect("a double has at most 24 characters");
    W::float(out, &digits.get_ref()[..digits.position() as usize], false).expect("a finite double is a number");
}

pub(crate) fn parse<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// `"name":`, after a comma unless it is the first field.
pub(crate) fn field_label(name: &str, first: bool) -> Box<[u8]> {
    let mut label = if first { Vec::new() } else { vec![b','] };
    KeyJson::string(&mut label, name.as_bytes());
    label.push(b':');
    label.into()
}

pub(crate) fn push_hex(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend(
        bytes.iter().flat_map(|byte| [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)])),
    );
}

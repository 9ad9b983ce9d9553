//! Reads what PostgreSQL sends. No parser here trusts a length or count before the bytes behind it have arrived.

pub mod array;
pub mod copy;
pub mod hstore;
pub mod pgoutput;

/// One column of one row, in PostgreSQL's text form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Null,
    /// A TOAST value that an update left alone, which PostgreSQL does not send.
    Unchanged,
    Text(&'a [u8]),
}

/// Says what was malformed, never what it held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(pub(crate) &'static str);

/// Appends the rest of a double-quoted string to `into`, without its backslashes, and returns what follows it.
fn unquote<'a>(mut text: &'a [u8], into: &mut Vec<u8>) -> Result<&'a [u8], ParseError> {
    const UNCLOSED: ParseError = ParseError("a quoted string does not end");
    loop {
        let at = memchr::memchr2(b'"', b'\\', text).ok_or(UNCLOSED)?;
        into.extend_from_slice(&text[..at]);
        if text[at] == b'"' {
            return Ok(&text[at + 1..]);
        }
        into.push(*text.get(at + 1).ok_or(UNCLOSED)?);
        text = &text[at + 2..];
    }
}

//! The rows of `COPY ... TO STDOUT` in its text format.

use super::{ParseError, Value};

/// Replaces the contents of `into` with the values of `line`, which has no newline and is unescaped in place.
pub fn read_row<'a>(mut line: &'a mut [u8], into: &mut Vec<Value<'a>>) -> Result<(), ParseError> {
    into.clear();
    loop {
        let stop = memchr::memchr2(b'\t', b'\\', line).unwrap_or(line.len());
        let escaped = line.get(stop) == Some(&b'\\');
        let end = if escaped { memchr::memchr(b'\t', &line[stop..]).map_or(line.len(), |at| stop + at) } else { stop };
        let (field, rest) = line.split_at_mut(end);
        into.push(match field {
            _ if !escaped => Value::Text(field),
            [b'\\', b'N'] => Value::Null,
            _ => Value::Text(unescape(field, stop)?),
        });
        match rest {
            [] => return Ok(()),
            [_tab, rest @ ..] => line = rest,
        }
    }
}

fn unescape(field: &mut [u8], first_backslash: usize) -> Result<&[u8], ParseError> {
    let (mut read, mut write) = (first_backslash, first_backslash);
    while read < field.len() {
        field[write] = match field.get(read + 1) {
            Some(b'\\') => b'\\',
            Some(b'n') => b'\n',
            Some(b't') => b'\t',
            Some(b'r') => b'\r',
            Some(b'b') => 0x08,
            Some(b'f') => 0x0c,
            Some(b'v') => 0x0b,
            _ => return Err(ParseError("a COPY row has an escape that PostgreSQL does not write")),
        };
        (read, write) = (read + 2, write + 1);
        let run = memchr::memchr(b'\\', &field[read..]).unwrap_or(field.len() - read);
        field.copy_within(read..read + run, write);
        (read, write) = (read + run, write + run);
    }
    Ok(&field[..write])
}

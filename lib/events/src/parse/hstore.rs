//! The text form of an `hstore`: `"a"=>"1", "b"=>NULL`.

use super::{ParseError, unquote};

const MALFORMED: ParseError = ParseError("an hstore is malformed");

/// Calls `each` with every key and its value.
pub fn walk(
    mut text: &[u8],
    scratch: &mut Vec<u8>,
    mut each: impl FnMut(&[u8], Option<&[u8]>),
) -> Result<(), ParseError> {
    while !text.is_empty() {
        scratch.clear();
        text = unquote(text.strip_prefix(b"\"").ok_or(MALFORMED)?, scratch)?;
        let key_length = scratch.len();
        if let Some(rest) = text.strip_prefix(b"=>NULL") {
            each(scratch, None);
            text = rest;
        } else {
            text = unquote(text.strip_prefix(b"=>\"").ok_or(MALFORMED)?, scratch)?;
            each(&scratch[..key_length], Some(&scratch[key_length..]));
        }
        text = text.strip_prefix(b", ").unwrap_or(text);
    }
    Ok(())
}

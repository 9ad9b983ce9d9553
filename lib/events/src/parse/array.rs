//! PostgreSQL's text form of an array: `{1,NULL,"a b"}`, nested once for each dimension.

use super::{ParseError, unquote};

/// PostgreSQL's own limit.
const MAX_DIMENSIONS: usize = 6;

const MALFORMED: ParseError = ParseError("an array is malformed");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Open,
    Close,
    Null,
    Element(&'a [u8]),
}

/// Calls `each` with every token of `text`. Bounds, as in `[5:6]={1,2}`, are skipped.
pub fn walk<E: From<ParseError>>(
    text: &[u8],
    delimiter: u8,
    scratch: &mut Vec<u8>,
    mut each: impl FnMut(Token<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let mut rest = match text {
        [b'[', ..] => &text[memchr::memchr(b'=', text).ok_or(MALFORMED)? + 1..],
        _ => text,
    };
    let mut depth = 0;
    loop {
        match rest {
            [b'{', after @ ..] if depth < MAX_DIMENSIONS => {
                each(Token::Open)?;
                (rest, depth) = (after, depth + 1);
                if !rest.starts_with(b"}") {
                    continue;
                }
            }
            _ if depth == 0 => return Err(MALFORMED.into()),
            [b'"', after @ ..] => {
                scratch.clear();
                rest = unquote(after, scratch)?;
                each(Token::Element(scratch))?;
            }
            _ => {
                let end = rest.iter().position(|&byte| byte == delimiter || byte == b'}').ok_or(MALFORMED)?;
                match &rest[..end] {
                    [] | [b'{', ..] => return Err(MALFORMED.into()),
                    b"NULL" => each(Token::Null)?,
                    element => each(Token::Element(element))?,
                }
                rest = &rest[end..];
            }
        }
        while let [b'}', after @ ..] = rest {
            each(Token::Close)?;
            (rest, depth) = (after, depth - 1);
            if depth == 0 {
                return if rest.is_empty() { Ok(()) } else { Err(MALFORMED.into()) };
            }
        }
        rest = rest.strip_prefix(&[delimiter]).ok_or(MALFORMED)?;
    }
}

//! Keeps a user's SQL filter inside the parentheses that it is put in.
//!
//! This is no parser: PostgreSQL judges the expression. It only refuses what could end the expression, hide the rest
//! of the statement or read another table, and any text that PostgreSQL might split into tokens differently.

use crate::limits;

/// Why a filter is not one expression. It reads as the end of a sentence about the filter, and quotes none of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotOneExpression {
    #[error("is empty")]
    Empty,
    #[error("is longer than {} characters", limits::EXPRESSION)]
    TooLong,
    #[error("has unbalanced parentheses or brackets")]
    Unbalanced,
    #[error("has a quote that is never closed")]
    OpenQuote,
    #[error("has a backslash before a quote; write a quote inside a string as ''")]
    EscapedQuote,
    #[error("may not hold a comment")]
    Comment,
    #[error("may not hold a subquery")]
    Subquery,
    #[error("must be one expression, with no {0:?} outside quotes")]
    Stray(char),
}

/// Reserved words that read the clock, as `now()` does.
const CLOCKS: [&str; 5] = ["current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"];

pub fn check(filter: &str) -> Result<(), NotOneExpression> {
    identifiers(filter).map(drop)
}

/// The names that may be columns, as the catalog would spell them. Keywords are among them, so match them against the
/// table's columns. Names of functions and of cast types are left out.
pub fn identifiers(filter: &str) -> Result<Vec<String>, NotOneExpression> {
    names(filter).map(|names| names.plain)
}

/// The names that may be functions. Keywords are among them.
pub fn calls(filter: &str) -> Vec<String> {
    names(filter).map(|names| names.called).unwrap_or_default()
}

#[derive(Default)]
struct Names {
    plain: Vec<String>,
    called: Vec<String>,
}

fn names(filter: &str) -> Result<Names, NotOneExpression> {
    use NotOneExpression::*;
    if filter.chars().count() > limits::EXPRESSION {
        return Err(TooLong);
    }
    if filter.contains('\0') {
        return Err(Stray('\0'));
    }
    let (mut names, mut open, mut after_cast) = (Names::default(), Vec::new(), false);
    let mut rest = filter.trim_ascii();
    while let Some(c) = rest.chars().next() {
        let mut name = None;
        let length = match c {
            '\'' => quoted_length(rest)?,
            '"' => {
                let length = quoted_length(rest)?;
                name = Some(rest[1..length - 1].replace("\"\"", "\""));
                length
            }
            '0'..='9' => rest.find(|c: char| !is_word(c)).unwrap_or(rest.len()),
            c if is_word(c) => {
                let length = rest.find(|c: char| !is_word(c) && c != '$').unwrap_or(rest.len());
                let word = rest[..length].to_ascii_lowercase();
                if word == "select" || word == "table" {
                    return Err(Subquery);
                }
                name = Some(word);
                length
            }
            '(' | '[' => {
                open.push(if c == '(' { ')' } else { ']' });
                1
            }
            ')' | ']' if open.pop() != Some(c) => return Err(Unbalanced),
            ';' | '$' | '\\' => return Err(Stray(c)),
            ',' if open.is_empty() => return Err(Stray(c)),
            _ if rest.starts_with("--") || rest.starts_with("/*") => return Err(Comment),
            _ if rest.starts_with("::") => 2,
            _ => 1,
        };
        let (token, tail) = rest.split_at(length);
        rest = tail.trim_ascii_start();
        match name.filter(|_| !after_cast && !rest.starts_with('\'')) {
            Some(_) if CLOCKS.iter().any(|clock| token.eq_ignore_ascii_case(clock)) => names.called.push("now".into()),
            Some(name) if rest.starts_with('(') => names.called.push(name),
            name => names.plain.extend(name),
        }
        after_cast = token == "::";
    }
    match (filter.trim_ascii().is_empty(), open.is_empty()) {
        (true, _) => Err(Empty),
        (_, false) => Err(Unbalanced),
        _ => Ok(names),
    }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii()
}

/// The bytes of the string or name that `text` starts with, its quotes included.
fn quoted_length(text: &str) -> Result<usize, NotOneExpression> {
    let (bytes, mut at, mut escaped) = (text.as_bytes(), 1, false);
    let quote = bytes[0];
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        if byte == quote {
            // Whether this ends the string depends on its prefix and on a server setting.
            if escaped && quote == b'\'' {
                return Err(NotOneExpression::EscapedQuote);
            }
            if bytes.get(at) != Some(&quote) {
                return Ok(at);
            }
            at += 1;
        }
        escaped = byte == b'\\' && !escaped;
    }
    Err(NotOneExpression::OpenQuote)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{NotOneExpression::*, *};

    #[test]
    fn lists_the_columns_of_an_expression() {
        for (filter, expected) in [
            ("Region = 'eu'", &["region"][..]),
            (r#"lower("Ev""il") LIKE 'a\_b); --' "#, &["Ev\"il"]),
            ("(a, b$) = (1e5, 'it''s')", &["a", "b$"]),
            ("größe::text = date '2020-01-01' and x[1] > 0", &["größe", "and", "x"]),
        ] {
            assert_eq!(identifiers(filter).unwrap(), expected, "{filter}");
        }
    }

    #[test]
    fn lists_the_functions_of_an_expression() {
        assert_eq!(calls("Lower (v) = v::varchar(9) OR at > CURRENT_DATE OR \"localtime\""), ["lower", "now"]);
    }

    #[test]
    fn refuses_whatever_could_leave_the_parentheses() {
        for (filter, expected) in [
            (" ", Empty),
            ("true), other WHERE (true", Unbalanced),
            ("(a]", Unbalanced),
            ("(a", Unbalanced),
            ("a; b", Stray(';')),
            ("a, b", Stray(',')),
            ("a = $$($$", Stray('$')),
            ("a = 1$x$", Stray('$')),
            ("a -- b", Comment),
            ("a */* b", Comment),
            ("a = 'b", OpenQuote),
            (r"a = E'\''", EscapedQuote),
            ("a IN (SELECT 1)", Subquery),
            ("a IN (TABLE b)", Subquery),
        ] {
            assert_eq!(check(filter), Err(expected), "{filter}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_can_be_a_string_and_none_panics(text in r#"[a-c'"()\[\];$*/ é-]{0,20}"#) {
            let _ = check(&text);
            prop_assert_eq!(identifiers(&format!("v = '{}'", text.replace('\'', "''"))), Ok(vec!["v".to_owned()]));
        }
    }
}

//! From Debezium's regular expressions over `schema.table[.column]` to names with stars, where they mean the same.

use std::{iter::Peekable, str::Chars};

use tailrace_spec::{TableName, TablePattern, limits};

/// A table's name in which `*` stands for any characters.
#[derive(Clone, Debug, PartialEq)]
pub struct Glob(pub TableName);

impl Glob {
    pub fn new(schema: &str, name: &str) -> Self {
        Self(TableName::new(schema, name))
    }

    pub fn is_exact(&self) -> bool {
        !self.0.schema.contains('*') && !self.0.name.contains('*')
    }

    pub fn pattern(&self) -> TablePattern {
        let pieces = |part: &str| part.split('*').map(Into::into).collect();
        TablePattern::from_pieces(pieces(&self.0.schema), pieces(&self.0.name)).expect("no part is empty")
    }

    /// Whether it matches every table that `other` does. Only a star can match a star.
    pub fn covers(&self, other: &Self) -> bool {
        self.pattern().matches(&other.0)
    }

    /// Whether some table could match both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let part = |a: &str, b: &str| match (a.contains('*'), b.contains('*')) {
            (true, true) => {
                let agree = |(x, y): &(char, char)| *x != '*' && *y != '*';
                a.chars().zip(b.chars()).take_while(agree).all(|(x, y)| x == y)
                    && a.chars().rev().zip(b.chars().rev()).take_while(agree).all(|(x, y)| x == y)
            }
            (true, false) => Self::new("s", a).covers(&Self::new("s", b)),
            (false, _) => Self::new("s", b).covers(&Self::new("s", a)),
        };
        part(&self.0.schema, &other.0.schema) && part(&self.0.name, &other.0.name)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Literal(char),
    /// `.`
    Any,
    /// `.*`
    Star,
    /// `.+`
    Plus,
}

/// The names of `N` parts that a regular expression matches, if stars can say it. Names are taken to hold no dot, and
/// an unescaped `.` to be meant as the one between two parts.
pub fn names<const N: usize>(regex: &str) -> Option<Vec<[String; N]>> {
    let mut chars = regex.chars().peekable();
    let sequences = alternatives(&mut chars, 0).filter(|_| chars.next().is_none())?;
    let mut found = Vec::new();
    for tokens in sequences {
        let stars = tokens.iter().filter(|token| **token == Token::Star).count();
        let splits = (stars <= 8 && tokens.len() <= limits::TABLE_PATTERN).then(|| splits(&tokens, N))?;
        let names: Vec<[String; N]> = splits.into_iter().filter_map(|parts| parts.try_into().ok()).collect();
        if names.is_empty() {
            return None;
        }
        for name in names {
            if !found.contains(&name) {
                found.push(name);
            }
        }
    }
    Some(found)
}

pub fn tables(regex: &str) -> Option<Vec<Glob>> {
    Some(names(regex)?.iter().map(|[schema, name]| Glob::new(schema, name)).collect())
}

/// Every way to read the tokens as `count` parts. A dot between two parts may hide inside a star.
fn splits(tokens: &[Token], count: usize) -> Vec<Vec<String>> {
    if count == 1 {
        return Vec::from_iter(part(tokens).map(|part| vec![part]));
    }
    let mut found = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let (head, tail) = match token {
            Token::Literal('.') | Token::Any => (&tokens[..at], &tokens[at + 1..]),
            Token::Star => (&tokens[..=at], &tokens[at..]),
            _ => continue,
        };
        if let Some(head) = part(head) {
            found.extend(splits(tail, count - 1).into_iter().map(|rest| [vec![head.clone()], rest].concat()));
        }
    }
    found
}

fn part(tokens: &[Token]) -> Option<String> {
    let character = |token: &Token| match token {
        Token::Star => Some('*'),
        Token::Plus if tokens.len() == 1 => Some('*'),
        Token::Literal(c) if !matches!(c, '.' | '*' | '\0') => Some(*c),
        _ => None,
    };
    tokens.iter().map(character).collect::<Option<String>>().filter(|part| !part.is_empty())
}

/// Multiplies out groups, up to the next `)`.
fn alternatives(chars: &mut Peekable<Chars<'_>>, depth: usize) -> Option<Vec<Vec<Token>>> {
    let (mut finished, mut current) = (Vec::new(), vec![Vec::new()]);
    while let Some(c) = chars.next_if(|c| *c != ')') {
        let choices = match c {
            '|' => {
                finished.extend(std::mem::replace(&mut current, vec![Vec::new()]));
                continue;
            }
            '^' | '$' => continue,
            '(' if depth < 16 => {
                if chars.next_if_eq(&'?').is_some() {
                    chars.next_if_eq(&':')?;
                }
                alternatives(chars, depth + 1).filter(|_| chars.next().is_some())?
            }
            '.' if chars.next_if_eq(&'*').is_some() => vec![vec![Token::Star]],
            '.' if chars.next_if_eq(&'+').is_some() => vec![vec![Token::Plus]],
            '.' => vec![vec![Token::Any]],
            '\\' => vec![vec![Token::Literal(chars.next().filter(|c| !c.is_alphanumeric())?)]],
            '[' => vec![vec![Token::Literal(chars.next().filter(|c| *c != '^' && chars.next() == Some(']'))?)]],
            '(' | '*' | '+' | '?' | '{' => return None,
            c => vec![vec![Token::Literal(c)]],
        };
        if current.len() * choices.len() + finished.len() > limits::TABLES || current[0].len() > limits::TABLE_PATTERN {
            return None;
        }
        current = current.iter().flat_map(|start| choices.iter().map(|end| [&start[..], end].concat())).collect();
    }
    finished.extend(current);
    Some(finished)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_meaning_of_a_regular_expression_or_gives_up() {
        for (regex, expected) in [
            ("public.orders", Some("public.orders")),
            (r"^public\.(orders|items)$", Some("public.orders public.items")),
            (r"(?:a|b)[.]t_.*", Some("a.t_* b.t_*")),
            (r"public\..+", Some("public.*")),
            ("public.*", Some("public*.*")),
            ("public.order.*", Some("public.order*")),
            (".*", Some("*.*")),
            (".*audit.*", Some("*.*audit* *audit*.*")),
            (r"Sales\.Q 1", Some(r#""Sales"."Q 1""#)),
            ("orders", None),
            (r"public\.t_\d+", None),
            (r"public\.t_[0-9]", None),
            (r"public\.t_.+", None),
            (r"public\.orders?", None),
            (r"public\.(?!tmp).*", None),
            (r"public\.(a", None),
            (r"public\.a)", None),
        ] {
            let spelled =
                |globs: Vec<Glob>| globs.iter().map(|it| it.pattern().to_string()).collect::<Vec<_>>().join(" ");
            assert_eq!(tables(regex).map(spelled).as_deref(), expected, "{regex}");
        }
    }

    #[test]
    fn tells_patterns_that_cannot_meet() {
        for (a, b, expected) in [("a*", "ab*", true), ("a*", "b*", false), ("*a", "*b", false), ("a*", "*b", true)] {
            assert_eq!(Glob::new("s", a).overlaps(&Glob::new("s", b)), expected, "{a} {b}");
        }
    }
}

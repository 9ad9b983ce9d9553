//! Commands given as annotations, so that kubectl alone can give them and a GitOps tool does not revert them.
//!
//! A request is carried out once per value. A value may start with a number, such as the time, which makes a repeat
//! a new request and orders requests that wait together.

use std::{collections::BTreeMap, fmt, str::FromStr};

use jiff::Timestamp;

use crate::{
    ByteSize, TablePattern, row_filter,
    runtime::{Action, GapAnswer, Request},
};

/// `true` stops the worker; removing it, or `false`, starts it again.
pub const SUSPEND: &str = "tailrace.dev/suspend";
/// `[NUMBER] [all | TABLE,...] [where SQL]`
pub const BACKFILL: &str = "tailrace.dev/backfill";
/// `[NUMBER] [now]`
pub const DRAIN: &str = "tailrace.dev/drain";
/// `[NUMBER] [now | accept-gap | resnapshot]`
pub const RESUME: &str = "tailrace.dev/resume";
/// `SIZE until TIME`, such as `80Gi until 2030-01-02T18:00:00Z`
pub const RAISE_CAP: &str = "tailrace.dev/raise-cap";

/// What a resource's annotations ask for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Commands {
    pub suspend: bool,
    /// Oldest first, those already done included.
    pub requests: Vec<Request>,
    pub raise_cap: Option<CapRaise>,
    /// One mistyped annotation does not stop the others.
    pub invalid: Vec<InvalidAnnotation>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("The annotation {annotation} is ignored: {cause}.")]
pub struct InvalidAnnotation {
    pub annotation: &'static str,
    /// Differs with the annotation's value, as a request's id does.
    pub id: String,
    pub cause: String,
}

impl Commands {
    pub fn parse(annotations: &BTreeMap<String, String>) -> Self {
        let mut commands = Self::default();
        let mut requests = Vec::new();
        for annotation in [SUSPEND, RAISE_CAP, DRAIN, RESUME, BACKFILL] {
            let Some(value) = annotations.get(annotation) else { continue };
            let (id, text) = (request_id(annotation, value), value.trim());
            let parsed = match annotation {
                SUSPEND => text.parse().map(|on| commands.suspend = on).map_err(|_| "write true or false".into()),
                RAISE_CAP => text.parse().map(|raise| commands.raise_cap = Some(raise)),
                _ => {
                    let (number, words) = split_number(text);
                    action(annotation, words).map(|action| requests.push((number, Request { id: id.clone(), action })))
                }
            };
            commands.invalid.extend(parsed.err().map(|cause| InvalidAnnotation { annotation, id, cause }));
        }
        requests.sort_by_key(|(number, _)| *number);
        commands.requests = requests.into_iter().map(|(_, request)| request).collect();
        commands
    }
}

/// The annotation and value that ask for an action.
pub fn spell(action: &Action, now: Timestamp) -> (&'static str, String) {
    let (annotation, words) = match action {
        Action::Drain => (DRAIN, "now".to_owned()),
        Action::Resume { gap: None } => (RESUME, "now".to_owned()),
        Action::Resume { gap: Some(GapAnswer::Accept) } => (RESUME, "accept-gap".to_owned()),
        Action::Resume { gap: Some(GapAnswer::Resnapshot) } => (RESUME, "resnapshot".to_owned()),
        Action::Backfill { tables, filter } => {
            let tables = if tables.is_empty() { "all".to_owned() } else { tables.join(",") };
            (BACKFILL, filter.iter().fold(tables, |tables, filter| format!("{tables} where {filter}")))
        }
    };
    (annotation, format!("{}.{:06} {words}", now.as_second(), now.subsec_microsecond()))
}

/// Such as `backfill-3f9c01ab77de`. It holds nothing of the value, which may quote rows.
pub fn request_id(annotation: &str, value: &str) -> String {
    format!("{}-{}", annotation.trim_start_matches("tailrace.dev/"), crate::names::digest(value))
}

/// The leading number in microseconds, if there is one, and the rest.
fn split_number(text: &str) -> (u64, &str) {
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    match first.parse::<f64>() {
        Ok(number) if first.starts_with(|c: char| c.is_ascii_digit()) => ((number * 1e6) as u64, rest.trim_start()),
        _ => (0, text),
    }
}

fn action(annotation: &str, words: &str) -> Result<Action, String> {
    match (annotation, words) {
        (DRAIN, "" | "now" | "true") => Ok(Action::Drain),
        (DRAIN, _) => Err("write a number, such as the output of `date +%s`".into()),
        (RESUME, "" | "now" | "true") => Ok(Action::Resume { gap: None }),
        (RESUME, "accept-gap") => Ok(Action::Resume { gap: Some(GapAnswer::Accept) }),
        (RESUME, "resnapshot") => Ok(Action::Resume { gap: Some(GapAnswer::Resnapshot) }),
        (RESUME, _) => Err("write a number, then accept-gap, resnapshot or nothing".into()),
        _ => backfill(words),
    }
}

fn backfill(mut rest: &str) -> Result<Action, String> {
    let (mut tables, mut filter) = (Vec::new(), None);
    while !rest.is_empty() {
        let mut quoted = false;
        let ends_word = |c: char| {
            quoted ^= c == '"';
            !quoted && (c == ',' || c.is_whitespace())
        };
        let (word, tail) = rest.split_once(ends_word).unwrap_or((rest, ""));
        rest = tail;
        if word.eq_ignore_ascii_case("where") {
            row_filter::check(rest).map_err(|cause| format!("its `where` {cause}"))?;
            filter = Some(rest.trim().to_owned());
            break;
        }
        if !["", "all", "true"].contains(&word) {
            tables.push(word.parse::<TablePattern>().map_err(|error| error.to_string())?.to_string());
        }
    }
    Ok(Action::Backfill { tables, filter })
}

/// A higher WAL cap for a stated time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CapRaise {
    pub cap: ByteSize,
    pub until: Timestamp,
}

impl FromStr for CapRaise {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || match text.split_whitespace().collect::<Vec<_>>()[..] {
            [cap, "until", until] => Some(Self { cap: cap.parse().ok()?, until: until.parse().ok()? }),
            _ => None,
        };
        parse().ok_or_else(|| "write a size and a time with its zone, such as `80Gi until 2030-01-02T18:00:00Z`".into())
    }
}

impl fmt::Display for CapRaise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} until {:.0}", self.cap, self.until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(annotations: &[(&str, &str)]) -> Commands {
        Commands::parse(&annotations.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect())
    }

    fn reread(tables: &[&str], filter: Option<&str>) -> Action {
        Action::Backfill { tables: tables.iter().map(|t| t.to_string()).collect(), filter: filter.map(Into::into) }
    }

    #[test]
    fn reads_what_people_type_and_what_the_cli_writes() {
        for (annotation, value, expected) in [
            (BACKFILL, "1700000000", reread(&[], None)),
            (BACKFILL, "all", reread(&[], None)),
            (BACKFILL, "Orders", reread(&["public.orders"], None)),
            (BACKFILL, "nan", reread(&["public.nan"], None)),
            (BACKFILL, r#"2 a, b.*,"x, where ""y""#, reread(&["public.a", "b.*", r#"public."x, where ""y""#], None)),
            (BACKFILL, "2 t WHERE v in ('a', 'b')", reread(&["public.t"], Some("v in ('a', 'b')"))),
            (BACKFILL, "where id < 5", reread(&[], Some("id < 5"))),
            (DRAIN, "17", Action::Drain),
            (RESUME, "now", Action::Resume { gap: None }),
            (RESUME, "accept-gap", Action::Resume { gap: Some(GapAnswer::Accept) }),
            (RESUME, " 17  resnapshot ", Action::Resume { gap: Some(GapAnswer::Resnapshot) }),
        ] {
            assert_eq!(parse(&[(annotation, value)]).requests[0].action, expected, "{value}");
            let (annotation, value) = spell(&expected, Timestamp::UNIX_EPOCH);
            assert_eq!(parse(&[(annotation, &value)]).requests[0].action, expected, "{value}");
        }
    }

    #[test]
    fn a_mistyped_annotation_asks_for_nothing_and_spares_the_others() {
        for (annotation, value) in [
            (BACKFILL, "t where"),
            (BACKFILL, "t where true) or (true"),
            (BACKFILL, "a.b.c"),
            (RESUME, "acept-gap"),
            (DRAIN, "false"),
            (RAISE_CAP, "80Gi"),
            (RAISE_CAP, "80Gi until 2030-01-02T18:00:00"),
        ] {
            let commands = parse(&[(annotation, value), (SUSPEND, "true")]);
            assert!(commands.suspend && commands.requests.is_empty() && commands.raise_cap.is_none(), "{value}");
            assert_eq!(commands.invalid[0].annotation, annotation);
        }
    }

    #[test]
    fn numbers_order_requests_and_tell_repeats_apart() {
        let requests = parse(&[(DRAIN, "20"), (RESUME, "10")]).requests;
        assert_eq!(requests[1].action, Action::Drain);
        assert_ne!(requests[1].id, parse(&[(DRAIN, "21")]).requests[0].id);
    }

    #[test]
    fn a_raise_is_a_size_and_an_instant() {
        let raise = parse(&[(RAISE_CAP, "80Gi until 2030-01-02T19:00+01:00")]).raise_cap.unwrap();
        assert_eq!(raise.to_string(), "80Gi until 2030-01-02T18:00:00Z");
    }
}

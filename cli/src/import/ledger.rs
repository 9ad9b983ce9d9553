//! The account of a connector's properties: each ends up translated, not needed or unsupported.
//!
//! It reports names and never values, which may be passwords.

use std::{collections::BTreeMap, str::FromStr};

use super::not_needed;

#[derive(Default)]
pub struct Ledger {
    open: BTreeMap<String, String>,
    /// Keys by the reason.
    not_needed: BTreeMap<&'static str, Vec<String>>,
    unsupported: Vec<String>,
    notes: Vec<String>,
}

impl Ledger {
    pub fn new(properties: BTreeMap<String, String>) -> Self {
        let mut ledger = Self::default();
        for (key, value) in properties {
            match value.trim() {
                "" if !key.ends_with(".prefix") => ledger.list(&key, "It is empty"),
                value => drop(ledger.open.insert(key, value.into())),
            }
        }
        ledger
    }

    pub fn peek(&self, key: &str) -> Option<&str> {
        self.open.get(key).map(String::as_str)
    }

    /// The value of a property that the caller translates.
    pub fn take(&mut self, key: &str) -> Option<String> {
        let value = self.open.remove(key)?;
        if has_placeholder(&value) {
            self.refuse(key, "its value is a placeholder; give the real one with --set");
            return None;
        }
        Some(value)
    }

    /// The first of several spellings.
    pub fn take_any(&mut self, keys: &[&str]) -> Option<String> {
        let values: Vec<_> = keys.iter().filter_map(|key| self.take(key)).collect();
        values.into_iter().next()
    }

    /// Takes a property whose value goes into a Secret, and says whether it was there.
    pub fn take_secret(&mut self, key: &str) -> bool {
        self.open.remove(key).is_some()
    }

    pub fn take_number<T: FromStr>(&mut self, key: &str) -> Option<T> {
        let number = self.take(key)?.parse().ok();
        if number.is_none() {
            self.refuse(key, "its value is not a whole number in the range expected");
        }
        number
    }

    pub fn take_flag(&mut self, key: &str) -> Option<bool> {
        self.take_choice(key, &[("true", true), ("false", false)])
    }

    pub fn take_choice<T: Copy>(&mut self, key: &str, choices: &[(&str, T)]) -> Option<T> {
        let value = self.take(key)?;
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&value));
        if found.is_none() {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            self.refuse(key, &format!("only {} can be kept", names.join(", ")));
        }
        found.map(|(_, choice)| *choice)
    }

    pub fn take_list(&mut self, key: &str) -> Option<Vec<String>> {
        Some(self.take(key)?.split(',').map(|item| item.trim().to_owned()).filter(|item| !item.is_empty()).collect())
    }

    /// The open keys that start so.
    pub fn keys(&self, prefix: &str) -> Vec<String> {
        let from = self.open.range(prefix.to_owned()..).map(|(key, _)| key);
        from.take_while(|key| key.starts_with(prefix)).cloned().collect()
    }

    /// Lists a property as not needed, if it is there.
    pub fn skip(&mut self, key: &str, reason: &'static str) {
        if self.open.remove(key).is_some() {
            self.list(key, reason);
        }
    }

    pub fn skip_all(&mut self, prefix: &str, reason: &'static str) {
        self.keys(prefix).iter().for_each(|key| self.skip(key, reason));
    }

    fn list(&mut self, key: &str, reason: &'static str) {
        self.not_needed.entry(reason).or_default().push(printable(key));
    }

    pub fn refuse(&mut self, key: &str, reason: &str) {
        self.open.remove(key);
        self.unsupported.push(format!("{}: {reason}", printable(key)));
    }

    /// Something that the user has to do or check.
    pub fn note(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !self.notes.contains(&text) {
            self.notes.push(text);
        }
    }

    /// The report as YAML comments, and what is unsupported.
    pub fn close(mut self) -> (String, Vec<String>) {
        for (key, value) in std::mem::take(&mut self.open) {
            match not_needed::reason(&key, &value) {
                Some(reason) => self.list(&key, reason),
                None => self.refuse(&key, "Tailrace has no such setting, or cannot keep this value"),
            }
        }
        let not_needed = self.not_needed.iter().map(|(reason, keys)| format!("{reason}: {}.", keys.join(", ")));
        let sections = [
            ("UNSUPPORTED. The records would differ, so the pipeline is suspended:", self.unsupported.clone()),
            ("Before you apply this:", self.notes),
            ("Properties that are not needed:", not_needed.collect()),
        ];
        let mut comments = String::new();
        for (title, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
            comments += &format!("# {title}\n");
            comments.extend(items.iter().map(|item| bullet(item)));
        }
        (comments, self.unsupported)
    }
}

/// A config provider's `${file:...}` or a shell's `${NAME}`, but not a regex's named group.
fn has_placeholder(value: &str) -> bool {
    let mut names = value.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    names.any(|name| name.contains([':', '.']) || !name.contains(char::is_lowercase))
}

/// A hash mask has its salt in the property's name.
fn printable(key: &str) -> String {
    match key.split_once(".with.salt.") {
        Some((start, _)) => format!("{}.with.salt.***", start.escape_debug()),
        None => key.escape_debug().to_string(),
    }
}

/// Splitting at all white space also keeps a line break in the text from ending the comment.
fn bullet(text: &str) -> String {
    let (mut lines, mut line) = (String::new(), "#   -".to_owned());
    for word in text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
        if line.len() + word.len() >= 120 && line.len() > 5 {
            lines += &(std::mem::replace(&mut line, "#    ".into()) + "\n");
        }
        line = line + " " + word;
    }
    lines + &line + "\n"
}

//! Regular expressions over topic names, worked out for each entry of `spec.tables`.

use regex::Regex;

use super::tables::Entry;

/// What a regular expression may hold, besides words, and still treat all tables of a pattern alike.
const GENERIC: [&str; 13] = ["[.]", "[^.]+", "[^.]*", r"[^\.]+", r"[^\.]*", ".*", ".+", r"\.", ".", "(", ")", "^", "$"];

pub struct TopicRegex {
    source: String,
    whole: Regex,
}

impl TopicRegex {
    pub fn new(source: &str) -> Result<Self, String> {
        let whole = Regex::new(&format!("^(?:{source})$"));
        Ok(Self { source: source.into(), whole: whole.map_err(|_| format!("the pattern {source} cannot be read"))? })
    }

    /// The new name of a topic that matches. `replacement` is in Java's syntax.
    pub fn rename(&self, topic: &str, replacement: &str) -> Option<String> {
        let groups = self.whole.captures(topic)?;
        // Here `$1_x` would be a group of that name.
        let numbered = Regex::new(r"\$(\d)|\\(.)").expect("a fixed pattern");
        let replacement = numbered.replace_all(replacement, |found: &regex::Captures<'_>| match found.get(1) {
            Some(number) => format!("${{{}}}", number.as_str()),
            None => found[2].to_owned(),
        });
        let mut renamed = String::new();
        groups.expand(&replacement, &mut renamed);
        Some(renamed)
    }

    /// The same for the topics of an entry, as a value for its `topic`.
    pub fn rename_all(&self, prefix: &str, entry: &Entry, replacement: &str) -> Result<Option<String>, String> {
        let template =
            entry.fields["topic"].as_str().map_or_else(|| format!("{prefix}.{{schema}}.{{table}}"), Into::into);
        let sample = |filler: &str, other: &str| {
            let (schema, table) = (legal(&entry.name.0.schema, filler), legal(&entry.name.0.name, other));
            let renamed = self.rename(&template.replace("{schema}", &schema).replace("{table}", &table), replacement);
            let open = [(&entry.name.0.schema, schema, "{schema}"), (&entry.name.0.name, table, "{table}")];
            let open = open.into_iter().filter(|(pattern, ..)| pattern.contains('*'));
            renamed.map(|topic| open.fold(topic, |topic, (_, name, field)| topic.replace(&name, field)))
        };
        let first = sample("Qs", "Qt");
        let fixed = template.replace("{schema}", &entry.name.0.schema).replace("{table}", &entry.name.0.name);
        if entry.name.is_exact() || first == sample("Zs_1_z", "Zt_2_z") && self.sees_only(&fixed) {
            Ok(first)
        } else {
            let pattern = entry.name.pattern();
            Err(format!("{} may treat the tables of {pattern} differently; list them by name", self.source))
        }
    }

    /// Whether every word that it looks for is in this text, or it rules the text out by how it starts.
    fn sees_only(&self, fixed: &str) -> bool {
        let words = GENERIC.iter().fold(self.source.clone(), |source, generic| source.replace(generic, " "));
        let plain_start = self.source.trim_start_matches('^').replace(r"\.", ".");
        let start = plain_start.chars().take_while(|c| c.is_alphanumeric() || "._-".contains(*c));
        let differs = start.zip(fixed.chars().take_while(|c| *c != '*')).any(|(ours, its)| ours != its && ours != '.');
        words.split(' ').all(|word| fixed.contains(word)) || differs && !self.source.contains(['|', '?', '{'])
    }
}

/// A name as it is in a topic's, with `filler` for each star.
fn legal(name: &str, filler: &str) -> String {
    let keep = |unit: u16| u8::try_from(unit).ok().filter(|b| b.is_ascii_alphanumeric() || b"._-".contains(b));
    name.replace('*', filler).encode_utf16().map(|unit| keep(unit).map_or('_', char::from)).collect()
}

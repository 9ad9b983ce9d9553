//! The names of topics.

use std::collections::{HashMap, hash_map::Entry};

use tailrace_spec::{Table, TableName};

/// `None` when each row chooses its own.
pub fn topic_name(prefix: &str, table: &Table, name: &TableName) -> Option<String> {
    (table.route.is_none() && table.outbox.is_none()).then(|| table_topic(prefix, table, name))
}

/// Refuses tables that share a topic without having asked to.
pub fn check_topics<'a>(
    prefix: &str,
    tables: impl IntoIterator<Item = (&'a Table, &'a TableName)>,
) -> Result<(), String> {
    let mut users = HashMap::new();
    for (table, name) in tables {
        let Some(topic) = topic_name(prefix, table, name) else { continue };
        // Kafka takes `.` and `_` for one character when it checks a new topic's name.
        let meant = table.topic.as_ref().map(|template| fill(template, &name.schema, &name.name));
        match users.entry(topic.replace('.', "_")) {
            Entry::Vacant(entry) => drop(entry.insert((name, meant))),
            Entry::Occupied(entry) => {
                let (other, other_meant) = entry.get();
                let asked = match (&meant, other_meant) {
                    (Some(ours), Some(theirs)) => ours == theirs,
                    (None, None) => false,
                    _ => true,
                };
                if *other != name && !asked {
                    return Err(format!(
                        "Tables {other} and {name} would both be published to the topic {topic}, or to names that Kafka \
                         takes for the same. Give one of them a `topic`."
                    ));
                }
            }
        }
    }
    Ok(())
}

pub(super) fn table_topic(prefix: &str, table: &Table, name: &TableName) -> String {
    match &table.topic {
        Some(template) => fill(template, &sanitized(&name.schema), &sanitized(&name.name)),
        None => default_topic(prefix, name),
    }
}

pub(super) fn default_topic(prefix: &str, name: &TableName) -> String {
    format!("{prefix}.{}.{}", sanitized(&name.schema), sanitized(&name.name))
}

pub(crate) fn is_valid_topic(name: &[u8]) -> bool {
    (1..=249).contains(&name.len()) && name != b"." && name != b".." && name.iter().all(is_allowed)
}

fn is_allowed(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-')
}

fn fill(template: &str, schema: &str, table: &str) -> String {
    template.replace("{schema}", schema).replace("{table}", table)
}

/// Debezium replaces each UTF-16 unit, so an emoji becomes two underscores.
fn sanitized(name: &str) -> String {
    name.encode_utf16().map(|unit| u8::try_from(unit).ok().filter(is_allowed).map_or('_', char::from)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(topic: Option<&str>) -> Table {
        Table { topic: topic.map(str::to_owned), ..Table::default() }
    }

    #[test]
    fn odd_characters_become_underscores() {
        let topic =
            |template, schema, name| topic_name("lab", &entry(template), &TableName::new(schema, name)).unwrap();
        assert_eq!(topic(None, "My Schema", "dash-ed$"), "lab.My_Schema.dash-ed_");
        assert_eq!(topic(None, "public", "e😀"), "lab.public.e__");
        assert_eq!(topic(Some("{schema}-{table}"), "{table}", "a b"), "_table_-a_b");
    }

    #[test]
    fn tables_share_a_topic_only_on_request() {
        for (template, first, second, allowed) in [
            (None, "日本", "中国", false),
            (None, "a.b", "a_b", false),
            (Some("x.{table}"), "a b", "a_b", false),
            (Some("all"), "a", "b", true),
            (None, "a", "b", true),
        ] {
            let (table, names) = (entry(template), [first, second].map(|name| TableName::new("public", name)));
            assert_eq!(check_topics("lab", names.iter().map(|name| (&table, name))).is_ok(), allowed, "{first}");
        }
    }
}

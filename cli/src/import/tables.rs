//! Which tables are captured, and their entries in `spec.tables`.

use serde_json::{Value, json};

use super::{
    ledger::Ledger,
    patterns::{self, Glob},
};

pub struct Tables {
    /// The connector's topic prefix.
    pub prefix: String,
    /// A narrower entry stands before the pattern that it came from.
    pub list: Vec<Entry>,
    except: Vec<Glob>,
}

#[derive(Clone)]
pub struct Entry {
    pub name: Glob,
    /// The entry's fields, but for `name` and `except`.
    pub fields: Value,
}

/// What a list of regular expressions matches. Each one that has no equivalent is reported.
pub fn listed<T>(ledger: &mut Ledger, keys: &[&str], read: impl Fn(&str) -> Option<Vec<T>>) -> Option<Vec<T>> {
    let (key, regexes) = keys.iter().find_map(|key| Some((key, ledger.take_list(key)?)))?;
    Some(regexes.iter().flat_map(|regex| matched(ledger, key, regex, &read)).collect())
}

pub fn matched<T>(ledger: &mut Ledger, key: &str, regex: &str, read: impl Fn(&str) -> Option<Vec<T>>) -> Vec<T> {
    if regex.contains(char::is_uppercase) {
        ledger.note("Debezium ignores case in names, and Tailrace does not. Check that capitals are as in PostgreSQL.");
    }
    read(regex).unwrap_or_else(|| {
        ledger.refuse(key, &format!("the pattern {regex} cannot be said with names and *; list what it matches"));
        Vec::new()
    })
}

impl Tables {
    pub fn selected(ledger: &mut Ledger, prefix: &str) -> Self {
        let schemas = |regex: &str| Some(patterns::names(regex)?.iter().map(|[name]| Glob::new(name, "*")).collect());
        let everything = || vec![Glob::new("*", "*")];
        let included = listed(ledger, &["table.include.list", "table.whitelist"], patterns::tables);
        let in_schemas: Option<Vec<Glob>> = listed(ledger, &["schema.include.list", "schema.whitelist"], schemas);
        let mut except =
            listed(ledger, &["table.exclude.list", "table.blacklist"], patterns::tables).unwrap_or_default();
        except.extend(listed(ledger, &["schema.exclude.list", "schema.blacklist"], schemas).unwrap_or_default());
        // An exception in the wrong case would publish a table, and nothing would say so.
        let lower: Vec<_> =
            except.iter().map(|it| Glob::new(&it.0.schema.to_lowercase(), &it.0.name.to_lowercase())).collect();
        except.extend(lower.into_iter().filter(|glob| !except.contains(glob)).collect::<Vec<_>>());

        let mut tables = Self { prefix: prefix.into(), list: Vec::new(), except };
        let in_schemas = in_schemas.unwrap_or_else(everything);
        for table in included.unwrap_or_else(everything) {
            for schema in in_schemas.iter().filter(|schema| schema.overlaps(&table)) {
                if schema.covers(&table) {
                    tables.include(table.clone());
                } else if Glob::new(&table.0.schema, "*").covers(schema) {
                    tables.include(Glob::new(&schema.0.schema, &table.0.name));
                } else {
                    ledger.refuse("schema.include.list", "it overlaps only partly with table.include.list");
                }
            }
        }
        if tables.list.is_empty() {
            ledger.refuse("table.include.list", "no table is left, so spec.tables has a stand-in");
            tables.list.push(Entry { name: Glob::new("public", "replace_me"), fields: json!({}) });
        }
        tables
    }

    fn include(&mut self, name: Glob) {
        if !self.is_excepted(&name) && !self.list.iter().any(|entry| entry.name == name) {
            self.list.push(Entry { name, fields: json!({}) });
        }
    }

    fn is_excepted(&self, name: &Glob) -> bool {
        self.except.iter().any(|except| except.covers(name))
    }

    /// The entries of exactly the captured tables that `wanted` matches, splitting one off a wider pattern if need
    /// be. Nothing, if no set of entries can say that.
    pub fn narrowed(&mut self, wanted: &Glob) -> Option<Vec<&mut Entry>> {
        let covering = self.list.iter().enumerate().filter(|(_, entry)| entry.name.covers(wanted));
        let narrowest = covering.reduce(|best, next| if best.1.name.covers(&next.1.name) { next } else { best });
        let wider = narrowest.map(|(at, _)| at);
        let partly =
            |entry: &Entry| entry.name.overlaps(wanted) && !entry.name.covers(wanted) && !wanted.covers(&entry.name);
        if self.list.iter().any(partly) {
            return None;
        }
        if let Some(at) = wider.filter(|_| !self.is_excepted(wanted) && self.list.iter().all(|it| it.name != *wanted)) {
            self.list.insert(at, Entry { name: wanted.clone(), ..self.list[at].clone() });
        }
        Some(self.list.iter_mut().filter(|entry| wanted.covers(&entry.name)).collect())
    }

    pub fn entries(&self) -> Value {
        let entry = |Entry { name, fields }: &Entry| {
            let mut entry = json!({ "name": name.pattern() });
            let except: Vec<_> = self.except.iter().filter(|except| except.overlaps(name)).map(Glob::pattern).collect();
            if !except.is_empty() {
                entry["except"] = json!(except);
            }
            fields.as_object().into_iter().flatten().for_each(|(field, value)| entry[field] = value.clone());
            entry
        };
        // An earlier pattern wins, so the wider ones go last.
        let mut list: Vec<_> = self.list.iter().collect();
        let patterns: Vec<_> = self.list.iter().filter(|entry| !entry.name.is_exact()).collect();
        list.sort_by_cached_key(|entry| patterns.iter().filter(|other| entry.name.covers(&other.name)).count());
        list.into_iter().map(entry).collect()
    }
}

impl Entry {
    /// The column behind a field, which an earlier transform may have renamed.
    pub fn column_of(&self, field: &str) -> String {
        let mut renames = self.fields["rename"].as_object().into_iter().flatten();
        renames.find(|(_, new)| *new == field).map_or(field, |(column, _)| column).to_owned()
    }

    pub fn push(&mut self, field: &str, column: &str) {
        let mut columns = self.fields[field].as_array().cloned().unwrap_or_default();
        if !columns.contains(&column.into()) {
            columns.push(column.into());
        }
        self.fields[field] = columns.into();
    }
}

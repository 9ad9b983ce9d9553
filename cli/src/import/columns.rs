//! Settings that Debezium gives by table or by column.

use serde_json::{Value, json};

use super::{
    Draft,
    patterns::{self, Glob},
    tables::{Entry, listed, matched},
};

pub fn translate(draft: &mut Draft) {
    exclusions(draft);
    inclusions(draft);
    masks(draft);
    keys(draft);
    identities(draft);
}

/// A column's own name may hold no star.
fn columns(regex: &str) -> Option<Vec<(Glob, String)>> {
    let all = patterns::names(regex)?;
    all.into_iter()
        .map(|[schema, table, name]| (!name.contains('*')).then(|| (Glob::new(&schema, &table), name)))
        .collect()
}

fn apply(draft: &mut Draft, key: &str, tables: &Glob, change: impl FnMut(&mut Entry)) {
    match draft.tables.narrowed(tables) {
        Some(entries) if entries.is_empty() => {
            draft.ledger.note(format!("Settings for {} were left out, since it is not captured.", tables.pattern()))
        }
        Some(entries) => entries.into_iter().for_each(change),
        None => {
            draft.ledger.refuse(key, &format!("{} cuts across a captured pattern; name its tables", tables.pattern()))
        }
    }
}

fn exclusions(draft: &mut Draft) {
    let keys = ["column.exclude.list", "column.blacklist"];
    for (tables, column) in listed(&mut draft.ledger, &keys, columns).unwrap_or_default() {
        if !tables.is_exact() {
            let reason =
                format!("Tailrace halts on a table that lacks an excluded column; name those that have {column}");
            draft.ledger.refuse(keys[0], &reason);
        }
        apply(draft, keys[0], &tables, |entry| entry.push("excludeColumns", &column));
    }
}

/// `columns` goes into the publication. A table whose list ends in `.*` keeps all of its own.
fn inclusions(draft: &mut Draft) {
    let keys = ["column.include.list", "column.whitelist"];
    let Some(included) = listed(&mut draft.ledger, &keys, patterns::names::<3>) else { return };
    let included: Vec<_> =
        included.into_iter().map(|[schema, table, name]| (Glob::new(&schema, &table), name)).collect();
    let whole = |name: &Glob| included.iter().any(|(tables, column)| column == "*" && tables.covers(name));
    for (tables, column) in included.iter().filter(|(tables, _)| !whole(tables)) {
        if !tables.is_exact() || column.contains('*') {
            draft.ledger.refuse(keys[0], "each table and each column has to be named");
        } else {
            apply(draft, keys[0], tables, |entry| entry.push("columns", column));
        }
    }
    if draft.tables.list.iter().any(|entry| entry.fields["columns"].is_null() && !whole(&entry.name)) {
        draft.ledger.refuse(keys[0], "it leaves some captured table without columns");
    }
    if draft.take_over && draft.tables.list.iter().any(|entry| entry.fields["columns"].is_array()) {
        draft.ledger.refuse(keys[0], "an adopted publication is not altered; use column.exclude.list for the others");
    }
}

fn masks(draft: &mut Draft) {
    for key in [draft.ledger.keys("column.truncate.to."), draft.ledger.keys("column.mask.")].concat() {
        let length = |prefix| key.strip_prefix(prefix)?.strip_suffix(".chars")?.parse::<u16>().ok();
        let mask = match (length("column.truncate.to."), length("column.mask.with.")) {
            (Some(length), _) => json!({ "truncate": length }),
            (_, Some(length)) => json!({ "replace": "*".repeat(length.into()) }),
            _ if key.starts_with("column.mask.hash.") => {
                let name = draft.secret("masks", "a long random text as salt")["name"].take();
                json!({ "hash": { "secretKeyRef": { "name": name, "key": "salt" } } })
            }
            _ => continue,
        };
        for (tables, column) in listed(&mut draft.ledger, &[&key], columns).unwrap_or_default() {
            let mut mask = mask.clone();
            if !tables.is_exact() {
                mask["optional"] = true.into();
            }
            apply(draft, &key, &tables, |entry| entry.fields["mask"][&column] = mask.clone());
        }
        if mask.get("replace").is_some() {
            draft.ledger.note("A mask leaves a null as it is, where Debezium gave asterisks.");
        }
        if mask.get("hash").is_some() {
            draft.ledger.refuse(&key, "the columns are hashed, but with HMAC-SHA-256, which gives other values");
        }
    }
}

/// `schema.table:a,b;schema.other:c`
fn keys(draft: &mut Draft) {
    const KEY: &str = "message.key.columns";
    for item in draft.ledger.take(KEY).unwrap_or_default().split(';').filter(|item| !item.trim().is_empty()) {
        let (regex, columns) = item.rsplit_once(':').unwrap_or((item, ""));
        let named =
            |regex: &str| patterns::names::<1>(regex).filter(|names| names.len() == 1 && !names[0][0].contains('*'));
        let columns: Vec<_> =
            columns.split(',').flat_map(|it| matched(&mut draft.ledger, KEY, it.trim(), named)).collect();
        let key: Value = columns.into_iter().flatten().collect();
        for tables in matched(&mut draft.ledger, KEY, regex.trim(), patterns::tables) {
            apply(draft, KEY, &tables, |entry| entry.fields["key"] = key.clone());
        }
        draft.ledger.note("Each `key` must be unique and inside the table's replica identity; `tailrace plan` checks.");
    }
}

/// `schema.table:FULL,schema.other:DEFAULT`
fn identities(draft: &mut Draft) {
    const KEY: &str = "replica.identity.autoset.values";
    for item in draft.ledger.take_list(KEY).unwrap_or_default() {
        let (regex, identity) = match item.rsplit_once(':') {
            Some((regex, identity)) if identity.trim().eq_ignore_ascii_case("FULL") => (regex, "Full"),
            Some((regex, identity)) if identity.trim().eq_ignore_ascii_case("DEFAULT") => (regex, "Default"),
            _ => {
                draft.ledger.refuse(KEY, "only FULL and DEFAULT can be declared; set others with ALTER TABLE");
                continue;
            }
        };
        for tables in matched(&mut draft.ledger, KEY, regex.trim(), patterns::tables) {
            apply(draft, KEY, &tables, |entry| entry.fields["replicaIdentity"] = identity.into());
        }
    }
}

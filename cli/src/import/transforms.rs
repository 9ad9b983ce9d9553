//! Single message transforms, in the connector's order.

use serde_json::json;

use super::{Draft, outbox, routing::TopicRegex, tables::Entry};

/// Why a transform cannot be kept.
type Outcome<T = ()> = Result<T, String>;

const KAFKA: &str = "org.apache.kafka.connect.transforms.";

pub fn translate(draft: &mut Draft) {
    draft.ledger.take("predicates");
    let mut predicates = Vec::new();
    for name in draft.ledger.take_list("transforms").unwrap_or_default() {
        let prefix = format!("transforms.{name}.");
        let class = draft.ledger.take(&format!("{prefix}type")).unwrap_or_default();
        let predicate = draft.ledger.take(&format!("{prefix}predicate")).map(|name| format!("predicates.{name}."));
        let negate = draft.ledger.take_flag(&format!("{prefix}negate")).unwrap_or(false);
        let mut transform = Transform { draft, prefix: &prefix, predicate: predicate.as_deref(), negate };
        if let Err(reason) = transform.apply(class.trim_start_matches(KAFKA)) {
            draft.ledger.refuse(&format!("{prefix}type"), &reason);
        }
        for key in draft.ledger.keys(&prefix) {
            draft.ledger.refuse(&key, "this option of the transform cannot be kept");
        }
        predicates.extend(predicate);
    }
    for key in predicates.iter().flat_map(|prefix| draft.ledger.keys(prefix)).collect::<Vec<_>>() {
        draft.ledger.take_secret(&key);
    }
    for prefix in ["transforms.", "predicates."] {
        draft.ledger.skip_all(prefix, "No transform in the `transforms` list uses it");
    }
}

struct Transform<'a> {
    draft: &'a mut Draft,
    prefix: &'a str,
    predicate: Option<&'a str>,
    negate: bool,
}

impl Transform<'_> {
    fn apply(&mut self, class: &str) -> Outcome {
        match class {
            "io.debezium.transforms.ExtractNewRecordState" => self.flatten(),
            "io.debezium.transforms.outbox.EventRouter" => self.outbox(),
            "io.debezium.transforms.ByLogicalTableRouter" => self.logical_router(),
            "RegexRouter" => self.router("regex", "replacement"),
            "ReplaceField$Value" => self.replace_fields(),
            "MaskField$Value" => self.mask_fields(),
            "Filter" if self.predicate_type() == Some("RecordIsTombstone") && !self.negate => {
                self.draft.spec["format"]["tombstones"] = false.into();
                Ok(())
            }
            "io.debezium.transforms.Filter" => Err("scripts are not run; write it in CEL as a table's `filter`".into()),
            "io.debezium.transforms.ContentBasedRouter" => {
                Err("scripts are not run; write it in CEL as a table's `route`".into())
            }
            _ => Err(format!("Tailrace has nothing like {class:?}")),
        }
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    fn take(&mut self, name: &str) -> Option<String> {
        self.draft.ledger.take(&self.key(name))
    }

    fn take_list(&mut self, name: &str) -> Option<Vec<String>> {
        self.draft.ledger.take_list(&self.key(name))
    }

    fn predicate_type(&self) -> Option<&str> {
        self.draft.ledger.peek(&format!("{}type", self.predicate?))?.rsplit('.').next()
    }

    /// The predicate on topic names, if there is one.
    fn condition(&self) -> Outcome<Option<TopicRegex>> {
        let Some(predicate) = self.predicate else { return Ok(None) };
        match (self.predicate_type(), self.draft.ledger.peek(&format!("{predicate}pattern"))) {
            (Some("TopicNameMatches"), Some(pattern)) => TopicRegex::new(pattern).map(Some),
            _ => Err("only a TopicNameMatches predicate can be kept".into()),
        }
    }

    /// The entries that the transform applies to.
    fn scope(&mut self) -> Outcome<Vec<&mut Entry>> {
        let (condition, tables) = (self.condition()?, &mut self.draft.tables);
        let mut scope = Vec::new();
        for entry in &mut tables.list {
            let applies = match &condition {
                Some(_) if entry.fields["outbox"].is_object() => self.negate,
                Some(regex) => regex.rename_all(&tables.prefix, entry, "")?.is_some() != self.negate,
                None => true,
            };
            if applies && entry.fields["outbox"].is_object() {
                return Err("it follows the outbox router, whose records cannot be changed further".into());
            }
            scope.extend(applies.then_some(entry));
        }
        Ok(scope)
    }

    fn flatten(&mut self) -> Outcome {
        let ordinary = self.draft.tables.list.iter().filter(|entry| entry.fields["outbox"].is_null()).count();
        if self.scope()?.len() < ordinary {
            return Err("the envelope is the same for all tables; split them into two pipelines".into());
        }
        let mut flat = json!({});
        for (name, field) in [("add.fields", "addFields"), ("add.headers", "addHeaders")] {
            self.take_list(name).into_iter().for_each(|fields| flat[field] = fields.into());
            self.take(&format!("{name}.prefix")).into_iter().for_each(|it| flat[format!("{field}Prefix")] = it.into());
        }
        let (rewrite, tombstones) = self.deletes();
        flat["deletes"] = if rewrite { "Rewrite" } else { "Drop" }.into();
        let key = self.key("replace.null.with.default");
        self.draft.ledger.skip(&key, "Tailrace never replaces a null with a default");
        let format = &mut self.draft.spec["format"];
        (format["envelope"], format["flat"], format["tombstones"]) = ("Flat".into(), flat, tombstones.into());
        Ok(())
    }

    /// Whether deletes are rewritten, and whether a tombstone is left. Debezium 2 had two properties for this.
    fn deletes(&mut self) -> (bool, bool) {
        let emitted = self.draft.spec["format"]["tombstones"] != false;
        let [current, legacy, dropped] =
            ["delete.tombstone.handling.mode", "delete.handling.mode", "drop.tombstones"].map(|name| self.key(name));
        let ledger = &mut self.draft.ledger;
        let dropped = ledger.take_flag(&dropped);
        let kept = emitted && dropped == Some(false);
        let legacy =
            ledger.take_choice(&legacy, &[("drop", (false, kept)), ("rewrite", (true, kept)), ("none", (false, true))]);
        let modes = [
            ("drop", (false, false)),
            ("tombstone", (false, true)),
            ("delete-to-tombstone", (false, true)),
            ("rewrite", (true, false)),
            ("rewrite-with-tombstone", (true, emitted)),
        ];
        ledger.take_choice(&current, &modes).or(legacy).or(dropped.map(|_| (false, kept))).unwrap_or((false, true))
    }

    fn outbox(&mut self) -> Outcome {
        let options = outbox::options(&mut self.draft.ledger, self.prefix);
        if self.draft.spec["format"]["envelope"] == "Flat" && self.predicate.is_none() {
            return Err("the outbox router cannot follow ExtractNewRecordState".into());
        }
        for entry in self.scope()? {
            entry.fields.as_object_mut().map(|fields| fields.shift_remove("topic"));
            entry.fields["outbox"] = options.clone();
        }
        Ok(())
    }

    fn logical_router(&mut self) -> Outcome {
        let ledger = &mut self.draft.ledger;
        let unique = ledger.take_flag(&format!("{}key.enforce.uniqueness", self.prefix)).unwrap_or(true);
        ledger.skip(&format!("{}logical.destination.cache.size", self.prefix), "There is no Kafka Connect");
        let plain = |class: &str| {
            class.ends_with("StringConverter") || ledger.peek("key.converter.schemas.enable") == Some("false")
        };
        let key_without_schema = ledger.peek("key.converter").is_some_and(plain);
        self.router("topic.regex", "topic.replacement")?;
        match (unique, key_without_schema) {
            (true, _) => Err("topics are routed, but no field is added to keys as key.enforce.uniqueness asks".into()),
            (_, false) => Err("topics are routed, but schemas keep their tables' names, so keys would differ".into()),
            _ => Ok(()),
        }
    }

    fn router(&mut self, regex: &str, replacement: &str) -> Outcome {
        let (Some(regex), Some(replacement)) = (self.take(regex), self.take(replacement)) else {
            return Err("it needs a regex and a replacement".into());
        };
        let (regex, prefix) = (TopicRegex::new(&regex)?, self.draft.tables.prefix.clone());
        for entry in self.scope()? {
            if let Some(topic) = regex.rename_all(&prefix, entry, &replacement)? {
                entry.fields["topic"] = topic.into();
            }
        }
        let condition = self.condition()?;
        let applies = |topic: &str| condition.as_ref().is_none_or(|it| it.rename(topic, "").is_some() != self.negate);
        let renamed = |topic: &str| regex.rename(topic, &replacement).filter(|new| new != topic && applies(topic));
        let spec = &mut self.draft.spec;
        if let Some(topic) = spec["heartbeat"]["topic"].as_str().and_then(renamed) {
            spec["heartbeat"]["topic"] = topic.into();
        }
        if spec["format"]["logicalMessages"].is_object() && renamed(&format!("{prefix}.message")).is_some() {
            self.draft.ledger.note(format!("Logical messages, if there are any, go to {prefix}.message, unrouted."));
        }
        if spec["format"]["transactionMetadata"] == true && renamed(&format!("{prefix}.transaction")).is_some() {
            return Err("it also renames the transaction topic, whose name is fixed".into());
        }
        Ok(())
    }

    /// Connect passes over a table that lacks a field, and Tailrace halts on it, so it has to be clear which is meant.
    fn one_flat_table(&mut self) -> Outcome<&mut Entry> {
        if self.draft.spec["format"]["envelope"] != "Flat" {
            return Err("fields of Debezium's envelope cannot be changed".into());
        }
        match <[_; 1]>::try_from(self.scope()?) {
            Ok([entry]) if entry.name.is_exact() => Ok(entry),
            _ => Err("it applies to several tables; set excludeColumns, rename or mask on those concerned".into()),
        }
    }

    fn replace_fields(&mut self) -> Outcome {
        let excluded = self.take_list("exclude").or_else(|| self.take_list("blacklist")).unwrap_or_default();
        let renames = self.take_list("renames").unwrap_or_default();
        if !renames.is_empty() {
            self.draft.ledger.note("`rename` applies to keys too. Check that it names no key column.");
        }
        let entry = self.one_flat_table()?;
        excluded.iter().for_each(|field| entry.push("excludeColumns", &entry.column_of(field)));
        for rename in renames {
            let (old, new) = rename.split_once(':').ok_or("each of its renames must be old:new")?;
            let column = entry.column_of(old.trim());
            entry.fields["rename"][column] = new.trim().into();
        }
        Ok(())
    }

    fn mask_fields(&mut self) -> Outcome {
        let (fields, text) =
            (self.take_list("fields").unwrap_or_default(), self.take("replacement").unwrap_or_default());
        self.draft.ledger.note("A mask makes its column a string. Check that MaskField named only text columns.");
        let entry = self.one_flat_table()?;
        for field in fields {
            let column = entry.column_of(&field);
            entry.fields["mask"][column] = json!({ "replace": text });
        }
        Ok(())
    }
}

//! From one document to an object, or to what the API server would hold against it.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tailrace_spec::{
    OBJECT_NAME,
    rules::{self, FieldPath, InvalidSpec, Violation},
};

use super::Manifests;
use crate::{API_VERSION, CdcPipeline, Publication, ReplicationSlot, definitions};

type Verdict<T = ()> = Result<T, Vec<Violation>>;

pub(super) struct Reader {
    pub manifests: Manifests,
    default_namespace: String,
    schemas: BTreeMap<&'static str, Value>,
    seen: BTreeSet<[String; 3]>,
}

impl Reader {
    pub fn new(default_namespace: &str) -> Self {
        let ours = definitions::all().map(|definition| (definition.kind, definition.schema));
        let schemas = ours.into_iter().chain([("Secret", secret_schema())]);
        let schemas = schemas.map(|(kind, schema)| (kind, with_metadata(schema))).collect();
        Self {
            manifests: Manifests::default(),
            default_namespace: default_namespace.into(),
            schemas,
            seen: BTreeSet::new(),
        }
    }

    /// `at` is where the object is in its document, which may be a `List`.
    pub fn add(&mut self, object: &Value, at: &FieldPath) -> Verdict {
        if object["kind"] == "List" {
            let items = object["items"].as_array().into_iter().flatten();
            return items.enumerate().try_for_each(|(index, item)| self.add(item, &at.field("items").index(index)));
        }
        self.object(object.clone()).map_err(|mut found| {
            found.iter_mut().for_each(|fault| fault.path.0.splice(..0, at.0.clone()).for_each(drop));
            found
        })
    }

    fn object(&mut self, mut object: Value) -> Verdict {
        let Some(kind) = self.kind_of(&object)? else { return Ok(()) };
        if let Some(fields) = object.as_object_mut() {
            fields.remove("status");
        }
        if let Some(metadata) = object
            .get_mut("metadata")
            .and_then(Value::as_object_mut)
            .filter(|it| it.get("namespace").is_none_or(|it| it == ""))
        {
            metadata.insert("namespace".into(), self.default_namespace.clone().into());
        }
        let found = rules::check(&self.schemas[kind], &object);
        if !found.is_empty() {
            return Err(found);
        }
        let text = |field: &str| object["metadata"][field].as_str().unwrap_or_default().to_owned();
        let (namespace, name) = (text("namespace"), text("name"));
        if !self.seen.insert([kind.into(), namespace.clone(), name.clone()]) {
            return Err(fault(&["metadata", "name"], format!("{kind} {name} is in the file twice")));
        }
        let manifests = &mut self.manifests;
        match kind {
            "CdcPipeline" => manifests.pipelines.push(typed(object, |it: &CdcPipeline| it.spec.validate())?),
            "Publication" => manifests.publications.push(typed(object, |it: &Publication| it.spec.validate())?),
            "ReplicationSlot" => manifests.slots.push(typed(object, |it: &ReplicationSlot| it.spec.validate())?),
            _ => manifests.secrets.entry(namespace).or_default().insert(name, secret_data(&object)?),
        }
        Ok(())
    }

    /// Nothing for other products' kinds, which include CloudNativePG's `Publication`.
    fn kind_of(&self, object: &Value) -> Verdict<Option<&'static str>> {
        let (Some(version), Some(kind)) = (object["apiVersion"].as_str(), object["kind"].as_str()) else {
            return Err(fault(&[], "not a Kubernetes object: it needs apiVersion and kind".into()));
        };
        let group = version.split('/').next().unwrap_or_default();
        let ours = group.starts_with("tailrace") || kind == "CdcPipeline";
        match self.schemas.get_key_value(kind) {
            Some((kind @ &"Secret", _)) => Ok((version == "v1").then_some(*kind)),
            _ if !ours => Ok(None),
            _ if version != API_VERSION => Err(fault(&["apiVersion"], format!("must be {API_VERSION}"))),
            Some((kind, _)) => Ok(Some(kind)),
            None => {
                let meant = rules::nearest(kind, self.schemas.keys().copied()).unwrap_or("CdcPipeline");
                Err(fault(&["kind"], format!("unknown kind {kind:?}; did you mean {meant}?")))
            }
        }
    }
}

fn fault(path: &[&str], message: String) -> Vec<Violation> {
    vec![path.iter().fold(FieldPath::default(), |path, name| path.field(name)).violation(message)]
}

fn typed<K: DeserializeOwned>(object: Value, validate: fn(&K) -> Result<(), InvalidSpec>) -> Verdict<K> {
    let object = serde_path_to_error::deserialize(object).map_err(|error| fault(&[], error.to_string()))?;
    validate(&object).map_err(|invalid| invalid.0)?;
    Ok(object)
}

/// `stringData` comes last, and so wins.
fn secret_data(secret: &Value) -> Verdict<Vec<(String, Vec<u8>)>> {
    let entries = |field: &str| {
        let entries = secret[field].as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.clone(), value.as_str().unwrap_or_default()))
    };
    let encoded = entries("data").map(|(key, text)| match STANDARD.decode(text.replace(['\r', '\n'], "")) {
        Ok(bytes) => Ok((key, bytes)),
        Err(_) => Err(fault(&["data", &key], "is not base64; plain text goes under stringData".into())),
    });
    encoded.chain(entries("stringData").map(|(key, text)| Ok((key, text.into())))).collect()
}

fn strings() -> Value {
    json!({ "type": "object", "additionalProperties": { "type": "string" } })
}

fn secret_schema() -> Value {
    json!({
        "type": "object",
        "required": [],
        "properties": { "data": strings(), "stringData": strings(), "type": {}, "immutable": {} },
    })
}

fn name(most: usize, pattern: &str, help: &str) -> Value {
    json!({ "type": "string", "maxLength": most, "pattern": pattern, "description": help })
}

/// Adds the fields that every object has, which a CRD leaves to the API server.
fn with_metadata(mut schema: Value) -> Value {
    let label = name(63, "^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$", "Use letters, digits, `-`, `_` and `.`.");
    let mut metadata = json!({
        "name": name(253, OBJECT_NAME, "Use lower-case letters, digits, `-` and `.`."),
        "namespace": name(63, "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", "Use lower-case letters, digits and `-`."),
        "labels": { "type": "object", "additionalProperties": label },
        "annotations": strings(),
    });
    let set_by_others = "creationTimestamp deletionGracePeriodSeconds deletionTimestamp finalizers generateName \
                         generation managedFields ownerReferences resourceVersion selfLink uid";
    set_by_others.split(' ').for_each(|field| metadata[field] = json!({}));
    schema["properties"]["apiVersion"] = json!({});
    schema["properties"]["kind"] = json!({});
    schema["properties"]["metadata"] = json!({ "type": "object", "required": ["name"], "properties": metadata });
    if let Some(required) = schema["required"].as_array_mut() {
        required.push("metadata".into());
    }
    schema
}

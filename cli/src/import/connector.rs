//! The files that a connector's configuration comes in.

use std::{collections::BTreeMap, io::Read};

use anyhow::{Context, anyhow, bail};
use serde_json::{Map, Value};
use tailrace_crds::yaml;

pub struct Connector {
    pub properties: BTreeMap<String, String>,
    pub namespace: Option<String>,
}

pub fn read(text: &str) -> anyhow::Result<Connector> {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    if first.is_some_and(|line| line.starts_with(['{', '[', '/'])) {
        let mut json = String::new();
        json_comments::StripComments::new(text.as_bytes()).read_to_string(&mut json).context("not valid JSON")?;
        from_object(serde_json::from_str(&json).context("not valid JSON")?)
    } else if text.lines().any(|line| line.starts_with("kind:")) {
        let documents = yaml::read(text).map_err(|error| anyhow!(error))?.into_iter().map(|document| document.value);
        match &documents.filter(|object| object["kind"] == "KafkaConnector").collect::<Vec<_>>()[..] {
            [connector] => from_object(connector.clone()),
            all => bail!("holds {} KafkaConnectors; give it exactly one", all.len()),
        }
    } else {
        let mut properties = BTreeMap::new();
        java_properties::PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8)
            .read_into(|key, value| drop(properties.insert(key, value)))
            .context("not a valid .properties file")?;
        Ok(Connector { properties, namespace: None })
    }
}

/// The bare configuration, what Connect's REST API takes and gives, or a KafkaConnector.
fn from_object(mut object: Value) -> anyhow::Result<Connector> {
    let namespace = object["metadata"]["namespace"].as_str().map(Into::into);
    let mut fields = Map::new();
    if object["kind"] == "KafkaConnector" {
        fields.insert("name".into(), object["metadata"]["name"].clone());
        object = object["spec"].clone();
    }
    let Value::Object(mut outer) = object else { bail!("does not hold one connector's configuration") };
    let config = outer.remove("config");
    for (key, value) in outer {
        match key.as_str() {
            "class" => fields.insert("connector.class".into(), value),
            // How Connect or Strimzi runs the connector, which says nothing about its records.
            "tasks" | "type" | "tasksMax" | "autoRestart" | "state" | "pause" | "initial_state" | "version"
            | "listOffsets" | "alterOffsets" => fields.insert(key, "set".into()),
            _ => fields.insert(key, value),
        };
    }
    match config {
        Some(Value::Object(config)) => fields.extend(config),
        Some(_) => bail!("its config is not a map of properties"),
        None => {}
    }
    let properties = fields.into_iter().map(|(key, value)| match value {
        Value::String(text) => Ok((key, text)),
        Value::Null => Ok((key, String::new())),
        Value::Bool(_) | Value::Number(_) => Ok((key, value.to_string())),
        _ => bail!("the property {key:?} is not a string"),
    });
    Ok(Connector { properties: properties.collect::<anyhow::Result<_>>()?, namespace })
}

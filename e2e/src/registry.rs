//! A real schema registry: Apicurio, through its Confluent-compatible API.

use crate::java::java;
use crate::{Port, Process, eventually, stack};

/// It keeps its schemas in memory, and takes some seconds to start.
pub struct SchemaRegistry {
    _process: Process,
    port: Port,
}

impl SchemaRegistry {
    pub async fn start() -> Self {
        let port = Port::reserve();
        let mut command = java();
        command.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx512m"]);
        command.arg(format!("-Dquarkus.http.host={}", stack::host())).arg(format!("-Dquarkus.http.port={port}"));
        command.arg("-jar").arg(stack::cached("registry/registry.jar"));
        let mut process = Process::spawn(command);
        process.wait_for_log("Listening on").await;
        let registry = Self { _process: process, port };
        let client = reqwest::Client::builder().no_proxy().build().expect("an HTTP client");
        eventually("the schema registry", async || {
            Ok(client.get(format!("{}/subjects", registry.url())).send().await?.error_for_status()?)
        })
        .await;
        registry
    }

    /// `host:port`.
    pub fn address(&self) -> String {
        format!("{}:{}", stack::host(), self.port)
    }

    /// The base of the Confluent-compatible API.
    pub fn url(&self) -> String {
        format!("http://{}/apis/ccompat/v6", self.address())
    }
}

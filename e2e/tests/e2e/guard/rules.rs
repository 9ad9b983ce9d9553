//! The chart's alert rules and monitors.

use std::process::Command;

use serde::Deserialize;
use serde_json::{Value, json};
use tailrace_e2e::*;

use super::read;

pub fn rules() -> Vec<Value> {
    let file: Value = serde_yaml::from_str(&read("helm/tailrace/monitoring/rules.yaml")).unwrap();
    file["groups"][0]["rules"].as_array().unwrap().clone()
}

#[tokio::test]
async fn every_alert_passes_its_test_and_is_documented() {
    let mut promtool = Command::new("promtool");
    promtool.args(["test", "rules", "helm/tailrace/monitoring/rules.test.yaml"]).current_dir(stack::repo_root());
    output(promtool).await.success();
    for rule in rules() {
        let alert = rule["alert"].as_str().unwrap();
        assert!(read("helm/tailrace/monitoring/rules.test.yaml").contains(alert), "{alert} has no test");
        let row = format!("| `{alert}` | {} |", rule["labels"]["severity"].as_str().unwrap());
        assert!(read("docs/monitoring.md").contains(&row), "docs/monitoring.md lacks {row}");
    }
}

async fn render(values: &str) -> Vec<Value> {
    let yaml = helm(&["template", "cdc", "helm/tailrace", "-n", "ops", "--set", "clusterName=c", "--set", values])
        .await
        .success();
    serde_yaml::Deserializer::from_str(&yaml).map(|document| Value::deserialize(document).unwrap()).collect()
}

#[tokio::test]
async fn the_chart_installs_monitoring_on_request() {
    let kinds = |objects: &[Value], kind: &str| Vec::from_iter(objects.iter().filter(|it| it["kind"] == kind).cloned());
    let plain = render("replicas=1").await;
    assert!(kinds(&plain, "PodMonitor").is_empty() && kinds(&plain, "PrometheusRule").is_empty());

    let all = render(
        "monitoring.podMonitors.enabled=true,monitoring.rules.enabled=true,monitoring.dashboard.enabled=true,\
         monitoring.rules.runbookUrl=https://wiki.example/cdc,monitoring.rules.labels.release=prom,watchNamespaces={a,b}",
    )
    .await;
    let [operator, worker] = &kinds(&all, "PodMonitor")[..] else { panic!("not two PodMonitors") };
    let pod = &kinds(&all, "Deployment")[0]["spec"]["template"];
    let selector = operator["spec"]["selector"]["matchLabels"].as_object().unwrap();
    assert!(selector.iter().all(|(label, value)| pod["metadata"]["labels"][label] == *value));
    assert_eq!(operator["spec"]["podMetricsEndpoints"][0]["port"], pod["spec"]["containers"][0]["ports"][0]["name"]);
    assert_eq!(worker["spec"]["namespaceSelector"], json!({"matchNames": ["a", "b"]}));

    let rule = &kinds(&all, "PrometheusRule")[0];
    let installed = rule["spec"]["groups"][0]["rules"].as_array().unwrap();
    assert_eq!((installed.len(), &rule["metadata"]["labels"]["release"]), (rules().len(), &json!("prom")));
    assert_eq!(installed[0]["expr"], r#"absent(tailrace_operator_leader{namespace="ops"} == 1)"#);
    assert!(
        installed
            .iter()
            .all(|it| it["annotations"]["runbook_url"].as_str().unwrap().starts_with("https://wiki.example/cdc#"))
    );
    assert_eq!(kinds(&all, "ConfigMap")[0]["data"]["tailrace.json"], read("helm/tailrace/monitoring/dashboard.json"));
}

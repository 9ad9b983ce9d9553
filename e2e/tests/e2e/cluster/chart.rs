//! The chart, rendered and checked by the API server.

use tailrace_e2e::*;

use super::fixture::assert_mentions;

async fn render(values: &str) -> Output {
    helm(&["template", "tailrace", "helm/tailrace", "-n", "default", "--set", values]).await
}

#[tokio::test]
async fn the_chart_refuses_bad_values_and_renders_what_the_api_server_accepts() {
    assert_mentions(&render("replicas=1").await.failure(), &["Set clusterName"]);
    assert_mentions(&render("clusterName=a,replica=2").await.failure(), &["replica"]);
    assert_mentions(&render("clusterName=a,watchNamespaces={a},excludeNamespaces={b}").await.failure(), &["not both"]);

    let options = "clusterName=a,crds.install=false,replicas=2,watchNamespaces={default},image.pullSecrets={registry},\
                   priorityClassName=system-cluster-critical,nodeSelector.disk=ssd,podLabels.team=data,\
                   networkPolicy.enabled=true,networkPolicy.scrapers[0].podSelector.matchLabels.app=prometheus";
    let rendered = render(options).await.success();
    assert!(!rendered.contains("ClusterRole"), "a namespace-scoped install has cluster-wide rights");
    let folder = stack::scratch();
    let file = folder.path().join("chart.yaml");
    std::fs::write(&file, rendered).unwrap();
    let accepted = kubectl(&["create", "--dry-run=server", "-o", "name", "-f", file.to_str().unwrap()]).await.success();
    assert_eq!(accepted.matches("networkpolicy").count(), 2, "{accepted}");
    assert_mentions(&accepted, &["poddisruptionbudget", "deployment"]);
}

#[tokio::test]
async fn the_installed_crds_equal_their_files_and_outlast_the_release() {
    assert_eq!(kubectl(&["diff", "--server-side", "--force-conflicts", "-f", "crds"]).await.success(), "");
    let policy = r"jsonpath={.metadata.annotations.helm\.sh/resource-policy}";
    for kind in ["cdcpipelines", "publications", "replicationslots"] {
        assert_eq!(kubectl(&["get", "crd", &format!("{kind}.tailrace.dev"), "-o", policy]).await.success(), "keep");
    }
}

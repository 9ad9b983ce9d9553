use std::{path::PathBuf, time::Duration};

use anyhow::{Context, bail};
use kube::{
    Api, Client, Config, ResourceExt,
    config::{KubeConfigOptions, Kubeconfig},
};
use tailrace_crds::CdcPipeline;
use tailrace_spec::rules::nearest;

/// Which cluster and namespace, chosen as kubectl does.
#[derive(clap::Args)]
#[command(next_help_heading = "Kubernetes")]
pub struct Target {
    /// The namespace [default: the context's]
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// The kubeconfig context [default: the current one]
    #[arg(long)]
    pub context: Option<String>,
    /// The kubeconfig file [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
}

impl Target {
    /// Its default namespace is the chosen one.
    pub async fn client(&self) -> anyhow::Result<Client> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let load = async {
            anyhow::Ok(match (&self.kubeconfig, &self.context) {
                (Some(path), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
                (None, Some(_)) => Config::from_kubeconfig(&options).await?,
                (None, None) => Config::infer().await?,
            })
        };
        let mut config = load.await.context("cannot choose a cluster; check KUBECONFIG, --kubeconfig and --context")?;
        config.default_namespace = self.namespace.clone().unwrap_or(config.default_namespace);
        Ok(config.try_into()?)
    }
}

/// The client has no timeout of its own.
pub async fn answer<T>(request: impl Future<Output = kube::Result<T>>) -> anyhow::Result<T> {
    match tokio::time::timeout(Duration::from_secs(30), request).await.context("Kubernetes does not answer")? {
        Ok(value) => Ok(value),
        Err(kube::Error::Api(status)) if status.code == 404 && status.message.contains("page not found") => {
            bail!("this cluster has no CdcPipeline kind; install Tailrace's Helm chart")
        }
        Err(kube::Error::Api(status)) => bail!("{}", status.message),
        Err(error) => Err(error).context("cannot reach Kubernetes"),
    }
}

pub async fn pipeline(client: &Client, name: &str) -> anyhow::Result<CdcPipeline> {
    let api = Api::<CdcPipeline>::default_namespaced(client.clone());
    if let Some(pipeline) = answer(api.get_opt(name)).await? {
        return Ok(pipeline);
    }
    let names: Vec<_> = answer(api.list_metadata(&Default::default())).await?.iter().map(|it| it.name_any()).collect();
    let hint = match nearest(name, names.iter().map(String::as_str)) {
        Some(name) => format!("did you mean {name}?"),
        None => "`tailrace status -A` lists them all".into(),
    };
    bail!("namespace {} has no pipeline {name}; {hint}", client.default_namespace())
}

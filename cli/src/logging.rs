//! Logs go to standard error, which leaves standard output to results.

use console::style;
use tracing_subscriber::EnvFilter;

#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
#[group(id = "logging")]
pub struct Options {
    /// What to log, such as `debug` or `info,tailrace_worker=debug`
    #[arg(long, global = true, env = "TAILRACE_LOG", default_value = "info", value_name = "FILTER")]
    #[arg(value_parser = filter)]
    log: String,
    /// How to write logs
    #[arg(long, global = true, env = "TAILRACE_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    log_format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

fn filter(text: &str) -> Result<String, String> {
    EnvFilter::try_new(text).map(|_| text.into()).map_err(|error| error.to_string())
}

impl Options {
    pub fn install(&self) {
        // At debug level these two print statements' parameters and objects' bodies, Secrets among them.
        let filter = EnvFilter::new(format!("{},tokio_postgres=warn,kube_client=off", self.log));
        let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
        match self.log_format {
            Format::Text => logs.with_ansi(console::colors_enabled_stderr()).with_target(false).init(),
            Format::Json => logs.json().flatten_event(true).with_span_list(false).init(),
        }
    }

    /// The error that ends the process.
    pub fn report(&self, error: &anyhow::Error) {
        // Many errors already quote their source.
        let message = error
            .chain()
            .map(ToString::to_string)
            .reduce(|message, cause| if message.contains(&cause) { message } else { format!("{message}: {cause}") });
        let message = message.unwrap_or_default();
        match self.log_format {
            Format::Text => eprintln!("{} {message}", style("error:").for_stderr().red().bold()),
            Format::Json => tracing::error!("{message}"),
        }
    }
}

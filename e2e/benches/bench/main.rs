//! The benchmarks, beside Debezium. `make bench` runs them, and docs/performance.md describes the method.

mod bare_reader;
mod cap;
mod commands;
mod contender;
mod first_event;
mod fleet;
mod idle;
mod lab;
mod latency;
mod outage;
mod progress;
mod report;
mod takeover;
mod throughput;
mod usage;
mod workloads;

use clap::Parser;
use tailrace_e2e::stack;

use crate::contender::Contender;
use crate::lab::Lab;

/// Benchmarks Tailrace beside Debezium, prints a table and writes target/bench.json.
#[derive(Parser)]
#[command(name = "make bench", override_usage = "make bench BENCH='[FILTERS]... [OPTIONS]'")]
struct Options {
    /// Runs only the benchmarks whose names start with one of these
    filters: Vec<String>,
    /// Multiplies every size and duration
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// The runs to take the median of
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Runs only these contenders
    #[arg(long, value_delimiter = ',')]
    only: Vec<Contender>,
    /// Prints the names of the chosen benchmarks, and runs none
    #[arg(long)]
    list: bool,
    /// cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

enum Benchmark {
    Idle,
    Throughput(Box<workloads::Workload>),
    Latency,
    Takeover,
    Outage,
    Cap,
    Commands(u64),
    FirstEvent,
    IdlePod,
    Fleet,
}

/// Idle comes first, before the JVMs have grown under load.
fn benchmarks(scale: f64) -> Vec<(String, Benchmark)> {
    let throughput = |workload: workloads::Workload| (workload.name.clone(), Benchmark::Throughput(workload.into()));
    let mut all = vec![("idle".to_owned(), Benchmark::Idle)];
    all.extend(workloads::headline(scale).into_iter().map(throughput));
    all.extend([
        ("latency".to_owned(), Benchmark::Latency),
        ("takeover".to_owned(), Benchmark::Takeover),
        ("outage".to_owned(), Benchmark::Outage),
        ("cap".to_owned(), Benchmark::Cap),
    ]);
    all.extend(workloads::wide(scale).into_iter().map(throughput));
    all.extend([1, 10].map(|times| (format!("wide/commands/{times}x"), Benchmark::Commands(times))));
    if stack::has_operator() {
        all.push(("cluster/first-event".to_owned(), Benchmark::FirstEvent));
        all.push(("cluster/idle".to_owned(), Benchmark::IdlePod));
        all.push(("cluster/fleet".to_owned(), Benchmark::Fleet));
    } else {
        eprintln!("The benchmarks under cluster/ are left out; they need `e2e/stack up` first.");
    }
    all
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let mut chosen = benchmarks(options.scale);
    for filter in &options.filters {
        anyhow::ensure!(chosen.iter().any(|(name, _)| name.starts_with(filter)), "no benchmark {filter}; see --list");
    }
    chosen.retain(|(name, _)| options.filters.is_empty() || options.filters.iter().any(|f| name.starts_with(f)));
    if options.list {
        chosen.iter().for_each(|(name, _)| println!("{name}"));
        return Ok(());
    }

    let lab = Lab::start(options).await;
    for (name, benchmark) in chosen {
        lab.report.begin(&name);
        match benchmark {
            Benchmark::Idle => idle::run(&lab).await,
            Benchmark::Throughput(workload) => throughput::run(&lab, &workload).await,
            Benchmark::Latency => latency::run(&lab).await,
            _ if !lab.wants(Contender::Tailrace) => {}
            Benchmark::Takeover => takeover::run(&lab).await,
            Benchmark::Outage => outage::run(&lab).await,
            Benchmark::Cap => cap::run(&lab).await,
            Benchmark::Commands(times) => commands::run(&lab, times).await,
            Benchmark::FirstEvent => first_event::run(&lab).await,
            Benchmark::IdlePod => idle::in_pod(&lab).await,
            Benchmark::Fleet => fleet::run(&lab).await,
        }
        lab.report.save()?;
    }
    lab.report.print();
    Ok(())
}

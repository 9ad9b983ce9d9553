//! Collects every run's figures, and reports their medians.

use std::cell::RefCell;
use std::fs;

use serde::Serialize;
use serde_json::{Value, json};
use tailrace_e2e::stack;

use crate::Options;
use crate::contender::Contender;

const COLUMNS: [Contender; 4] = [Contender::Tailrace, Contender::Debezium, Contender::Tuned, Contender::Limit];

#[derive(Serialize)]
struct Figure {
    benchmark: String,
    measure: String,
    contender: String,
    median: f64,
    runs: Vec<f64>,
}

pub struct Report {
    setup: Value,
    benchmark: RefCell<String>,
    figures: RefCell<Vec<Figure>>,
}

/// The value that this share of `values` does not exceed.
pub fn percentile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() as f64 * share).ceil() as usize).saturating_sub(1)]
}

fn round(value: f64) -> String {
    format!("{value:.*}", if value >= 100.0 { 0 } else { 2 })
}

impl Report {
    pub fn new(options: &Options) -> Self {
        let cpus = fs::read_to_string("/proc/cpuinfo").expect("Linux");
        let cpu = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split(": ").nth(1));
        let setup = json!({
            "cpu": cpu,
            "cores": std::thread::available_parallelism().map(usize::from).ok(),
            "postgresql": stack::postgres_version(),
            "optimized": !cfg!(debug_assertions),
            "scale": options.scale,
        });
        Self { setup, benchmark: RefCell::default(), figures: RefCell::default() }
    }

    pub fn begin(&self, benchmark: &str) {
        eprintln!("==> {benchmark}");
        self.benchmark.replace(benchmark.to_owned());
    }

    /// Adds one run's figures to the current benchmark.
    pub fn add(&self, contender: Contender, measures: &[(&str, f64)]) {
        let (benchmark, contender) = (self.benchmark.borrow().clone(), contender.name());
        let line: Vec<_> = measures.iter().map(|(measure, value)| format!("{} {measure}", round(*value))).collect();
        eprintln!("    {contender:9}{}", line.join("; "));
        let mut figures = self.figures.borrow_mut();
        for &(measure, value) in measures {
            let same = |f: &&mut Figure| f.benchmark == benchmark && f.measure == measure && f.contender == contender;
            if let Some(figure) = figures.iter_mut().find(same) {
                figure.runs.push(value);
                figure.median = percentile(&figure.runs, 0.5);
            } else {
                let (benchmark, measure, contender) = (benchmark.clone(), measure.to_owned(), contender.clone());
                figures.push(Figure { benchmark, measure, contender, median: value, runs: vec![value] });
            }
        }
    }

    pub fn save(&self) -> anyhow::Result<()> {
        let folder = stack::repo_root().join("target");
        fs::create_dir_all(&folder)?;
        let report = json!({"setup": self.setup, "figures": *self.figures.borrow()});
        Ok(fs::write(folder.join("bench.json"), serde_json::to_string_pretty(&report)?)?)
    }

    pub fn print(&self) {
        let figures = self.figures.borrow();
        let line = |benchmark: &str, measure: &str, cells: [String; 4]| {
            println!("{benchmark:24}{measure:32}{}", cells.map(|cell| format!("{cell:>10}")).concat());
        };
        println!("\nMedians; {}\n", self.setup);
        line("benchmark", "measure", COLUMNS.map(Contender::name));
        for (index, figure) in figures.iter().enumerate() {
            let same_row = |other: &&Figure| other.benchmark == figure.benchmark && other.measure == figure.measure;
            if figures[..index].iter().any(|other| same_row(&other)) {
                continue;
            }
            let cells = COLUMNS.map(|contender| {
                let cell = figures.iter().filter(same_row).find(|other| other.contender == contender.name());
                cell.map(|cell| round(cell.median)).unwrap_or_default()
            });
            line(&figure.benchmark, &figure.measure, cells);
        }
    }
}

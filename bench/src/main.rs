//! Times SUP beside its peers, and prints Markdown. See `docs/development/benchmarks.md`.

mod chart;
mod cluster;
mod commands;
mod daemon;
mod directory;
mod driver;
mod host;
mod ldif;
mod measure;
mod peers;
mod population;
mod process;
mod report;
mod suites;
mod usage;
mod workload;

use std::process::ExitCode;

use population::Population;
use suites::SUITES;

fn main() -> ExitCode {
    let wanted = Vec::from_iter(std::env::args().skip(1));
    let is_known = |name: &String| SUITES.iter().any(|suite| suite.name == name);
    if !wanted.iter().all(is_known) {
        eprintln!("usage: sup-bench [SUITE]...\n\nWith no name, every suite runs.\n");
        for suite in SUITES {
            eprintln!("  {:12} {}", suite.name, suite.title);
        }
        return ExitCode::from(2);
    }

    let population = Population::generate();
    println!("{}\n\n{population}", report::machine());
    for suite in SUITES {
        if wanted.is_empty() || wanted.iter().any(|name| name == suite.name) {
            println!("\n## {}\n", suite.title);
            (suite.run)(&population);
        }
    }
    ExitCode::SUCCESS
}

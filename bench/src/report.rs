//! Markdown for the results.

use std::fs;
use std::process::Command;

use sup_tests::Run;

pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

/// A ratio or difference that was measured, and what it ought to be.
pub struct Target {
    pub what: &'static str,
    pub figure: f64,
    pub bound: Bound,
}

impl Target {
    pub fn at_most(what: &'static str, figure: f64, most: f64) -> Self {
        let bound = Bound::AtMost(most);
        Self {
            what,
            figure,
            bound,
        }
    }
}

pub fn targets(targets: impl IntoIterator<Item = Target>) -> String {
    let rows = targets.into_iter().map(
        |Target {
             what,
             figure,
             bound,
         }| {
            let (wanted, is_met) = match bound {
                Bound::AtLeast(least) => (format!("at least {least}"), figure >= least),
                Bound::AtMost(most) => (format!("at most {most}"), figure <= most),
            };
            let verdict = if is_met { "met" } else { "**missed**" };
            vec![what.into(), wanted, rounded(figure), verdict.into()]
        },
    );
    table(&["figure", "target", "measured", "result"], rows)
}

/// The first column is aligned left, the others right.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rule = "---:|".repeat(headings.len() - 1);
    let mut lines = vec![format!("| {} |\n|---|{rule}", headings.join(" | "))];
    lines.extend(
        rows.into_iter()
            .map(|row| format!("| {} |", row.join(" | "))),
    );
    lines.join("\n")
}

pub fn duration(nanos: f64) -> String {
    match nanos {
        ..1e3 => format!("{nanos:.0} ns"),
        ..1e6 => format!("{} µs", rounded(nanos / 1e3)),
        ..1e9 => format!("{} ms", rounded(nanos / 1e6)),
        _ => format!("{} s", rounded(nanos / 1e9)),
    }
}

/// The median of some seconds, and their range.
pub fn spread(seconds: &[f64]) -> String {
    let least = seconds.iter().copied().fold(f64::INFINITY, f64::min);
    let most = seconds.iter().copied().fold(0.0, f64::max);
    let [median, least, most] = [median(seconds.into()), least, most].map(|it| duration(it * 1e9));
    format!("{median} ({least} to {most})")
}

/// A table of figures that have no target.
pub fn figures<const N: usize>(rows: [(&str, String); N]) -> String {
    let rows = rows.map(|(what, figure)| vec![what.into(), figure]);
    table(&["figure", "measured"], rows)
}

fn rounded(number: f64) -> String {
    match number {
        ..0.1 if number > 0.0 => format!("{number:.3}"),
        ..10.0 => format!("{number:.2}"),
        ..100.0 => format!("{number:.1}"),
        _ => format!("{number:.0}"),
    }
}

/// What the figures were measured on, and how busy it was.
pub fn machine() -> String {
    let read = |path| fs::read_to_string(path).unwrap();
    let processors = read("/proc/cpuinfo");
    let model = (processors.lines())
        .find_map(|line| line.strip_prefix("model name\t: "))
        .unwrap_or(std::env::consts::ARCH);
    let cores = std::thread::available_parallelism().unwrap();
    let (kernel, load) = (read("/proc/sys/kernel/osrelease"), read("/proc/loadavg"));
    let glibc = Command::new("getconf").arg("GNU_LIBC_VERSION").run().stdout;
    format!(
        "{model}, {cores} cores, Linux {}, {}, load average {}.",
        kernel.trim(),
        glibc.trim(),
        load.split(' ').next().unwrap()
    )
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

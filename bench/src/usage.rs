//! The time and the memory of a whole process.

use std::process::Command;

use sup_tests::{Outcome, Run, artifacts};

use crate::report;

#[derive(Clone, Copy)]
pub struct Usage {
    pub seconds: f64,
    pub peak_mebibytes: f64,
}

impl Usage {
    /// The command must succeed. `adjust` may redirect its output.
    pub fn of(command: &Command, adjust: impl FnOnce(&mut Command)) -> (Self, Outcome) {
        let mut wrapped = Command::new(artifacts::compile_c("bench/c/usage.c", "usage", &[]));
        let variables = command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?)));
        (wrapped.arg(command.get_program()).args(command.get_args())).envs(variables);
        adjust(&mut wrapped);
        let outcome = wrapped.run().succeeds();
        let (seconds, kibibytes) = outcome
            .stderr
            .lines()
            .last()
            .unwrap()
            .split_once(' ')
            .unwrap();
        let usage = Self {
            seconds: seconds.parse().unwrap(),
            peak_mebibytes: kibibytes.parse::<f64>().unwrap() / 1024.0,
        };
        (usage, outcome)
    }

    /// Of a `sync` that must print `summary`.
    pub fn of_sync(site: &sup_tests::Site, summary: &str) -> Self {
        let (usage, outcome) = Self::of(&site.builder(&["sync"]), |_| ());
        outcome.says(summary);
        usage
    }

    /// The median time, and the highest peak.
    pub fn typical(samples: &[Self]) -> Self {
        Self {
            seconds: report::median(samples.iter().map(|it| it.seconds).collect()),
            peak_mebibytes: samples
                .iter()
                .map(|it| it.peak_mebibytes)
                .fold(0.0, f64::max),
        }
    }

    pub fn cells(self) -> [String; 2] {
        [
            report::duration(self.seconds * 1e9),
            format!("{:.0} MiB", self.peak_mebibytes),
        ]
    }
}

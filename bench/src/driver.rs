//! Runs `bench/c/driver.c`, which describes its arguments, on a peer's host.

use std::path::Path;

use sup_tests::{Run, artifacts};

use crate::host::Host;

use crate::peers::Peer;

/// How glibc comes to ask the module.
#[derive(Clone, Copy)]
pub enum Route {
    /// `__nss_configure_lookup` selects it as the only service.
    Selected,
    /// nsswitch.conf names it.
    Nsswitch,
}

pub struct Driver<'a> {
    pub host: &'a Host,
    pub peer: &'a Peer,
    pub route: Route,
    pub queries: &'a Path,
}

impl Driver<'_> {
    /// Samples in nanoseconds per call. A wrong answer stops the run.
    pub fn run(&self, call: &str, start: usize, count: usize) -> Vec<f64> {
        let service = match self.route {
            Route::Selected => self.peer.service,
            Route::Nsswitch => "-",
        };
        let program = artifacts::compile_c("bench/c/driver.c", "driver", &["-ldl"]);
        let mut driver = self.host.command(&program);
        driver.args([service, call]).arg(self.queries);
        driver.args([start.to_string(), count.to_string()]);

        let outcome = driver.run().succeeds();
        let samples = outcome.stdout.lines().map(|line| {
            let (nanos, wrong) = line.split_once(' ').unwrap();
            assert!(
                wrong == "0" || !self.peer.answers,
                "wrong answers: {outcome}"
            );
            nanos.parse().unwrap()
        });
        samples.collect()
    }
}

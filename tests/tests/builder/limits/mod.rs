//! The rows of `docs/reference/limits.md`, each under a cap on memory and time.

mod apis;
mod ldap;
mod maps;
mod programs;
mod receiver;
mod records;
mod settings;
mod snapshots;

use std::fs::{self, File};
use std::process::Command;

use sup_tests::{Outcome, Run, Site};

const MIB: usize = 1 << 20;
const MEMORY: usize = 256 * MIB;
const ANN: &str = "ann:x:70001:70001::/home/ann:/bin/sh\n";

/// Arguments of `prlimit`. Processor time is what a busy machine does not stretch.
fn caps(memory: usize) -> [String; 2] {
    [format!("--data={memory}"), "--cpu=20".into()]
}

trait Capped {
    fn capped(&self, memory: usize, arguments: &[&str]) -> Command;
    fn capped_sync(&self) -> Outcome;
    /// A sync exits with `status`, names the cause and the remedy, and leaves the cache as it is.
    fn refuses_with(&self, status: i32, cause: &str, remedy: &str) -> Outcome;

    #[track_caller]
    fn refuses(&self, cause: &str, remedy: &str) -> Outcome {
        self.refuses_with(1, cause, remedy)
    }
}

impl Capped for Site {
    fn capped(&self, memory: usize, arguments: &[&str]) -> Command {
        let (builder, mut command) = (self.builder(arguments), self.command("timeout"));
        command
            .args(["--signal=KILL", "120", "prlimit"])
            .args(caps(memory));
        command.arg(builder.get_program()).args(builder.get_args());
        command.current_dir(self.path(""));
        command
    }

    #[track_caller]
    fn capped_sync(&self) -> Outcome {
        self.capped(MEMORY, &["sync"]).run()
    }

    #[track_caller]
    fn refuses_with(&self, status: i32, cause: &str, remedy: &str) -> Outcome {
        let before = fs::read(self.cache()).unwrap();
        let outcome = self.capped_sync().exits(status);
        assert!(fs::read(self.cache()).unwrap() == before, "{outcome}");
        outcome.complains(cause).complains(remedy)
    }
}

/// With a cache that a refusal must leave alone.
fn synced() -> Site {
    let site = Site::new();
    site.map("passwd", ANN).capped_sync().succeeds();
    site
}

/// A synced site that now has another source.
fn switched_to(source: &str) -> Site {
    let site = synced();
    site.write("sup.toml", format!("[source]\nretries = 0\n{source}"));
    site
}

/// It takes no room on disk.
fn write_sparse(site: &Site, name: &str, size: usize) {
    File::create(site.path(name))
        .unwrap()
        .set_len(size as u64)
        .unwrap();
}

fn make_fifo(site: &Site, name: &str) {
    Command::new("mkfifo").arg(site.path(name)).run().succeeds();
}

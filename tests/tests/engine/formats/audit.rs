//! The log with locks, actors, fingerprints and a publisher's serials.

use std::fs;

use sup_tests::{Site, artifacts};

use super::run;

#[test]
fn a_publishers_log_reads_as_when_it_was_written() {
    let sample = artifacts::checkout().join("tests/tests/formats/samples/audit-1");
    let (site, read) = (Site::new(), |name| fs::read_to_string(sample.join(name)));
    for name in ["log", "log.kept"] {
        site.write(&format!("var/state/{name}"), read(name).unwrap());
    }
    run(&site, "log --json").prints(&read("answers").unwrap());
}

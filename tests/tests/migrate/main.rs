//! `sup-builder migrate`. Every output is also loaded as a configuration.

mod as_nsscache;
mod helm;
mod nsscache;
mod saved_files;
mod sssd;

#[cfg(feature = "namespaces")]
mod in_namespaces;
#[cfg(feature = "servers")]
mod with_servers;

use sup_tests::{Outcome, Run, Site};

const NSSCACHE: &str = include_str!("samples/nsscache.conf");
const SSSD: &str = include_str!("samples/sssd.conf");
const SUNK_SCIM: &str = include_str!("samples/sunk-scim.yaml");
const SUNK_AUTHENTIK: &str = include_str!("samples/sunk-authentik.yaml");

/// The file's name tells nothing of its kind.
#[track_caller]
fn migrated(contents: impl AsRef<[u8]>) -> Outcome {
    Site::new().write("old", contents).migrate("old")
}

#[track_caller]
fn rejected(contents: &str) -> Outcome {
    let site = Site::new();
    site.write("old", contents);
    let outcome = site.builder(&["migrate"]).arg(site.path("old")).run();
    outcome.exits(2).prints("")
}

/// The output without its comments.
fn settings(outcome: &Outcome) -> String {
    let lines = outcome.stdout.lines().filter(|line| !line.starts_with('#'));
    lines.collect::<Vec<_>>().join("\n").trim().into()
}

/// Asserts that `option` is named on both streams, and that the file lets nobody in.
#[track_caller]
fn assert_closed(outcome: Outcome, option: &str) {
    let settings = settings(&outcome);
    assert!(
        settings.contains("\nlogin = []") && !settings.contains("\nsudo ="),
        "{outcome}"
    );
    let option = format!("`{option}`");
    outcome
        .says(&option)
        .complains(&option)
        .complains("ACCESS RULE NOT CARRIED OVER");
}

#[test]
fn a_file_of_another_kind_is_an_error() {
    rejected("[source]\ntype = 'files'\n").complains("this is not an nsscache.conf");
    rejected("").complains("this is not an nsscache.conf");
}

#[test]
fn a_run_from_an_sssd_conf_or_helm_values_points_to_migrate() {
    for contents in [SSSD, SUNK_SCIM] {
        let site = Site::new();
        site.write("nsscache.conf", contents);
        site.nsscache(&["status"])
            .exits(2)
            .complains("Convert it with `sup-builder migrate`");
    }
}

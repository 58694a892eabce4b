//! Replacing the cache: all at once or not at all, and with nothing left lying about.

mod interrupted;
mod repairs;
mod restraint;

use sup_tests::Site;

const OLD: &str = "alice:x:20001:30000:Old:/home/alice:/bin/sh\n";
const NEW: &str = "alice:x:20001:30000:New:/home/alice:/bin/sh\n";

fn published(passwd: &str) -> Site {
    let site = Site::new();
    site.map("passwd", passwd).sync().succeeds();
    site
}

/// The folder holds what a finished run leaves, with the right modes, and nothing else.
#[track_caller]
fn assert_is_tidy(site: &Site) {
    let mut files = site.files();
    // It is there from the second generation on.
    files.retain(|name, _| !name.starts_with("var/state/previous"));
    // Only some sources have anything to remember.
    files.retain(|name, file| name != "var/state/state.db" || file.mode != 0o600);
    let listing = (files.iter()).map(|(name, file)| format!("{:o} {name}", file.mode));
    let tidy = [
        "755 var",
        "644 var/cache.db",
        "644 var/runs.json",
        "700 var/state",
        "600 var/state/directory",
        "600 var/state/directory-access",
        "600 var/state/last-run.json",
        "600 var/state/ledger.db",
        "600 var/state/lock",
        "600 var/state/log",
        "600 var/state/turns",
        "600 var/sync-mark",
    ];
    assert_eq!(Vec::from_iter(listing), tidy);
}

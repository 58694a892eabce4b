//! `sup-builder serve`, from a provider's requests to what glibc answers.

mod authentik;
mod changes;
mod connections;
mod durability;
mod explain;
mod filters;
mod groups;
mod guard;
mod limits;
mod lost_changes;
mod providers;

use sup_tests::Site;
use sup_tests::loopback::wait_until;

const PARKED: &str = "/usr/sbin/nologin";

/// Waits until the entry for `name` ends in `end`.
#[track_caller]
fn await_entry(site: &Site, database: &str, name: &str, end: &str) {
    wait_until(&format!("{name} ends in {end}"), || {
        let entry = site.getent(&[database, name]);
        entry.status.success() && entry.stdout.trim_end().ends_with(end)
    });
}

#[track_caller]
fn await_user(site: &Site, name: &str) {
    await_entry(site, "passwd", name, "/bin/bash");
}

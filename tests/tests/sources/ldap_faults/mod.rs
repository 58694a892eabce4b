//! The LDAP source against what slapd never does, played by a scripted server.

mod malformed;
mod marker;
mod pages;
mod ranges;
mod retries;

use sup_tests::ldap::scripted::{Reply, ScriptedLdap, Search, unpaged};
use sup_tests::{Outcome, Site};

/// A server without groups, whose searches for users follow `script`.
fn serving_users(mut script: impl FnMut(&Search) -> Vec<Reply> + Send + 'static) -> ScriptedLdap {
    ScriptedLdap::start(move |search| {
        if search.asks_for("uidNumber") {
            script(search)
        } else {
            unpaged([])
        }
    })
}

#[track_caller]
fn synced(server: &ScriptedLdap) -> Site {
    let site = Site::of_ldap(&server.uri());
    site.sync().succeeds().has_no_complaint();
    site
}

#[track_caller]
fn failing_sync(server: &ScriptedLdap) -> Outcome {
    Site::of_ldap_with_cache(&server.uri()).failing_sync()
}

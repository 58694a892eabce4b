//! Groups as people name them in a provider.

use serde_json::json;
use sup_tests::loopback::wait_until;
use sup_tests::{Run, Site};

use super::await_entry;

#[test]
fn a_pushed_group_is_published_or_else_warned_of() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    let members = json!([{"value": provider.add_user("ann")}]);
    for name in [" lead", "Lab #2"] {
        provider.create("/Groups", json!({"displayName": name, "members": members}));
    }
    await_entry(&site, "group", "Lab #2", ":ann");
    wait_until("serve warns", || {
        (site.serve_log()).contains("its name starts with ' ', so it gets no gid")
    });
    (site.builder(&["explain", " lead"]).run())
        .says("rename it in the source")
        .never_shows("id_pool");
}

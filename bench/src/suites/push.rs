//! A provider's first push to `sup-builder serve`: one user after another, on one connection.

use std::time::Instant;

use sup_tests::Site;
use sup_tests::loopback::wait_until;

use super::Suite;
use crate::population::Population;
use crate::report::{self, Bound, Target};

pub const SUITE: Suite = Suite {
    name: "push",
    title: "SCIM pushes",
    run,
};

/// A debug build only shows that the suite works.
const USERS: usize = if cfg!(debug_assertions) { 100 } else { 10_000 };

fn run(_: &Population) {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    let started = Instant::now();
    for number in 1..=USERS {
        let lookup = format!("/Users?filter=userName eq \"u{number}@example.org\"");
        assert_eq!(provider.get(&lookup)["totalResults"], 0);
        provider.add_user(&format!("u{number}"));
    }
    let (pushing, acknowledged) = (started.elapsed(), Instant::now());
    wait_until("the last user resolves", || {
        site.getent(&["passwd", &format!("u{USERS}")])
            .status
            .success()
    });
    let publishing = acknowledged.elapsed();
    assert_eq!(site.getent(&["passwd"]).stdout.lines().count(), USERS);

    println!("{USERS} users, each looked up and then created, with ids from the pool.\n");
    let targets = [
        Target {
            what: "seconds to push them all",
            figure: pushing.as_secs_f64(),
            bound: Bound::AtMost(60.0),
        },
        Target {
            what: "seconds until the last one resolves",
            figure: publishing.as_secs_f64(),
            bound: Bound::AtMost(2.0),
        },
    ];
    println!("{}", report::targets(targets));
}

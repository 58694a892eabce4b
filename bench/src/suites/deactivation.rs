//! From a provider's request that deactivates one of many users, until glibc shows it.

use std::cell::LazyCell;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{slice, thread};

use serde_json::json;
use sup_tests::{Run, Site, ssh_key};

use super::Suite;
use crate::cluster::Refusal;
use crate::directory::{self, Directory};
use crate::population::{Population, User};
use crate::report::{self, Target, median};

pub const SUITE: Suite = Suite {
    name: "deactivation",
    title: "A pushed deactivation",
    run,
};

/// A debug build only shows that the suite works.
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 9 };
const CONNECTIONS: usize = 4;
const POSIX: &str = "urn:ietf:params:scim:schemas:extension:posix:2.0:User";

fn run(population: &Population) {
    let population = population.or_few();
    let d = {
        let directory = LazyCell::new(|| Directory::serve(population));
        directory::unit(|| directory.dump())
    };
    let site = filled(population);
    site.sync().succeeds();
    let users = site.getent(&["passwd"]).stdout.lines().count();
    assert_eq!(users, population.users.len());

    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    let seconds = Vec::from_iter(population.sample(ROUNDS + 1).map(|user| {
        let found = provider.get(&format!("/Users?filter=userName eq \"{}\"", user.name));
        let path = format!("/Users/{}", found["Resources"][0]["id"].as_str().unwrap());
        let refusal = Refusal::expect(slice::from_ref(&site), &user.name);
        // The sync before goes on for a moment after its cache is in place.
        thread::sleep(Duration::from_secs(1));
        let started = Instant::now();
        let operations = json!([{"op": "replace", "path": "active", "value": false}]);
        provider.patch(&path, operations, 200);
        refusal.wait();
        started.elapsed().as_secs_f64()
    }));

    let (first, seconds) = seconds.split_first().unwrap();
    let figures = report::figures([
        ("until `getent` shows it", report::spread(seconds)),
        (
            "the first after `serve` starts",
            report::duration(first * 1e9),
        ),
    ]);
    println!("{users} users, each with a key. Rounds: {ROUNDS}.\n\n{figures}\n");
    let target = Target::at_most("D until `getent` shows it", median(seconds.into()) / d, 0.4);
    println!("{}", report::targets([target]));
}

/// `serve` takes them in on a tmpfs, where no push waits for a disk. The result is copied to one.
fn filled(population: &Population) -> Site {
    let (site, in_memory) = (Site::for_pushes(), Site::within("/dev/shm".as_ref()));
    let copy = |from: &Site, to: &Site| {
        let mut cp = Command::new("cp");
        cp.arg("-a").arg(from.path(".")).arg(to.path(""));
        cp.run().succeeds();
    };
    site.configure("accounts.id_pool = '200000-999999'");
    copy(&site, &in_memory);
    let receiver = in_memory.serve(&[]);
    let share = population.users.len().div_ceil(CONNECTIONS);
    thread::scope(|scope| {
        for users in population.users.chunks(share) {
            let mut provider = receiver.connect();
            scope.spawn(move || {
                for user in users {
                    provider.create("/Users", resource(user));
                }
            });
        }
    });
    assert!(receiver.terminate().success());
    copy(&in_memory, &site);
    site
}

fn resource(user: &User) -> serde_json::Value {
    json!({
        "userName": user.name,
        "displayName": user.line.split(':').nth(4),
        POSIX: {"sshPublicKeys": [ssh_key(user.uid.into())]},
    })
}

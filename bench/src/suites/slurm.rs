//! Provisioning users in a real slurmdbd, beside one bare `sacctmgr add user` for the same list.

use std::time::Instant;

use sup_tests::Outcome;
use sup_tests::host::Host;

use super::Suite;
use crate::population::{Population, User};
use crate::report::{self, Bound, Target};

pub const SUITE: Suite = Suite {
    name: "slurm",
    title: "Provisioning Slurm",
    run,
};

const USERS: usize = 2000;
/// A debug build only shows that the suite works.
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 3 };
const PASSES: [&str; 3] = [
    "one `sacctmgr add user`, with the account there already",
    "the first `sync`: the cache, the account and the users",
    "`sync` with no change",
];

fn run(population: &Population) {
    if !sup_tests::host::can_boot() {
        return println!("NOT RUN: this suite needs root.");
    }
    let users = &population.users[..USERS];
    let mut times = PASSES.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        let names = Vec::from_iter(users.iter().map(|user| user.name.as_str())).join(",");
        let host = cluster(users);
        host.sync().succeeds();
        host.sacctmgr("add account sup").succeeds();
        times[0].push(seconds(&host, || {
            host.sacctmgr(&format!("add user {names} account=sup"))
        }));

        let host = cluster(users);
        host.configure("[target.slurm]");
        times[1].push(seconds(&host, || host.sync().has_no_complaint()));
        times[2].push(seconds(&host, || host.sync().never_shows("> slurm")));
    }
    let medians = times.map(report::median);

    let rows = (PASSES.iter().zip(medians))
        .map(|(name, seconds)| vec![name.to_string(), report::duration(seconds * 1e9)]);
    println!(
        "{USERS} users, with a new database for each pass that adds them. Rounds: {ROUNDS}.\n"
    );
    println!("{}\n", report::table(&["pass", "time"], rows));
    let target = Target {
        what: "first `sync` ÷ bare `sacctmgr`",
        figure: medians[1] / medians[0],
        bound: Bound::AtMost(1.5),
    };
    println!("{}", report::targets([target]));
}

fn cluster(users: &[User]) -> Host {
    let host = Host::with_slurmdbd();
    let passwd = users.iter().map(|user| format!("{}\n", user.line));
    host.map("passwd", String::from_iter(passwd));
    host.write("/etc/nsswitch.conf", "passwd: files sup\nhosts: files\n");
    host
}

fn seconds(host: &Host, pass: impl FnOnce() -> Outcome) -> f64 {
    let started = Instant::now();
    pass().succeeds();
    let elapsed = started.elapsed();
    let listed = host.sacctmgr("list assoc account=sup format=user").stdout;
    assert_eq!(listed.split_whitespace().count(), USERS);
    elapsed.as_secs_f64()
}

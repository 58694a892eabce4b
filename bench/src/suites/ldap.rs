//! A full read of a real slapd, beside one pass of `ldapsearch` over the same entries.

use std::fs;

use sup_tests::Site;

use super::Suite;
use crate::directory::Directory;
use crate::population::Population;
use crate::report::Bound::AtMost;
use crate::report::{self, Target};
use crate::usage::Usage;

pub const SUITE: Suite = Suite {
    name: "ldap",
    title: "A full read of LDAP",
    run,
};

/// A debug build only shows that the suite works.
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 7 };
const PASSES: [&str; 4] = [
    "`ldapsearch`",
    "the first `sync`",
    "`sync --full` after one user has changed",
    "`sync` with no change",
];

fn run(population: &Population) {
    let population = population.or_few();
    let directory = Directory::serve(population);
    let (site, users) = (Site::of_ldap(&directory.uri()), population.users.len());
    let mut samples = PASSES.map(|_| Vec::new());
    for round in 0..ROUNDS {
        samples[0].push(directory.dump());
        let _ = fs::remove_dir_all(site.path("var"));
        samples[1].push(Usage::of_sync(&site, &format!("users:  {users} added")));
        directory.set_shell(&population.users[users / 2], &format!("/bin/sh{round}"));
        let (usage, outcome) = Usage::of(&site.builder(&["sync", "--full"]), |_| ());
        outcome.says("users:  0 added, 1 changed");
        samples[2].push(usage);
        samples[3].push(Usage::of_sync(&site, "No change"));
    }
    let [search, first, changed, unchanged] = samples.map(|it| Usage::typical(&it));
    let rows = PASSES.iter().zip([search, first, changed, unchanged]);
    let rows = rows.map(|(name, usage)| [&[name.to_string()], &usage.cells()[..]].concat());
    println!(
        "Rounds: {ROUNDS}.\n\n{}\n",
        report::table(&["pass", "time", "peak memory"], rows)
    );
    let targets = [
        (
            "first `sync` ÷ `ldapsearch`",
            first.seconds / search.seconds,
            1.25,
        ),
        (
            "later full `sync` ÷ `ldapsearch`",
            changed.seconds / search.seconds,
            1.25,
        ),
        (
            "MiB at the peak",
            first.peak_mebibytes.max(changed.peak_mebibytes),
            124.0,
        ),
        ("seconds with no change", unchanged.seconds, 0.1),
    ];
    let targets = targets.map(|(what, figure, most)| Target {
        what,
        figure,
        bound: AtMost(most),
    });
    println!("{}", report::targets(targets));
}

//! A sync from a real slapd, beside one pass of `ldapsearch` over the same entries.

use std::fs::{self, File};
use std::process::Command;

use sup_tests::Site;
use sup_tests::ldap::{BASE, Slapd};

use super::Suite;
use crate::ldif;
use crate::population::Population;
use crate::report::Bound::AtMost;
use crate::report::{self, Target};
use crate::usage::Usage;

pub const SUITE: Suite = Suite {
    name: "ldap",
    title: "A sync from LDAP",
    run,
};

/// A debug build only shows that the suite works.
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 7 };
const PASSES: [&str; 4] = [
    "`ldapsearch`",
    "the first `sync`",
    "`sync` after one user has changed",
    "`sync` with no change",
];
const FILTER: &str = "(|(objectClass=posixAccount)(objectClass=posixGroup))";
const ATTRIBUTES: &str =
    "uid cn uidNumber gidNumber gecos homeDirectory loginShell sshPublicKey entryUUID memberUid";

fn run(population: &Population) {
    let slapd = serve(population);
    let (site, users) = (Site::of_ldap(&slapd.uri()), population.users.len());
    let mut samples = PASSES.map(|_| Vec::new());
    for round in 0..ROUNDS {
        samples[0].push(search(&slapd));
        let _ = fs::remove_dir_all(site.path("var"));
        samples[1].push(Usage::of_sync(&site, &format!("users:  {users} added")));
        slapd.modify(&format!(
            "dn: uid={},ou=people,{BASE}\nchangetype: modify\nreplace: loginShell\nloginShell: /bin/sh{round}\n",
            population.users[users / 2].name
        ));
        samples[2].push(Usage::of_sync(&site, "users:  0 added, 1 changed"));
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

fn serve(population: &Population) -> Slapd {
    let setup = Slapd::setup().with_change_marker();
    let setup = setup.database("sizelimit unlimited\nindex objectClass eq");
    setup.ldif(&ldif::with_keys(population)).start()
}

fn search(slapd: &Slapd) -> Usage {
    let mut search = Command::new("ldapsearch");
    search
        .env("LDAPNOINIT", "1")
        .args(["-x", "-LLL", "-H", &slapd.uri(), "-b", BASE]);
    search
        .args(["-E", "pr=500/noprompt", FILTER])
        .args(ATTRIBUTES.split(' '));
    Usage::of(&search, |it| {
        _ = it.stdout(File::create("/dev/null").unwrap())
    })
    .0
}

//! Debian's real nsscache beside SUP, on one server and from one file.

mod answers;
mod automount;
mod cases;
mod directory;
mod real;
mod shipped;

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use sup_tests::{Run, Site};

use answers::Answers;
use directory::Directory;

/// One nsscache.conf, run in three ways.
struct Trial {
    theirs: Site,
    /// Under the name `nsscache`.
    ours: Site,
    migrated: Site,
    remarks: String,
}

impl Trial {
    /// `prepare` gives each command its surroundings. `password` is the one in the file.
    fn of(options: &str, password: &str, prepare: impl Fn(&Site, Command) -> Command) -> Self {
        let [theirs, ours, migrated] =
            [(); 3].map(|()| Site::of_nsscache(&format!("lockfile = lock\n{options}")));
        let run = |site: &Site, command| prepare(site, command).env("HOME", site.path("")).run();
        // It fails for a map that is empty, and goes on with the others.
        let real = run(&theirs, real::update(&theirs));
        assert!(
            fs::read_dir(theirs.path("maps")).unwrap().count() > 1,
            "{options}\n{real}"
        );
        run(&ours, ours.nsscache_command(&["update"])).succeeds();

        let mut migrate = migrated.builder(&["migrate"]);
        migrate.arg(migrated.path("nsscache.conf"));
        let migration = run(&migrated, migrate).succeeds();
        let settings = (migration.stdout).replace("/etc/sup/ldap-password", "password");
        migrated
            .write("sup.toml", settings)
            .write("password", password);
        run(&migrated, migrated.builder(&["sync"])).succeeds();
        Self {
            theirs,
            ours,
            migrated,
            remarks: migration.stderr,
        }
    }

    /// The entries that differ, each of which has a reason that `migrate` gave.
    #[track_caller]
    fn differences(&self, known: &[answers::Known]) -> Result<BTreeSet<answers::Known>, String> {
        let ours = Answers::of_maps(&self.ours);
        assert_eq!(ours, Answers::of_maps(&self.migrated));
        ours.assert_glibc_agrees(&self.migrated);
        let users = self.migrated.getent(&["passwd"]).stdout;
        let found = Answers::of_maps(&self.theirs).compare(&ours, &users, known)?;
        for (.., row) in &found {
            assert!(
                self.remarks.contains(&format!("`{row}`")),
                "{row}: {}",
                self.remarks
            );
        }
        Ok(found)
    }
}

#[test]
fn every_file_gives_nsscaches_answers_but_for_the_listed_differences() {
    let directory = Directory::start();
    let (mut seen, mut failures) = (BTreeSet::new(), String::new());
    for (name, changes) in cases::CASES {
        eprintln!("{name}");
        match directory.trial(changes).differences(&directory::KNOWN) {
            Ok(found) => seen.extend(found),
            Err(unexplained) => failures += &format!("--- {name}\n{unexplained}"),
        }
    }
    // Or its long log would bury them.
    drop(directory);
    assert!(failures.is_empty(), "{failures}");
    let gone = Vec::from_iter(directory::KNOWN.iter().filter(|it| !seen.contains(*it)));
    assert!(gone.is_empty(), "these differ no more: {gone:?}");
}

#[test]
fn where_the_two_differ_sups_answer_is_the_one_in_the_manual() {
    let site = Directory::start().trial("").migrated;
    let hash = directory::HASH;
    for (map, name, rest) in [
        (
            "passwd",
            "noshell",
            "x:20010:30000:noshell:/home/noshell:/bin/bash",
        ),
        (
            "passwd",
            "colon",
            "x:20011:30000:Room 1 left:/home/colon:/bin/sh",
        ),
        (
            "passwd",
            "twouid",
            "x:20016:30000:twouid:/home/twouid:/bin/sh",
        ),
        (
            "passwd",
            "expired",
            "x:20014:30000:expired:/home/expired:/usr/sbin/nologin",
        ),
        ("shadow", "expired", "*::::::1:"),
        ("shadow", "reset", "*:::::::"),
        ("shadow", "nomax", &format!("{hash}:15000:0::0:::")),
        ("shadow", "undated", &format!("{hash}:::::::")),
        ("shadow", "nograce", "*::::::1:"),
        ("group", "untidy", "x:30003:ann,bob"),
    ] {
        site.getent(&[map, name])
            .prints(&format!("{name}:{rest}\n"));
    }
    for refused in ["low", "toor", "daemon", "twin1", "twin2"] {
        site.getent(&["passwd", refused]).exits(2);
    }
}

//! One `sync` after one change in slapd, for each common kind of change.

use sup_tests::Site;
use sup_tests::ldap::{BASE, Entry};

use super::Suite;
use crate::cluster::refuses;
use crate::directory::{self, Directory};
use crate::population::{Population, User};
use crate::report::{self, Target};
use crate::usage::Usage;

pub const SUITE: Suite = Suite {
    name: "cron",
    title: "A sync from cron, after one change in LDAP",
    run,
};

/// A debug build only shows that the suite works.
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 5 };

struct Kind {
    name: &'static str,
    make: fn(&Directory, &User),
    has_arrived: fn(&Site, &User) -> bool,
}

const KINDS: [Kind; 5] = [
    Kind {
        name: "a new shell",
        make: |directory, user| directory.set_shell(user, "/bin/zsh"),
        has_arrived: |site, user| entry(site, "passwd", &user.name).ends_with("zsh\n"),
    },
    Kind {
        name: "a disabled user",
        make: Directory::disable,
        has_arrived: |site, user| refuses(site, &user.name),
    },
    Kind {
        name: "a removal from a group",
        make: |directory, user| {
            directory.modify(&format!(
                "dn: cn={},ou=groups,{BASE}\nchangetype: modify\ndelete: memberUid\nmemberUid: {}\n",
                team(user),
                user.name
            ));
        },
        has_arrived: |site, user| {
            let group = entry(site, "group", &team(user));
            !group.split([':', ',', '\n']).any(|it| it == user.name)
        },
    },
    Kind {
        name: "a deleted user",
        make: |directory, user| directory.delete(&Entry::user(&user.name, user.uid)),
        has_arrived: |site, user| entry(site, "passwd", &user.name).is_empty(),
    },
    Kind {
        name: "a new user",
        make: |directory, user| {
            let name = format!("{}new", user.name);
            directory.modify(&Entry::user(&name, user.uid + 400_000).ldif());
        },
        has_arrived: |site, user| !entry(site, "passwd", &format!("{}new", user.name)).is_empty(),
    },
];

fn entry(site: &Site, database: &str, name: &str) -> String {
    site.getent(&[database, name]).stdout
}

fn team(user: &User) -> String {
    format!("team{}", user.gids[0])
}

fn run(population: &Population) {
    let population = population.or_few();
    let directory = Directory::serve(population);
    let d = directory::unit(|| directory.dump());
    let site = Site::of_ldap(&directory.uri());
    site.sync().succeeds();

    // Besides the group of everyone, they must be in one that they can leave.
    let mut users = (population.sample(100)).filter(|user| user.gids.len() > 1);
    let mut time = |kind: &Kind| {
        let user = users.next().unwrap();
        assert!(!(kind.has_arrived)(&site, user));
        (kind.make)(&directory, user);
        let (usage, outcome) = Usage::of(&site.builder(&["sync"]), |_| ());
        assert!((kind.has_arrived)(&site, user), "{outcome}");
        usage
    };
    // slapd's session log cannot answer for the time before its first entry.
    let first = time(&KINDS[0]);
    let rounds = Vec::from_iter((0..ROUNDS).map(|_| KINDS.each_ref().map(&mut time)));

    let row = |name: &str, usage: Usage| [&[name.into()], &usage.cells()[..]].concat();
    let (mut rows, mut targets) = (Vec::new(), Vec::new());
    for (place, kind) in KINDS.iter().enumerate() {
        let usage = Usage::typical(&Vec::from_iter(rounds.iter().map(|it| it[place])));
        rows.push(row(kind.name, usage));
        targets.push(Target::at_most(kind.name, usage.seconds / d, 0.4));
    }
    rows.push(row("the first change since slapd started, once", first));
    let table = report::table(&["change", "time", "peak memory"], rows);
    println!("Rounds: {ROUNDS}.\n\n{table}\n");
    println!("In D:\n\n{}", report::targets(targets));
}

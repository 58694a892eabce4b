//! A history with locks and grants among the syncs and rollbacks. Any of them may be cut short.

use std::collections::{BTreeMap, BTreeSet};
use std::{fs, thread};

use fastrand::Rng;
use sup_cache::Grant;
use sup_tests::{Outcome, Site};

use super::history::site_for;
use super::mishap::Mishap;
use super::oracle::Published;
use super::source::Source;
use super::world::{Traits, World};

const RUNS: usize = 40;

/// What the admin may take for certain of one person, and what an interrupted command leaves open.
#[derive(Clone, Copy, Debug)]
struct Expected {
    /// The uid under which they surely are.
    locked_as: Option<u32>,
    may_be_locked: bool,
    least_granted: Grant,
    most_granted: Grant,
    /// The most that the source has ever given them, since a rollback may bring that back.
    most_ever: Grant,
}

const UNTOUCHED: Expected = Expected {
    locked_as: None,
    may_be_locked: false,
    least_granted: Grant::Parked,
    most_granted: Grant::Parked,
    most_ever: Grant::Parked,
};

pub struct History {
    rng: Rng,
    world: World,
    source: Source,
    site: Site,
    expected: BTreeMap<usize, Expected>,
    /// Whom an interrupted command has left for the next to change.
    unsettled: BTreeSet<usize>,
    story: Vec<String>,
    /// The commands that got through.
    done: BTreeSet<&'static str>,
}

impl History {
    pub fn new(traits: Traits, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (source, site, settings) = site_for(traits, &mut rng);
        Self {
            world: World::new(traits, &mut rng),
            rng,
            source,
            site,
            expected: BTreeMap::new(),
            unsettled: BTreeSet::new(),
            story: vec![format!("SUP_SEEDS={seed}..{}\n{settings}", seed + 1)],
            done: BTreeSet::new(),
        }
    }

    pub fn play(mut self) -> BTreeSet<&'static str> {
        self.sync(&["sync", "--force"], Mishap::None);
        for _ in 0..RUNS {
            let mishap = Mishap::choose(true, &mut self.rng);
            match self.rng.u8(..20) {
                0..4 => self.sync(&["sync"], mishap),
                4..7 => self.sync(&["sync", "--force"], mishap),
                7..9 => _ = self.run("rollback", &["rollback"], mishap),
                _ => self.override_somebody(mishap),
            }
            self.assert_locks_and_removals_hold();
            self.story.push(self.world.change(&mut self.rng));
        }
        self.sync(&["sync", "--force"], Mishap::None);
        assert!(self.unsettled.is_empty(), "the builder cannot go on");
        self.done.clone()
    }

    fn published(&self) -> Published {
        Published::read(&fs::read(self.site.cache()).unwrap())
    }

    fn run(&mut self, command: &'static str, arguments: &[&str], mishap: Mishap) -> Outcome {
        (self.source).show(&self.world, &self.site, mishap == Mishap::BrokenSource);
        let outcome = mishap.befall(self.site.builder(arguments));
        self.story.push(format!("== {mishap:?}: {outcome}"));
        for it in self.published().accounts {
            self.world.people[it.person].uids_ever.insert(it.uid);
        }
        self.done
            .extend(outcome.status.success().then_some(command));
        outcome
    }

    fn sync(&mut self, arguments: &[&str], mishap: Mishap) {
        for person in 0..self.world.people.len() {
            let it = self.expected.entry(person).or_insert(UNTOUCHED);
            it.most_ever = it.most_ever.max(self.world.grant_of(person));
        }
        let outcome = self.run("sync", arguments, mishap);
        if !outcome.status.success() || outcome.stderr.contains("sabotaged ") {
            let people = self.world.people.iter().enumerate();
            (self.unsettled).extend(people.filter(|it| it.1.is_disabled).map(|it| it.0));
            return;
        }
        self.unsettled.clear();
        let published = self.published();
        for (&person, it) in (self.expected.iter()).filter(|it| self.world.is_beyond_dispute(*it.0))
        {
            let (has, due) = (published.grant_of(person), self.world.grant_of(person));
            let is_usable = self.world.people[person].is_usable();
            let [least, most] =
                [it.least_granted, it.most_granted].map(|granted| match is_usable {
                    true => due.max(granted),
                    false => Grant::Parked,
                });
            assert!(
                has <= most && (has >= least || it.may_be_locked),
                "person {person} has {has:?}: {it:?}"
            );
        }
    }

    fn override_somebody(&mut self, mishap: Mishap) {
        // Few people, so that commands meet on one.
        let (before, person) = (self.published(), self.rng.usize(..5));
        let known = before.accounts.iter().find(|it| it.person == person);
        let own = &self.world.people[person];
        let is_plain = own.names_ever.len() == 1 && self.world.is_beyond_dispute(person);
        let Some(name) = (known.map(|it| it.name.clone())).or(is_plain.then(|| own.name.clone()))
        else {
            return;
        };
        let level = [Grant::Login, Grant::Sudo][self.rng.usize(..2)];
        let (command, mut arguments) = match self.rng.u8(..10) {
            0..3 => ("lock", vec!["lock", &name]),
            3..5 => ("unlock", vec!["unlock", &name]),
            5..8 => ("grant", vec!["grant", &name, "--until", "1h"]),
            _ => ("grant --remove", vec!["grant", "--remove", &name]),
        };
        arguments.extend((command == "grant" && level == Grant::Sudo).then_some("--sudo"));
        let outcome = self.run(command, &arguments, mishap);
        let (is_done, after) = (outcome.status.success(), self.published());

        let is_followed = self.world.is_beyond_dispute(person);
        let it = self.expected.get_mut(&person).unwrap();
        match (command, is_done) {
            ("lock", _) => {
                let uid = known.map_or(0, |it| it.uid);
                (it.locked_as, it.may_be_locked) = (is_done.then_some(uid).or(it.locked_as), true);
            }
            ("unlock", _) => {
                (it.locked_as, it.may_be_locked) = (None, it.may_be_locked && !is_done)
            }
            ("grant", true) if is_followed => (it.least_granted, it.most_granted) = (level, level),
            ("grant", _) => {
                it.least_granted = it.least_granted.min(level);
                it.most_granted = it.most_granted.max(level);
            }
            (_, true) if is_followed => {
                (it.least_granted, it.most_granted) = (Grant::Parked, Grant::Parked)
            }
            _ => it.least_granted = Grant::Parked,
        }
        let is_other = |it: usize| it != person && !self.unsettled.contains(&it);
        let [before, after] = [&before, &after]
            .map(|all| Vec::from_iter(all.accounts.iter().filter(|it| is_other(it.person))));
        assert_eq!(before, after, "somebody else has changed");
        self.unsettled.extend((!is_done).then_some(person));
    }

    fn assert_locks_and_removals_hold(&self) {
        for account in &self.published().accounts {
            let it = self.expected[&account.person];
            let is_followed = self.world.is_beyond_dispute(account.person);
            let most = match it.locked_as {
                Some(uid) if is_followed || uid == account.uid => Grant::Parked,
                _ => it.most_ever.max(it.most_granted),
            };
            assert!(account.grant <= most, "{account:?} is due {it:?}");
        }
    }
}

impl Drop for History {
    fn drop(&mut self) {
        if thread::panicking() {
            println!("{}\n{}", self.story.join("\n"), self.story[0]);
        }
    }
}

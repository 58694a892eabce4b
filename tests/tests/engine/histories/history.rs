//! One history: the world changes, the builder runs in some way, and the oracle judges the cache.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;
use std::{fs, thread};

use fastrand::Rng;
use rustix::process::Signal;
use sup_tests::{Outcome, Run, Site};

use super::mishap::Mishap;
use super::oracle::{Owners, Published};
use super::source::Source;
use super::world::{GRANTING, Traits, World};

const RUNS: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Synced,
    Forced,
    RolledBack,
    Held,
    StoppedByGuard,
    Failed,
    KilledBeforePublishing,
    KilledAfterPublishing,
}

/// A few histories that lack one of these have stopped testing what they should.
pub const COMMON_ENDINGS: [Ending; 6] = [
    Ending::Synced,
    Ending::Forced,
    Ending::RolledBack,
    Ending::Failed,
    Ending::KilledBeforePublishing,
    Ending::KilledAfterPublishing,
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Sync,
    Force,
    Rollback,
}

#[derive(Clone, Copy, PartialEq)]
enum Hold {
    Lifted,
    Placed,
    /// A run that places or lifts it was cut short.
    Unknown,
}

pub struct History {
    rng: Rng,
    world: World,
    source: Source,
    site: Site,
    keeps_uids: bool,
    owners: Owners,
    live: Option<Vec<u8>>,
    /// What a rollback must bring back.
    previous: Option<Vec<u8>>,
    hold: Hold,
    /// Who has been parked although the guard refused.
    passed: BTreeSet<usize>,
    story: Vec<String>,
}

/// With settings that are chosen at random, and are also given as text.
pub fn site_for(traits: Traits, rng: &mut Rng) -> (Source, Site, String) {
    let (source, site) = Source::with_site(traits.has_stable_ids);
    let mut either = |choices: [&'static str; 2]| choices[usize::from(rng.bool())];
    let on_id_mismatch = either(["report", "adopt"]);
    let [login, sudo, admin] = GRANTING.map(|it| it.0);
    let mut settings = format!(
        "access = {{ login = ['{login}'], sudo = ['{sudo}'], admin = ['{admin}'], others = '{}' }}\n\
             [accounts]\non_id_mismatch = '{on_id_mismatch}'\non_departure = '{}'\npersonal_groups = {}\n",
        either(["absent", "park"]),
        either(["remove", "disable"]),
        either(["false", "true"]),
    );
    if traits.has_pool {
        settings += "id_pool = '900000-900999'\n";
    }
    site.configure(&settings);
    (source, site, settings)
}

impl History {
    pub fn new(traits: Traits, seed: u64) -> Self {
        let variant = u64::from(traits.has_stable_ids) * 2 + u64::from(traits.has_pool);
        let mut rng = Rng::with_seed(seed * 4 + variant);
        let (source, site, settings) = site_for(traits, &mut rng);
        Self {
            world: World::new(traits, &mut rng),
            rng,
            source,
            site,
            keeps_uids: traits.has_stable_ids && settings.contains("'report'"),
            owners: Owners::default(),
            live: None,
            previous: None,
            hold: Hold::Lifted,
            passed: BTreeSet::new(),
            story: vec![format!("SUP_SEEDS={seed}..{}\n{settings}", seed + 1)],
        }
    }

    pub fn play(mut self) -> Vec<Ending> {
        let mut endings = Vec::new();
        for _ in 0..RUNS {
            let (action, mishap) = self.choose_run();
            endings.push(self.run(action, mishap));
            for _ in 0..self.rng.usize(1..5) {
                self.story.push(self.world.change(&mut self.rng));
            }
        }
        // Whatever went before, the builder can go on.
        endings.push(self.run(Action::Force, Mishap::None));
        let export = self.site.builder(&["ids", "export"]).run().succeeds();
        self.owners.assert_are_all_in_the_ledger(&export.json());
        endings
    }

    fn choose_run(&mut self) -> (Action, Mishap) {
        let action = match self.rng.u8(..20) {
            0..3 if self.previous.is_some() => Action::Rollback,
            3 => Action::Rollback,
            4..6 => Action::Force,
            6..16 if self.hold != Hold::Lifted => Action::Force,
            _ => Action::Sync,
        };
        (
            action,
            Mishap::choose(action != Action::Rollback, &mut self.rng),
        )
    }

    fn start(&self, action: Action, mishap: Mishap) -> Outcome {
        (self.source).show(&self.world, &self.site, mishap == Mishap::BrokenSource);
        mishap.befall(self.site.builder(match action {
            Action::Sync => &["sync"],
            Action::Force => &["sync", "--force"],
            Action::Rollback => &["rollback"],
        }))
    }

    fn run(&mut self, action: Action, mishap: Mishap) -> Ending {
        let outcome = self.start(action, mishap);
        let Outcome {
            status,
            stdout,
            stderr,
            ..
        } = &outcome;
        self.story.push(format!(
            "== {action:?}, {mishap:?}: {status}\n{stdout}{stderr}"
        ));
        let live = fs::read(self.site.cache()).ok();
        let has_changed = live != self.live;
        let was_struck = stderr.contains("sabotaged ");
        let ending = self.ending(action, mishap, &outcome, has_changed);

        let published = live.as_deref().map(Published::read).unwrap_or_default();
        self.owners.note(&published);
        if self.keeps_uids {
            self.owners.assert_nobody_has_had_two_uids();
        }
        let is_synced = matches!(ending, Ending::Synced | Ending::Forced);
        if action == Action::Rollback {
            if has_changed || ending == Ending::RolledBack {
                self.assert_is_the_previous(live.as_deref().unwrap());
                self.hold = Hold::Placed;
            } else if was_struck && self.hold == Hold::Lifted {
                self.hold = Hold::Unknown;
            }
        } else if ending == Ending::StoppedByGuard {
            self.note_who_passed(&published);
        } else if has_changed || is_synced {
            assert!(
                action == Action::Force || self.hold != Hold::Placed,
                "the hold was ignored"
            );
            published.assert_grants_no_more_than(&self.world);
            published.assert_grants_no_less_than(&self.world);
            if has_changed {
                self.previous = self.live.take();
            }
        }
        if action == Action::Force && was_struck && self.hold == Hold::Placed {
            self.hold = Hold::Unknown;
        } else if is_synced && !was_struck {
            self.hold = Hold::Lifted;
        }
        self.live = live;
        self.note_what_is_on_file(&published, is_synced);
        ending
    }

    /// A refused run parks the disabled, and changes nobody else.
    fn note_who_passed(&mut self, published: &Published) {
        let before = (self.live.as_deref().map(Published::read)).unwrap_or_default();
        assert_eq!(before.accounts.len(), published.accounts.len());
        for it in (published.accounts.iter()).filter(|it| !before.accounts.contains(it)) {
            assert!(self.world.people[it.person].is_disabled, "{it:?}");
            self.passed.insert(it.person);
            self.previous = self.previous.take().or(self.live.clone());
        }
    }

    fn assert_is_the_previous(&mut self, live: &[u8]) {
        let previous = self.previous.take().unwrap();
        let [was, is] = [&previous[..], live].map(|bytes| {
            let all = Published::read(bytes).accounts.into_iter();
            Vec::from_iter(all.filter(|it| !self.passed.contains(&it.person)))
        });
        let is_same = previous == live || !self.passed.is_empty() && was == is;
        assert!(is_same, "not the previous generation");
    }

    /// Asserts that the run had a reason to end as it did.
    fn ending(
        &self,
        action: Action,
        mishap: Mishap,
        outcome: &Outcome,
        has_changed: bool,
    ) -> Ending {
        if outcome.status.signal() == Some(Signal::KILL.as_raw()) {
            assert!(matches!(mishap, Mishap::KillAt(..)));
            return match has_changed {
                true => Ending::KilledAfterPublishing,
                false => Ending::KilledBeforePublishing,
            };
        }
        assert!(
            outcome.status.success() || !has_changed || outcome.stderr.contains("but for parking"),
            "a failed run changed the cache"
        );
        let is_broken = mishap == Mishap::BrokenSource;
        let may_fail = is_broken || outcome.stderr.contains("sabotaged ");
        match (outcome.status.code(), action) {
            (Some(0), Action::Sync) if !is_broken => Ending::Synced,
            (Some(0), Action::Force) if !is_broken => Ending::Forced,
            (Some(0), Action::Rollback) => Ending::RolledBack,
            (Some(1), Action::Rollback) if self.previous.is_none() => Ending::Failed,
            (Some(1), _) if may_fail => Ending::Failed,
            (Some(3), Action::Sync) if outcome.stderr.contains("guard") => Ending::StoppedByGuard,
            (Some(3), Action::Sync) if self.hold != Hold::Lifted => Ending::Held,
            _ => panic!("the run had no reason to end so"),
        }
    }

    /// Without stable ids, a name is safe to pass on only once a whole run has seen it given up.
    fn note_what_is_on_file(&mut self, published: &Published, is_synced: bool) {
        let previous = self
            .previous
            .as_deref()
            .map(Published::read)
            .unwrap_or_default();
        for (person, it) in self.world.people.iter_mut().enumerate() {
            let own = Vec::from_iter(published.accounts.iter().filter(|it| it.person == person));
            it.uids_ever.extend(own.iter().map(|it| it.uid));
            if is_synced && !it.is_present {
                it.names_on_file.clear();
            } else if is_synced && own.iter().any(|account| account.name == it.name) {
                it.names_on_file.retain(|name| *name == it.name);
            }
            // A rollback takes back a rename, so these may come to be on file again.
            let earlier = previous.accounts.iter().filter(|it| it.person == person);
            if !it.names_on_file.is_empty() {
                it.names_on_file.extend(earlier.map(|it| it.name.clone()));
            }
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

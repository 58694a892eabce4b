//! Seeded random histories on real servers. After each step, a site that syncs by deltas has the
//! same cache as one that reads everything.
//!
//! A round makes every change once, and every other round has each outage too. `SUP_HISTORY_ROUNDS`
//! asks for more rounds, and for every view on every server. `SUP_HISTORY_SEED` gives another
//! history, and other settings: with an odd seed, 389 DS and the slapd with a session log mend
//! references and keep `memberOf`, and with an even one the other slapd does. With a multiple of
//! three, slapd has no present phase.

mod changes;
mod servers;
mod tree;
mod views;

use std::collections::BTreeSet;
use std::{env, mem, thread};

use sup_tests::ldap::{Outage, Samba};

use changes::{Author, Change};
use servers::{OpenLdap, Server};
use tree::Kind;
use views::{Pair, View};

#[test]
fn slapd_with_a_session_log() {
    play(OpenLdap::start(true, seed() % 2 == 1), View::ByMemberOf);
}

#[test]
fn slapd_without_a_session_log() {
    play(OpenLdap::start(false, seed() % 2 != 1), View::SeveralBases);
}

#[test]
fn ds389() {
    play(servers::ds389(seed() % 2 == 1), View::WholeSuffix);
}

#[test]
fn samba() {
    play(Samba::holding([]), View::SeveralBases);
}

fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|it| it.parse().unwrap())
}

fn seed() -> u64 {
    setting("SUP_HISTORY_SEED").unwrap_or(1)
}

fn play(server: impl Server + 'static, usual_view: View) {
    let (rounds, views) = match setting("SUP_HISTORY_ROUNDS") {
        Some(rounds) => (rounds, &View::ALL[..]),
        None => (1, &[usual_view][..]),
    };
    let mut history = History::begin(Box::new(server), views);
    for round in 0..rounds {
        history.round(round % 2 == 0);
    }
    let missing =
        Vec::from_iter((Change::all().into_iter()).filter(|it| !history.made.contains(it)));
    assert!(missing.is_empty(), "the server never took {missing:?}");
    let (deltas, syncs) = (history.deltas, history.syncs);
    println!("seed {}: {deltas} of {syncs} syncs were deltas", seed());
    let needless = &history.needless_reads;
    assert!(deltas > 0);
    // SUP reads everything when in doubt, which a long history may meet now and then.
    let are_rare = needless.len() <= syncs / 30;
    assert!(are_rare, "these were no deltas: {needless:#?}");
}

struct History {
    server: Box<dyn Server>,
    author: Author,
    pairs: Vec<Pair>,
    told: String,
    made: BTreeSet<Change>,
    since_sync: Vec<Change>,
    needless_reads: Vec<String>,
    syncs: usize,
    deltas: usize,
}

impl Drop for History {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- SUP_HISTORY_SEED={}\n{}", seed(), self.told);
        }
    }
}

impl History {
    fn begin(server: Box<dyn Server>, views: &[View]) -> Self {
        let mut author = Author::new(seed(), server.dialect());
        server.apply(&author.fixtures()).succeeds();
        let mut history = Self {
            pairs: views.iter().map(|it| Pair::new(*it, &*server)).collect(),
            server,
            author,
            told: String::new(),
            made: BTreeSet::new(),
            since_sync: Vec::new(),
            needless_reads: Vec::new(),
            syncs: 0,
            deltas: 0,
        };
        history.populate();
        history.compare(true);
        history
    }

    /// Makes up for deletions, so that each change finds entries to work on.
    fn populate(&mut self) {
        for (kind, least) in [(Kind::Unit, 6), (Kind::Group, 8), (Kind::User, 16)] {
            let tree = tree::read(&*self.server);
            let there = tree.iter().filter(|it| it.kind == kind && it.is_movable());
            let adds =
                (there.count()..least).filter_map(|_| self.author.write(Change::Add(kind), &tree));
            let ldif = String::from_iter(adds);
            self.told += &ldif;
            self.server.apply(&ldif).succeeds();
        }
        for kind in [Kind::Group, Kind::User, Kind::User, Kind::User].repeat(2) {
            self.make(Change::Join(kind));
        }
    }

    fn round(&mut self, has_upsets: bool) {
        self.server.save();
        self.told += "# saved\n";
        let (mut changes, mut steps) = (Change::all(), Vec::new());
        let rng = &mut self.author.rng;
        rng.shuffle(&mut changes);
        while !changes.is_empty() {
            let size = rng.choice([1, 1, 1, 2, 3, 4]).unwrap();
            steps.push(changes.split_off(changes.len().saturating_sub(size)));
        }
        let outages = [Outage::Restart, Outage::Crash, Outage::Restore].map(Upset::Outage);
        let mut upsets = [&outages.map(Some)[..], &[Some(Upset::Replacement)]].concat();
        upsets.resize(steps.len() - 1, None);
        rng.shuffle(&mut upsets);
        // A restore is to undo something that the sites have read.
        upsets.insert(0, None);

        for (step, upset) in steps.into_iter().zip(upsets) {
            let (before, after) = step.split_at(self.author.rng.usize(..=step.len()));
            before.iter().for_each(|it| self.make(*it));
            let is_upset = upset.is_some_and(|it| has_upsets && self.upset(it));
            after.iter().for_each(|it| self.make(*it));
            self.compare(is_upset);
        }
        for pair in &self.pairs {
            pair.check_mirror(&*self.server);
        }
        self.populate();
        self.compare(false);
    }

    fn upset(&mut self, upset: Upset) -> bool {
        match upset {
            Upset::Outage(outage) => self.server.suffer(outage),
            Upset::Replacement if self.server.replace() => (),
            Upset::Replacement => return false,
        }
        self.told += &format!("# {upset:?}\n");
        if self.author.rng.u8(..4) > 0 {
            self.told += "# 100 writes to the description of anchor\n";
            self.server.apply(&self.author.busywork()).succeeds();
        }
        true
    }

    /// Tries other entries if the server refuses, and first makes an entry fit if none is.
    fn make(&mut self, change: Change) {
        for _ in 0..10 {
            let tree = tree::read(&*self.server);
            let Some(ldif) = self.author.write(change, &tree) else {
                match change {
                    Change::MoveIn(kind) => self.make(Change::MoveOut(kind)),
                    Change::Leave => self.make(Change::Join(Kind::User)),
                    Change::MoveWithin(kind) | Change::MoveOut(kind) | Change::Rename(kind) => {
                        self.make(Change::Add(kind));
                    }
                    _ => return,
                }
                continue;
            };
            let outcome = self.server.apply(&ldif);
            self.told += &format!("# {change:?} {}\n{ldif}", outcome.stderr.trim());
            self.server.settle();
            if outcome.status.success() {
                self.made.insert(change);
                self.since_sync.push(change);
                return;
            }
        }
    }

    fn compare(&mut self, is_fresh_start: bool) {
        let (step, changes) = (
            self.syncs / self.pairs.len(),
            mem::take(&mut self.since_sync),
        );
        self.told += &format!("# sync {step}\n\n");
        let must_be_delta =
            !is_fresh_start && Change::are_ordinary(&changes, self.server.dialect());
        for pair in &self.pairs {
            let is_delta = pair.sync_and_compare(&*self.server);
            if must_be_delta && !is_delta {
                let view = pair.view;
                self.needless_reads
                    .push(format!("sync {step}, {view:?}: {changes:?}"));
            }
            self.syncs += 1;
            self.deltas += usize::from(is_delta);
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Upset {
    Outage(Outage),
    Replacement,
}

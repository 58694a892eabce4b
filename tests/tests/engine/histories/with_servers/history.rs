//! One history: somebody loses or regains access, something fails, and both hosts sync.

use std::{fs, thread};

use fastrand::Rng;
use sup_tests::{Outcome, Run, artifacts};

use super::cluster::Cluster;
use super::people::{self, KEYS_EACH, Person};
use super::source::{self, Kind, Source};

const RUNS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Healthy,
    /// Although nobody has more than they should.
    Unhealthy,
    /// And `status` fails.
    LeftIn,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    Away,
    ReadOnly,
    Hung,
    /// By its owner, so that no file in `.ssh` can be replaced.
    Closed,
}

pub struct History {
    rng: Rng,
    people: Vec<Person>,
    source: Box<dyn Source>,
    cluster: Cluster,
    /// One home at a time has any.
    trouble: Option<(usize, Trouble)>,
    /// Each run waits for a hung home, so a history has one such run.
    has_hung: bool,
    story: Vec<String>,
}

impl History {
    pub fn new(kind: Kind, seed: u64) -> Self {
        let (source, site) = source::start(kind);
        let mut history = Self {
            rng: Rng::with_seed(seed * 3 + kind as u64),
            people: people::everybody(),
            source,
            cluster: Cluster::new(site),
            trouble: None,
            has_hung: false,
            story: vec![format!("SUP_SEEDS={seed}..{}, {kind:?}", seed + 1)],
        };
        history.show(None);
        history.cluster.publisher.sync().succeeds();
        history.cluster.deliver();
        history.cluster.node.builder(&["setup"]).succeeds();
        history.cluster.node.start_sshd();
        history
    }

    pub fn play(mut self) -> Vec<Verdict> {
        let verdicts = Vec::from_iter((0..RUNS).map(|_| self.run()));
        // Whatever went before, the documented remedies give everybody exactly their due.
        self.mend_home();
        self.repair();
        assert_eq!(self.judge(), Verdict::Healthy);
        for it in &self.people {
            for key in 0..KEYS_EACH {
                assert_eq!(
                    self.cluster.can_log_in(it, key),
                    it.may_log_in_with(key),
                    "{it:?}"
                );
            }
            assert_eq!(self.cluster.can_sudo(it), it.may_sudo(), "{it:?}");
        }
        verdicts
    }

    fn run(&mut self) -> Verdict {
        if self.rng.bool() || matches!(self.trouble, Some((_, Trouble::Hung))) {
            self.mend_home();
        }
        let before = self.people.clone();
        let place = people::change(&mut self.people, &mut self.rng);
        self.story.push(format!("== {:?}", self.people[place]));
        self.show(Some(place));

        let mut publish = self.cluster.publisher.builder(&["sync"]);
        match self.rng.u8(..16) {
            0..4 => {
                let failure = self.source.fail(&self.cluster.publisher, &mut self.rng);
                self.story.push(failure);
            }
            4..9 if self.trouble.is_none() => self.trouble_home(place),
            9..11 => self.lose_state(),
            11 => {
                publish.env("LD_PRELOAD", artifacts::saboteur());
                publish
                    .env("SABOTAGE", "kill")
                    .env("SABOTAGE_FROM", "publish");
                publish.env("SABOTAGE_AT", self.rng.usize(1..24).to_string());
            }
            12 => self.repair(),
            _ => {}
        }
        self.lock_or_grant(place, &before[place]);
        self.tell("publisher", publish.run());
        self.cluster.deliver();
        self.tell("node", self.cluster.node.sync());
        self.judge()
    }

    fn show(&mut self, changed: Option<usize>) {
        let cluster = &self.cluster;
        let key_of = |it: &Person| Some(cluster.key(it, it.key?).to_owned());
        (self.source).show(&self.people, changed, &key_of, &cluster.publisher);
    }

    /// An admin who is told that SUP knows no such person, after a loss of state, has changed nothing.
    fn lock_or_grant(&mut self, place: usize, before: &Person) {
        let it = self.people[place].clone();
        let lock = match it.is_locked {
            true => vec!["lock", it.name],
            false => vec!["unlock", it.name],
        };
        let grant = match it.is_granted {
            true => vec!["grant", it.name, "--sudo", "--until", "1h"],
            false => vec!["grant", "--remove", it.name],
        };
        let mut is_taken = |arguments: Vec<&str>| {
            let outcome = self.cluster.publisher.builder(&arguments).run();
            let is_known = !outcome.stderr.contains("knows nobody");
            self.tell(&arguments.join(" "), outcome);
            is_known
        };
        let is_locked = before.is_locked ^ (it.is_locked != before.is_locked && is_taken(lock));
        let is_granted =
            before.is_granted ^ (it.is_granted != before.is_granted && is_taken(grant));
        (self.people[place].is_locked, self.people[place].is_granted) = (is_locked, is_granted);
    }

    fn trouble_home(&mut self, place: usize) {
        let troubles = [
            Trouble::Away,
            Trouble::ReadOnly,
            Trouble::Closed,
            Trouble::Hung,
        ];
        let trouble = troubles[self
            .rng
            .usize(..troubles.len() - usize::from(self.has_hung))];
        let (node, home) = (&self.cluster.node, self.people[place].home());
        match trouble {
            Trouble::Away => {
                _ = node
                    .sh(&format!("mount -t tmpfs -o mode=755 away {home}"))
                    .succeeds()
            }
            Trouble::ReadOnly => {
                _ = node
                    .sh(&format!("mount -o bind,ro {home} {home}"))
                    .succeeds()
            }
            Trouble::Closed => {
                _ = node
                    .sh(&format!("mkdir -p {home}/.ssh; chmod 500 {home}/.ssh"))
                    .succeeds()
            }
            Trouble::Hung => _ = node.hang(&home),
        }
        self.has_hung |= trouble == Trouble::Hung;
        self.trouble = Some((place, trouble));
        self.story.push(format!("{home} is {trouble:?}"));
    }

    /// What a home holds counts from the moment that it is back, before any sync has seen it.
    fn mend_home(&mut self) {
        let Some((place, trouble)) = self.trouble.take() else {
            return;
        };
        let (home, uid) = (self.people[place].home(), self.people[place].uid);
        let remedy = match trouble {
            Trouble::Closed => format!("chown {uid} {home}/.ssh; chmod 700 {home}/.ssh"),
            _ => format!("umount -l {home}"),
        };
        self.cluster.node.sh(&remedy).succeeds();
        self.story.push(format!("{home} is back"));
        self.judge();
    }

    fn lose_state(&mut self) {
        let (publisher, node) = (&self.cluster.publisher, &self.cluster.node);
        let files = [
            node.path("/var/lib/sup/state/state.db"),
            node.path("/var/lib/sup/state/snapshot"),
            node.path("/var/lib/sup/state/last-run.json"),
            node.path("/var/lib/sup/cache.db"),
            publisher.path("var/state/state.db"),
            publisher.path("var/state/ledger.db"),
            publisher.path("var/cache.db"),
        ];
        let (file, is_deleted) = (&files[self.rng.usize(..files.len())], self.rng.bool());
        let _ = fs::remove_file(file);
        if !is_deleted && !file.ends_with("ledger.db") {
            fs::write(file, "damaged").unwrap();
        }
        let fate = if is_deleted { "deleted" } else { "damaged" };
        self.story.push(format!("{} is {fate}", file.display()));
    }

    /// What the errors of a lost state ask for.
    fn repair(&mut self) {
        self.show(None);
        let forced = self.cluster.publisher.builder(&["sync", "--force"]).run();
        // A lift that never reached the snapshot is undone when that is taken over.
        for it in self.people.iter().filter(|it| !it.is_locked) {
            if forced
                .stderr
                .contains(&format!("takes over the lock of {} ", it.name))
            {
                self.cluster.publisher.builder(&["unlock", it.name]).run();
            }
        }
        self.tell("publisher, forced", forced);
        self.cluster.deliver();
        let node = "sup-builder sync || true
            sup-builder state list | awk '/damaged/ { print $1 }' | xargs -rn1 sup-builder state reset
            sup-builder setup || true; sup-builder sync";
        self.tell("node, repaired", self.cluster.node.sh(node));
    }

    fn tell(&mut self, who: &str, outcome: Outcome) {
        let Outcome {
            status,
            stdout,
            stderr,
            ..
        } = outcome;
        self.story
            .push(format!("-- {who}: {status}\n{stdout}{stderr}"));
    }

    /// The invariant.
    fn judge(&self) -> Verdict {
        let is_left_in = |(place, it): &(usize, &Person)| {
            let is_hung = self.trouble == Some((*place, Trouble::Hung));
            let mut lost_keys = (0..KEYS_EACH).filter(|&key| !is_hung && !it.may_log_in_with(key));
            lost_keys.any(|key| self.cluster.can_log_in(it, key))
                || !it.may_sudo() && self.cluster.can_sudo(it)
        };
        let left_in = Vec::from_iter(self.people.iter().enumerate().filter(is_left_in));
        match (self.cluster.is_healthy(), &left_in[..]) {
            (true, []) => Verdict::Healthy,
            (false, []) => Verdict::Unhealthy,
            (false, _) => Verdict::LeftIn,
            (true, _) => panic!("all looks healthy, and these get in: {left_in:?}"),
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

//! Targets: what else follows the cache. Each compares the real state with the wanted one, so one
//! that fails is tried again by the next run, whether or not the directory has changed.

use std::any::Any;
use std::time::Duration;

use sup_config::{ConfigError, Description, Section};
use sup_io::failure::Failure;
use sup_model::directory::Directory;
use sup_model::overrides::Override;
use sup_store::{Store, Transaction};
use tracing::error;

use crate::checks::{Checks, Observation};
use crate::live::Live;
use crate::report::{Scope, TargetError, TargetReport};

/// Each runs on a thread of its own, without the lock, and in one process at a time.
pub trait Target: Any + Send + Sync {
    fn name(&self) -> &'static str;

    fn scope(&self) -> Scope {
        Scope::Service
    }

    /// Whether it goes by `[cluster.access]`, where that is set.
    fn follows_cluster(&self) -> bool {
        self.scope() == Scope::Service
    }

    /// The groups whose members it gives more than their grant does.
    fn privileged_groups(&self) -> &[String] {
        &[]
    }

    /// Brings the target in line, and reports each change once it is made.
    fn apply(&self, live: Live<'_>, report: &mut TargetReport) -> Result<(), TargetError>;

    /// Its part in `doctor`.
    fn check(&self, _live: Live<'_>) -> Vec<Observation> {
        Vec::new()
    }

    /// Its lines about a user or a group in `explain`.
    fn explain(&self, _subject: Subject<'_>, _live: Live<'_>) -> Vec<String> {
        Vec::new()
    }

    /// Notes what it must not forget if the run dies once the cache is replaced. Never called
    /// during an `apply`, so only one at a time writes a target's entries.
    fn announce(&self, _live: Live<'_>, _transaction: &mut Transaction) {}

    /// Sees each generation that a sync or a rollback has just made live, under the lock and even
    /// during an `apply`. It is for a target that must skip none.
    fn witness(&self, _live: Live<'_>) {}

    /// A target with nothing to follow is left out of a run's output.
    fn is_in_use(&self, _store: &Store) -> bool {
        true
    }

    /// Whether it lacks an entry that it would have, had it run with this state folder before.
    fn misses_state(&self, _store: &Store) -> bool {
        false
    }

    /// Whether it has work left that only a fresh read of the source can settle.
    fn awaits_source(&self, _store: &Store) -> bool {
        false
    }

    /// How often `sync --watch` must apply it while nothing changes.
    fn upkeep(&self) -> Option<Duration> {
        None
    }

    /// For the guard: what it last sent to other nodes, or was last forced to send.
    fn last_published(&self, _store: &Store) -> Option<Directory> {
        None
    }

    /// From a `restore` until the next read: the directory that other nodes have, and the settings that
    /// went with it, in TOML. Such a target is applied even while this host has no cache.
    fn adopted(&self, _store: &Store) -> Option<(Directory, String)> {
        None
    }

    /// Who would lose something on other nodes by this directory, which may be more than on this host.
    fn losers_elsewhere(&self, _next: &Directory, _store: &Store) -> Vec<String> {
        Vec::new()
    }

    /// Makes the directory of its last `apply` the one that `last_published` gives.
    fn note_published(&self, _store: &Store, _transaction: &mut Transaction) {}

    /// Whether other nodes may hold ids that an earlier ledger gave out.
    fn has_published(&self) -> Result<bool, Failure> {
        Ok(false)
    }

    /// Those that other nodes have from a publisher whose place this one is taking.
    fn locks_to_take_over(&self, _store: &Store, _is_forced: bool) -> Vec<Override> {
        Vec::new()
    }

    /// Applies it, with any error in the report.
    fn report(&self, live: Live<'_>) -> TargetReport {
        let mut report = TargetReport::new(self.name(), self.scope());
        report.attempt(|report| {
            live.in_cluster_view(self.follows_cluster(), |it| self.apply(it, report))?
        });
        report
    }

    /// A `check` that is a dry run, and says `if_well` if there is nothing to do.
    fn check_by_dry_run(&self, live: Live<'_>, if_well: &str) -> Vec<Observation> {
        let mut checks = Checks::default();
        checks.check(self.name(), if_well, |checks| {
            checks.dry_run(&self.report(live));
            Ok(())
        });
        checks.observations
    }
}

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    User(&'a str),
    Group(&'a str),
}

/// The keys of `[target.NAME]`, and how to read them.
pub struct TargetKind {
    pub name: &'static str,
    pub keys: &'static Description,
    pub read: fn(&Section) -> Result<Box<dyn Target>, ConfigError>,
}

/// In the order in which they are reported.
pub struct Targets(Vec<Box<dyn Target>>);

impl Targets {
    /// This host comes first.
    pub fn new(mut targets: Vec<Box<dyn Target>>) -> Self {
        targets.sort_by_key(|it| it.scope() != Scope::Host);
        Self(targets)
    }

    pub fn iter(&self) -> impl Iterator<Item = &dyn Target> {
        self.0.iter().map(Box::as_ref)
    }

    pub fn find<T: Target>(&self) -> Option<&T> {
        self.iter().find_map(|it| (it as &dyn Any).downcast_ref())
    }

    /// Whether this host is a publisher.
    pub fn reach_fleet(&self) -> bool {
        self.iter().any(|it| it.scope() == Scope::Fleet)
    }

    /// Whether any needs the directory, and not the cache alone.
    pub fn need_directory(&self) -> bool {
        self.iter().any(|it| it.scope() != Scope::Host)
    }

    pub(crate) fn named(&self, name: &str) -> Option<&dyn Target> {
        self.iter().find(|it| it.name() == name)
    }

    /// One after another, for a dry run.
    pub fn apply(&self, live: Live<'_>) -> Vec<TargetReport> {
        apply(self.iter(), live)
    }

    pub fn apply_to_host(&self, live: Live<'_>) -> Vec<TargetReport> {
        apply(self.iter().filter(|it| it.scope() == Scope::Host), live)
    }

    /// Before the cache is replaced. A target that is busy hears of it when it catches up.
    pub(crate) fn announce(&self, live: Live<'_>, transaction: &mut Transaction) {
        for target in self.iter() {
            let name = target.name();
            let is_behind = live.store.is_busy(name) || live.store.last_given_to(name).is_some();
            match live.writer().filter(|_| is_behind) {
                Some(writer) => {
                    (writer.leave_behind(name)).unwrap_or_else(|error| error!("{error}"))
                }
                // Without its view, the target fails when it is applied.
                None => {
                    let follows = target.follows_cluster();
                    let _ = live.in_cluster_view(follows, |it| target.announce(it, transaction));
                }
            }
        }
    }

    pub(crate) fn witness(&self, live: Live<'_>) {
        for target in self.iter() {
            let _ = live.in_cluster_view(target.follows_cluster(), |it| target.witness(it));
        }
    }

    /// Their parts in `doctor`.
    pub fn check(&self, live: Live<'_>) -> Vec<Observation> {
        let of = |target: &dyn Target| {
            let found = live.in_cluster_view(target.follows_cluster(), |it| target.check(it));
            found.unwrap_or_else(|_| target.check_by_dry_run(live, ""))
        };
        self.iter().flat_map(of).collect()
    }

    /// Their lines in `explain`, each with the target's name.
    pub fn explain(&self, subject: Subject<'_>, live: Live<'_>) -> Vec<(&'static str, String)> {
        let of = |target: &dyn Target| {
            let lines =
                live.in_cluster_view(target.follows_cluster(), |it| target.explain(subject, it));
            let lines = lines.unwrap_or_else(|lost| vec![format!("not checked: {lost}")]);
            Vec::from_iter(lines.into_iter().map(|line| (target.name(), line)))
        };
        let standing = match (subject, live.cluster) {
            (Subject::User(name), Ok(Some(view))) => view.standing_of(name),
            _ => None,
        };
        let line = standing.map(|it| ("cluster", format!("{it}, by [cluster.access]")));
        line.into_iter().chain(self.iter().flat_map(of)).collect()
    }

    pub(crate) fn have_published(&self) -> Result<bool, Failure> {
        self.iter()
            .try_fold(false, |found, it| Ok(found || it.has_published()?))
    }
}

fn apply<'a>(targets: impl Iterator<Item = &'a dyn Target>, live: Live<'_>) -> Vec<TargetReport> {
    let in_use = targets.filter(|it| it.is_in_use(live.store));
    in_use.map(|it| it.report(live)).collect()
}

//! Targets: what else follows the cache. Each compares the real state with the wanted one, so one
//! that fails is tried again by the next run, whether or not the directory has changed.

mod groups;
pub mod kubernetes;
mod ldap;
mod slurm;
mod snapshot;
mod text;
mod wildcard;

use std::any::Any;

use crate::config::{ConfigError, Section};
use crate::directory::Directory;
use crate::doctor::Chart;
use crate::error::Error;
use crate::findings::Finding;
use crate::generation::View;
use crate::ledger::Book;
use crate::node::{self, NodeSettings};
use crate::plan::Plan;
use crate::source::Projects;
use crate::store::{Store, StoreError, Writer};

pub type TargetError = Box<dyn std::error::Error>;

/// What the targets are to follow.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub wanted: &'a View<'a>,
    /// How it differs from the generation before.
    pub plan: &'a Plan,
    /// `None` where the source was not asked, as in a rollback.
    pub fetched: Option<Fetched<'a>>,
    pub store: &'a Store,
    /// The right to change things. Without it, a target only says what would change.
    pub writer: Option<&'a Writer>,
    pub is_forced: bool,
}

impl<'a> Job<'a> {
    pub fn of_cache(
        wanted: &'a View<'a>,
        plan: &'a Plan,
        store: &'a Store,
        writer: Option<&'a Writer>,
    ) -> Self {
        Self {
            wanted,
            plan,
            fetched: None,
            store,
            writer,
            is_forced: false,
        }
    }
}

/// What the cache was made from.
#[derive(Clone, Copy)]
pub struct Fetched<'a> {
    pub directory: &'a Directory,
    pub findings: &'a [Finding],
    pub projects: &'a Projects,
    /// In a dry run, what the ledger would hold.
    pub unsaved_book: Option<&'a Book>,
}

trait Target: Any {
    /// Notes what it must not forget if the run dies once the cache is replaced.
    fn announce(&self, _job: Job<'_>) -> Result<(), StoreError> {
        Ok(())
    }

    /// Brings the target in line, and reports each change once it is made.
    fn apply(&self, job: Job<'_>, report: &mut TargetReport) -> Result<(), TargetError>;

    /// What it last sent to other nodes, for the guard.
    fn last_published(&self, _store: &Store) -> Option<Directory> {
        None
    }

    /// Whether other nodes may hold ids that an earlier ledger gave out.
    fn has_published(&self) -> Result<bool, Error> {
        Ok(false)
    }

    /// Its part in `doctor`.
    fn examine(&self, _job: Job<'_>, _chart: &mut Chart) {}

    /// Its lines about a user or a group in `explain`.
    fn explain(&self, _subject: Subject<'_>, _job: Job<'_>) -> Vec<String> {
        Vec::new()
    }
}

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    User(&'a str),
    Group(&'a str),
}

/// The keys of `[target.NAME]`, and how to read them.
struct Kind {
    name: &'static str,
    keys: &'static [&'static [&'static str]],
    read: fn(&Section<'_>) -> Result<Box<dyn Target>, ConfigError>,
}

const KINDS: &[Kind] = &[
    snapshot::KIND,
    text::KIND,
    slurm::KIND,
    kubernetes::KIND,
    ldap::KIND,
];

pub struct Targets(Vec<(&'static str, Box<dyn Target>)>);

pub struct TargetReport {
    pub name: &'static str,
    pub changes: Vec<String>,
    pub warnings: Vec<String>,
    errors: Vec<String>,
}

impl TargetReport {
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            changes: Vec::new(),
            warnings: Vec::new(),
            errors: Vec::new(),
        }
    }

    /// Takes a step whose failure is not to hold up the next.
    pub fn attempt(&mut self, step: impl FnOnce(&mut Self) -> Result<(), TargetError>) {
        if let Err(error) = step(self) {
            self.errors.push(error.to_string());
        }
    }

    pub fn error(&self) -> Option<String> {
        (!self.errors.is_empty()).then(|| self.errors.join("; "))
    }
}

/// Names a target by its section of the configuration.
pub fn failure(name: &str, error: &str) -> String {
    let prefix = if name == node::NAME { "" } else { "target." };
    format!("[{prefix}{name}] failed: {error}")
}

impl Targets {
    pub fn read(root: &Section<'_>) -> Result<Self, ConfigError> {
        let all = root.section(
            "target",
            &Vec::from_iter(KINDS.iter().map(|kind| kind.name)),
        )?;
        let configured = KINDS.iter().filter(|kind| all.has(kind.name));
        let targets = configured.map(|kind| {
            Ok((
                kind.name,
                (kind.read)(&all.section(kind.name, &kind.keys.concat())?)?,
            ))
        });
        targets.collect::<Result<_, _>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn publishes_snapshots(&self) -> bool {
        self.0.iter().any(|(name, _)| *name == snapshot::KIND.name)
    }

    pub fn last_published(&self, store: &Store) -> Option<Directory> {
        self.0
            .iter()
            .find_map(|(_, target)| target.last_published(store))
    }

    pub fn have_published(&self) -> Result<bool, Error> {
        (self.0.iter()).try_fold(false, |found, (_, target)| {
            Ok(found || target.has_published()?)
        })
    }

    /// To be called before the cache is replaced.
    pub fn announce(&self, node: &NodeSettings, job: Job<'_>) -> Result<(), StoreError> {
        node::revocation::announce(node, job)?;
        self.0
            .iter()
            .try_for_each(|(_, target)| target.announce(job))
    }

    pub fn examine(&self, job: Job<'_>, chart: &mut Chart) {
        self.0
            .iter()
            .for_each(|(_, target)| target.examine(job, chart));
    }

    pub fn kubernetes(&self) -> Option<&kubernetes::Kubernetes> {
        (self.0.iter()).find_map(|(_, target)| (target.as_ref() as &dyn Any).downcast_ref())
    }

    /// Each line with the name of its target.
    pub fn explain(&self, subject: Subject<'_>, job: Job<'_>) -> Vec<(&'static str, String)> {
        let lines = self.0.iter().flat_map(|(name, target)| {
            target
                .explain(subject, job)
                .into_iter()
                .map(|line| (*name, line))
        });
        lines.collect()
    }

    /// The node comes first, so that no slow server holds up a revocation.
    pub fn apply(&self, node: &NodeSettings, job: Job<'_>) -> Vec<TargetReport> {
        let others = self.0.iter().map(|(name, target)| {
            let mut report = TargetReport::new(name);
            report.attempt(|report| target.apply(job, report));
            report
        });
        node::follow(node, job).into_iter().chain(others).collect()
    }
}

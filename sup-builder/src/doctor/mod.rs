//! `doctor`: asks glibc, sshd and the other programs themselves how this host stands. It changes
//! nothing.

mod accounts;
mod cache;
mod login;
mod nss;
mod source;

use std::fmt::Display;
use std::path::Path;
use std::time::Duration;

pub use nss::load_module;
use serde::Serialize;
use sup_cache::Cache;

use crate::build::Built;
use crate::config::Config;
use crate::console::Console;
use crate::generation::View;
use crate::node::Switches;
use crate::plan::Plan;
use crate::store::Store;
use crate::target::{Job, TargetReport};
use crate::text::some_of;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
pub struct Observation {
    /// For scripts.
    pub check: &'static str,
    pub level: Level,
    pub message: String,
    pub remedy: Option<String>,
}

/// Collects what the checks find.
#[derive(Default)]
pub struct Chart {
    check: &'static str,
    observations: Vec<Observation>,
}

/// What the checks look at.
pub struct Patient<'a> {
    /// `None` if it does not load.
    pub config: Option<&'a Config>,
    pub store: &'a Store,
    /// `None` if there is none that the module would answer from.
    pub cache: Option<&'a Cache<'a>>,
    /// A dry run against that cache.
    pub job: Option<Job<'a>>,
    pub is_root: bool,
}

type Failure = Box<dyn std::error::Error>;

impl Chart {
    /// Runs one check, and says `if_well` unless it finds something.
    pub fn check(
        &mut self,
        name: &'static str,
        if_well: impl Display,
        examine: impl FnOnce(&mut Self) -> Result<(), Failure>,
    ) {
        let count = self.observations.len();
        self.check = name;
        if let Err(error) = examine(self) {
            let remedy = "Mend that, and run doctor again as root";
            self.warning(format_args!("not checked: {error}"), remedy);
        } else if self.observations.len() == count {
            self.note(Level::Ok, if_well, None);
        }
    }

    /// Somebody is locked out, or has access that they should not.
    pub fn problem(&mut self, message: impl Display, remedy: impl Display) {
        self.note(Level::Problem, message, Some(remedy.to_string()));
    }

    pub fn warning(&mut self, message: impl Display, remedy: impl Display) {
        self.note(Level::Warning, message, Some(remedy.to_string()));
    }

    /// What a target would do now is what the last sync has left undone.
    pub fn dry_run(&mut self, report: &TargetReport) {
        if !report.changes.is_empty() {
            let message = format!("still to do: {}", some_of(&report.changes));
            self.warning(message, "Run `sup-builder sync`");
        }
        for (message, remedy) in report.warnings.iter().map(|it| split_remedy(it)) {
            self.warning(message, remedy);
        }
        if let Some((message, remedy)) = report.error().as_deref().map(split_remedy) {
            self.problem(message, remedy);
        }
    }

    fn note(&mut self, level: Level, message: impl Display, remedy: Option<String>) {
        self.observations.push(Observation {
            check: self.check,
            level,
            message: message.to_string(),
            remedy,
        });
    }
}

/// A message ends in its remedy, if it has one.
fn split_remedy(message: &str) -> (&str, &str) {
    let fallback = (message, "See `sup-builder status`, and the runbook");
    message.rsplit_once(". ").unwrap_or(fallback)
}

impl Patient<'_> {
    fn switches(&self) -> Switches {
        self.config
            .map_or(Switches::HAND_MADE, |it| it.node.switches)
    }
}

pub fn examine(
    config_file: &Path,
    store: &Store,
    max_age: Duration,
    console: Console,
) -> Vec<Observation> {
    let config = Config::load(config_file).and_then(|config| config.in_force(store));
    let live = store.served().ok().filter(|live| live.verify().is_ok());
    let view = live
        .as_ref()
        .and_then(|it| View::open(it.bytes(), None).ok());
    let plan = Plan::default();
    let patient = Patient {
        config: config.as_ref().ok(),
        store,
        cache: view.as_ref().map(|view| &view.cache),
        job: view
            .as_ref()
            .map(|it| Job::of_cache(it, &plan, store, None)),
        is_root: rustix::process::geteuid().is_root(),
    };
    let mut chart = Chart::default();
    chart.check(
        "configuration",
        format_args!("{} loads", config_file.display()),
        |chart| {
            if let Err(error) = &config {
                chart.problem(
                    error,
                    "Correct it. Until then no sync runs, and some checks are left out",
                );
            }
            Ok(())
        },
    );
    cache::examine(&patient, max_age, &mut chart);
    nss::examine(&patient, &mut chart);
    login::examine(&patient, &mut chart);
    accounts::examine(&patient, &mut chart);
    let built = source::examine(&patient, console, &mut chart);
    if let Some((config, job)) = patient.config.zip(patient.job).filter(|_| patient.is_root) {
        let fetched = built.as_ref().map(Built::fetched);
        config.targets.examine(Job { fetched, ..job }, &mut chart);
    }
    chart.observations
}

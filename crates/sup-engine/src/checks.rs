//! What `doctor` finds, and how a check says so.

use std::fmt::Display;

use serde::Serialize;
use sup_io::text::some_of;

use crate::report::TargetReport;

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
pub struct Checks {
    check: &'static str,
    pub observations: Vec<Observation>,
}

type NotChecked = Box<dyn std::error::Error>;

impl Checks {
    /// Runs one check, and says `if_well` unless it finds something.
    pub fn check(
        &mut self,
        name: &'static str,
        if_well: impl Display,
        examine: impl FnOnce(&mut Self) -> Result<(), NotChecked>,
    ) {
        let count = self.observations.len();
        self.check = name;
        if let Err(error) = examine(self) {
            let remedy = "Run doctor as root. Only if root meets it too, mend that";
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
pub fn split_remedy(message: &str) -> (&str, &str) {
    let fallback = (message, "See `sup-builder status`, and the runbook");
    message.rsplit_once(". ").unwrap_or(fallback)
}

//! What a target did, or would do.

use std::collections::BTreeSet;
use std::fmt::Display;

use sup_io::text::{Printable, counted, some_of};
use sup_model::stamp::Stamp;
use sup_store::Unrevoked;

/// An error names this many people who have kept access. `status --json` has them all.
const MOST_NAMED: usize = 20;

pub type TargetError = Box<dyn std::error::Error>;

/// What a target changes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Scope {
    /// This host. It needs only the cache, so it follows that even in a run that fails.
    Host,
    /// Other nodes, to which it sends the whole directory.
    Fleet,
    /// Anything else.
    #[default]
    Service,
}

impl Scope {
    /// Names a target by its section of the configuration.
    pub fn section(self, name: &str) -> String {
        let prefix = if self == Self::Host { "" } else { "target." };
        format!("[{prefix}{name}]")
    }

    pub fn failure(self, name: &str, error: &str) -> String {
        format!("{} failed: {error}", self.section(name))
    }
}

#[derive(Default)]
pub struct TargetReport {
    pub name: &'static str,
    pub scope: Scope,
    pub changes: Vec<String>,
    pub warnings: Vec<String>,
    /// It was left to another run, which is updating it.
    pub is_busy: bool,
    /// The snapshot that it has found or put in place.
    pub published: Option<Stamp>,
    pub(crate) cautions: Vec<String>,
    pub(crate) unrevoked: Vec<Unrevoked>,
    /// Who has lost something since it last got through all its steps.
    pub(crate) behind_on: BTreeSet<String>,
    errors: Vec<String>,
}

impl TargetReport {
    pub fn new(name: &'static str, scope: Scope) -> Self {
        Self {
            name,
            scope,
            ..Self::default()
        }
    }

    /// Takes a step whose failure is not to hold up the next.
    pub fn attempt(&mut self, step: impl FnOnce(&mut Self) -> Result<(), TargetError>) {
        if let Err(error) = step(self) {
            self.errors.push(error.to_string());
        }
    }

    /// Fails the target, and with it `sync`, `status`, `doctor` and the metrics: `user` has something
    /// that they should have lost. `why` says what and why, and after a full stop the remedy.
    ///
    /// It holds until the target's next run, so each run must say it again.
    pub fn not_revoked(&mut self, user: &str, why: impl Display) {
        self.unrevoked.push(Unrevoked {
            user: Printable(user).to_string(),
            why: why.to_string(),
        });
    }

    /// A warning that `status` repeats, without failing, until the target's next run.
    pub fn caution(&mut self, warning: String) {
        self.warnings.push(warning.clone());
        self.cautions.push(warning);
    }

    /// Whether a step failed, so that it may not have seen all that it should revoke. This host takes
    /// each step whatever became of the others, and names whom each has left in.
    pub(crate) fn has_broken_off(&self) -> bool {
        self.scope != Scope::Host && !self.errors.is_empty()
    }

    pub fn error(&self) -> Option<String> {
        let mut errors = self.errors.clone();
        if let Some(last) = errors.last_mut().filter(|_| !self.behind_on.is_empty()) {
            let names = some_of(&Vec::from_iter(&self.behind_on));
            *last += &format!(" (a revocation may wait for {names})");
        }
        let (named, others) = self
            .unrevoked
            .split_at(self.unrevoked.len().min(MOST_NAMED));
        if !others.is_empty() {
            let others = counted(others.len(), "more revocation");
            errors.push(format!(
                "`status --json` lists {others} still to take effect"
            ));
        }
        errors.extend(named.iter().map(Unrevoked::to_string));
        (!errors.is_empty()).then(|| errors.join("; "))
    }

    /// The error, with the target's name.
    pub fn failure(&self) -> Option<String> {
        Some(self.scope.failure(self.name, &self.error()?))
    }
}

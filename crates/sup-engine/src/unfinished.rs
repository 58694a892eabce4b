//! A sync that has published, and has its targets still to update. Another thread can do that.

use std::mem;
use std::time::Instant;

use sup_policy::plan::Plan;
use tracing::{error, warn};

use crate::context::Engine;
use crate::error::RunError;
use crate::follow::Following;
use crate::outcome::Run;
use crate::report::{Scope, TargetReport};
use crate::run_record::{Recorder, SyncNumber};
use crate::shutdown::Writing;

pub struct Unfinished {
    outcome: Result<Run, RunError>,
    rest: Option<Rest>,
}

pub(crate) struct Rest {
    pub engine: Engine,
    pub following: Following,
    pub aside: Option<Aside>,
    /// Until the end is on record.
    pub ending: Option<(SyncNumber, Instant)>,
    pub _writing: Writing,
}

/// Of a sync that published no new directory. Its outcome does not depend on the targets.
#[derive(Default)]
pub(crate) struct Aside {
    /// Of the amendment.
    pub plan: Plan,
    /// It has amended the cache.
    pub is_news: bool,
    pub is_held: bool,
}

impl From<Result<Run, RunError>> for Unfinished {
    fn from(outcome: Result<Run, RunError>) -> Self {
        Self {
            outcome,
            rest: None,
        }
    }
}

impl Unfinished {
    /// Notes the end at once, if no target can change it.
    pub(crate) fn new(
        mut outcome: Result<Run, RunError>,
        mut rest: Rest,
        recorder: &mut Recorder<'_>,
    ) -> Self {
        let is_final = rest.aside.is_some() || !rest.following.has_work();
        if let Some((number, began)) = rest.ending.take_if(|_| is_final) {
            if let (Ok(run), None) = (&mut outcome, &rest.aside) {
                run.targets = mem::take(&mut rest.following).finish(&run.plan);
            }
            recorder.note_end(number, began, outcome.as_ref());
        }
        let rest = Some(rest);
        Self { outcome, rest }
    }

    /// Why it has got no plan.
    pub fn error(&self) -> Option<&RunError> {
        self.outcome.as_ref().err()
    }

    pub fn has_targets(&self) -> bool {
        (self.rest.as_ref()).is_some_and(|it| it.following.has_work())
    }

    /// A shutdown waits until `show` has returned.
    pub fn finish<T>(self, show: impl FnOnce(Result<Run, RunError>) -> T) -> T {
        let Self { mut outcome, rest } = self;
        let Some(rest) = rest else {
            return show(outcome);
        };
        if let Some(aside) = &rest.aside {
            aside.tell(&rest.following.finish(&aside.plan));
        } else if let (Ok(run), Some((number, began))) = (&mut outcome, rest.ending) {
            run.targets = rest.following.finish(&run.plan);
            let noted = rest.engine.store.writer().and_then(|writer| {
                let _lock = writer.lock_briefly()?;
                let mut recorder = Recorder::open(&rest.engine, None);
                recorder.note_end(number, began, Ok(run));
                recorder.save(&writer);
                Ok(())
            });
            noted.unwrap_or_else(|error| {
                warn!("`status` will not know how this run ended: {error}")
            });
        }
        show(outcome)
    }
}

impl Aside {
    fn tell(&self, reports: &[TargetReport]) {
        for report in reports.iter().filter(|_| self.is_news || !self.is_held) {
            let prefix = match self.is_news || report.scope == Scope::Fleet {
                true => "this step was taken all the same: ",
                false => "left over from an earlier run: ",
            };
            for change in &report.changes {
                warn!("{prefix}{change}");
            }
            if let Some(failure) = report.failure() {
                error!("{failure}");
            }
        }
    }
}

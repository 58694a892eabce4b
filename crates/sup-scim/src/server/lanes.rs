//! Keeps a costly request from holding up a cheap one, such as a deactivation.
//!
//! Each request is tried in the brief lane. One that turns out costly starts again in the lane for
//! changes or in that for searches. A lane takes one request at a time, which bounds the memory.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tracing::error;

use super::api::{Call, Reply};
use super::database::{Database, Edits};
use super::error::ServerError;
use super::problem::Problem;
use super::pushes::Pushes;
use super::work::Work;

pub struct Lanes {
    brief: Mutex<Database>,
    changes: Mutex<Database>,
    searches: Mutex<Database>,
    /// Held only for a commit. SQLite's own lock would have the others poll.
    committing: Mutex<()>,
    pushes: Pushes,
}

fn enter<T>(lane: &Mutex<T>) -> MutexGuard<'_, T> {
    lane.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Lanes {
    pub fn new(mut database: Database, pushes: Pushes) -> Result<Self, ServerError> {
        database.prepare_for_pushes()?;
        Ok(Self {
            changes: database.reopen()?.into(),
            searches: database.reopen()?.into(),
            brief: database.into(),
            committing: Mutex::default(),
            pushes,
        })
    }

    /// Runs to its end even if the client goes away, so no commit goes without a run.
    pub fn answer(&self, call: &Call) -> Result<Reply, Problem> {
        let tried = self.attempt(call, &enter(&self.brief), &Work::brief());
        if !matches!(tried, Err(Problem::NotBrief | Problem::Overtaken)) {
            return tried;
        }
        let database = enter(match call.is_change() {
            true => &self.changes,
            false => &self.searches,
        });
        match self.attempt(call, &database, &Work::default()) {
            // It shares a resource with brief requests, which could overtake it for ever.
            Err(Problem::Overtaken) => {
                let _others_wait = enter(&self.brief);
                self.attempt(call, &database, &Work::default())
            }
            answer => answer,
        }
    }

    fn attempt(&self, call: &Call, database: &Database, work: &Work) -> Result<Reply, Problem> {
        let answer = || {
            let mut edits = Edits::default();
            let reply = database.as_of_now(|| call.answer(database, work, &mut edits))?;
            if call.is_change() {
                let _alone = enter(&self.committing);
                let committed = database.commit(&edits);
                if !edits.is_empty() {
                    self.pushes.note(edits.only_change_a_user());
                }
                committed?;
            }
            Ok(reply)
        };
        answer().map_err(|problem| match problem {
            Problem::Storage(cause) => {
                error!("{}", database.blame(cause));
                Problem::Internal
            }
            other => other,
        })
    }
}

#[cfg(test)]
mod tests;

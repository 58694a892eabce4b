//! Tells of what `last-run.json` cannot: a sync or a target that is stuck, was killed, or had no room.
//!
//! The length of `state/turns` counts the syncs that have begun since the last one on record, and its
//! mtime is when the latest began. Neither needs a free block. A sync goes on record once it has
//! published, and the record then lists the targets that it has yet to finish.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use sup_io::atomic_file::if_there;

use crate::folder::Store;
use crate::record::RunRecord;
use crate::turn::{Job, PUBLIC_TURNS, TURNS, Turn};
use crate::writer::Writer;

/// So that a backup of the file stays small.
const MOST_COUNTED: u64 = 4096;

/// A sync that has begun. Unless it is ended or withdrawn, it counts as failed.
#[derive(Clone)]
pub struct RunMark {
    turn: Arc<Turn>,
    began: SystemTime,
    /// The syncs before it that are not on record.
    pub earlier_failures: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Unrecorded {
    /// The runs that have ended without a record.
    pub failures: u64,
    /// When the oldest read or pass of a target that is under way began, in seconds since 1970.
    pub running_since: Option<i64>,
    /// A sync has begun, and has yet to publish or to fail.
    pub is_reading: bool,
}

impl Unrecorded {
    fn read(
        turns: &Path,
        is_taken: impl Fn(Job<'_>) -> io::Result<bool>,
        record: impl Fn() -> Option<RunRecord>,
    ) -> io::Result<Self> {
        let mark = || (turns.metadata()).map(|it| (it.len(), it.mtime(), it.mtime_nsec()));
        let (before, is_marked) = (mark()?, is_taken(Job::Mark)?);
        let after @ (count, began, _) = mark()?;
        // A mark that has changed meanwhile belongs to a run that was alive.
        let is_running = count > 0 && (is_marked || before != after);
        let (mut starts, mut is_abandoned) = (Vec::from_iter(is_running.then_some(began)), false);
        for (name, work) in record().unwrap_or_default().work {
            if is_taken(Job::Target(&name))? {
                starts.push(work.since);
            } else if record().is_some_and(|it| it.work.contains_key(&name)) {
                // It was not finished meanwhile, unless another pass has begun already.
                is_abandoned |= !is_taken(Job::Target(&name))?;
            }
        }
        Ok(Self {
            failures: count - u64::from(is_running) + u64::from(is_abandoned),
            running_since: starts.into_iter().min(),
            is_reading: is_running,
        })
    }
}

impl Writer {
    /// For the sync that has the turn to read. A mark that cannot be made must not cost the sync.
    pub fn mark_run(&self) -> Option<RunMark> {
        let (turn, began) = (self.store.try_turn(Job::Mark).ok()??, SystemTime::now());
        let earlier_failures = count_one_more(&turn.file).unwrap_or(0);
        let _ = turn.file.set_modified(began);
        Some(RunMark {
            turn: turn.into(),
            began,
            earlier_failures,
        })
    }

    /// A copy of the folder has two files in place of one with two names.
    pub(crate) fn link_mark(&self) -> io::Result<()> {
        let [own, public] = [TURNS, PUBLIC_TURNS].map(|name| self.store.dir.join(name));
        let turns = own.metadata()?;
        match if_there(public.symlink_metadata())? {
            Some(mark) if mark.ino() == turns.ino() => return Ok(()),
            Some(_) => fs::remove_file(&public)?,
            None => {}
        }
        match turns.mode() & 0o077 {
            0 => fs::hard_link(own, public),
            _ => Ok(()),
        }
    }
}

impl RunMark {
    /// The run is on record, and so are the failures before it.
    pub fn end(self) {
        let _ = self.turn.file.set_len(0);
    }

    /// For a run that was asked to stop before it changed anything. One that was stuck stays counted.
    pub fn withdraw(self, stuck_after: Duration) {
        if !self.began.elapsed().is_ok_and(|took| took >= stuck_after) {
            let _ = self.turn.file.set_len(self.earlier_failures);
        }
    }
}

impl Store {
    /// Whether every target has finished with the live generation, and none has failed.
    pub fn have_targets_followed(&self) -> bool {
        let have_followed =
            |it: RunRecord| it.work.is_empty() && it.targets.values().all(Option::is_none);
        self.record().ok().flatten().is_some_and(have_followed)
    }

    pub fn unrecorded(&self) -> io::Result<Unrecorded> {
        let record = || self.record().ok()?;
        Unrecorded::read(&self.dir.join(TURNS), |job| self.is_taken(job), record)
    }

    /// As `unrecorded`, for those who may not enter the state folder.
    pub fn publicly_unrecorded(&self) -> io::Result<Unrecorded> {
        let record = || Some(self.public_record().ok()??.record);
        let turns = self.dir.join(PUBLIC_TURNS);
        Unrecorded::read(&turns, |job| self.seems_taken(job), record)
    }

    /// Counts a sync that could not begin, unless another sync kept it out, which will have its own
    /// record.
    pub fn count_locked_out(&self) -> io::Result<()> {
        if !self.is_taken(Job::Mark)? {
            count_one_more(
                &fs::File::options()
                    .append(true)
                    .open(self.dir.join(TURNS))?,
            )?;
        }
        Ok(())
    }
}

/// Gives the count before.
fn count_one_more(turns: &fs::File) -> io::Result<u64> {
    let count = turns.metadata()?.len().min(MOST_COUNTED);
    turns.set_len(count + 1).map(|()| count)
}

//! `[target.command]`: tells a program of joiners, renames and leavers.
//!
//! Each generation is compared with the `Roster` as it is published, and the events go into the
//! `Record` together with the new roster. They leave it only once the program has exited 0.

mod event;
mod input;
mod moves;
mod program;
mod record;
mod roster;
mod standing;

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use serde_json::json;
use sup_config::{ConfigError, FilePath, Keys as _, Lazy, Time};
use sup_engine::{Live, Observation, Subject, Target, TargetError, TargetKind, TargetReport};
use sup_io::atomic_file::sync_folder;
use sup_io::text::{Printable, counted, some_of};
use sup_store::{Store, Transaction, Writer};

use event::Event;
use input::Input;
use program::{Fault, Program};

pub use record::{Record, RecordError};

pub const KIND: TargetKind = TargetKind {
    name: "command",
    keys: CommandKeys::DESCRIPTION,
    read: |section| Ok(Box::new(Hook::new(section.read()?)?)),
};

/// While this many wait, the roster stands still, so later changes are merged and none is lost.
const MOST_WAITING: usize = 100_000;
/// After this long no further batch is begun, so that a backlog is not taken for a stuck run.
const DEADLINE: Duration = Duration::from_secs(5 * 60);

sup_config::keys! {
    /// Runs a program for [joiners, renames and leavers](../guides/hook.md).
    struct CommandKeys {
        /// The program's path, without arguments. No shell runs it, and `PATH` is not searched.
        /// Default: required
        program: Lazy<FilePath>,
        /// Its arguments.
        args: Vec<String> = [],
        /// How long one call may take.
        timeout: Time = "5m",
        /// The most events that one call gets.
        batch_size: Lazy<usize> = 100,
    }
}

struct Hook {
    program: Program,
    batch_size: NonZeroUsize,
}

impl Hook {
    fn new(keys: CommandKeys) -> Result<Self, ConfigError> {
        let FilePath(path) = keys.program.require("the path of the program to run")?;
        let batch_size = NonZeroUsize::new(keys.batch_size.get()?);
        Ok(Self {
            program: Program {
                path: std::path::absolute(&path).unwrap_or(path),
                args: keys.args,
                timeout: keys.timeout.0,
            },
            batch_size: batch_size.ok_or_else(|| keys.batch_size.invalid("must be at least 1"))?,
        })
    }

    fn deliver(
        &self,
        mut waiting: &[Event],
        (store, writer): (&Store, &Writer),
        report: &mut TargetReport,
    ) -> Result<(), TargetError> {
        let began = Instant::now();
        for batch in waiting.chunks(self.batch_size.get()) {
            if began.elapsed() > DEADLINE {
                let rest = counted(waiting.len(), "event");
                report.caution(format!(
                    "[target.command] has left {rest} for the next sync"
                ));
                break;
            }
            let text = format!("{}\n", json!({ "version": 1, "events": batch }));
            // No power cut may undo the record of an id that the program has seen.
            let folder = store.state_dir();
            let input = sync_folder(&folder).and_then(|()| Input::write(&folder, text.as_bytes()));
            let input = input.map_err(|cause| {
                format!("cannot write the program's input, so the events wait: {cause}")
            })?;
            (self.program.run(&input.file)).map_err(|it| self.blame(&it, waiting))?;
            (report.changes).extend(batch.iter().map(|it| it.step.to_string()));
            (batch.last()).map_or(Ok(()), |last| Record::note_delivered(last, writer))?;
            waiting = &waiting[batch.len()..];
        }
        Ok(())
    }

    fn blame(&self, fault: &Fault, waiting: &[Event]) -> String {
        let (path, remedy) = (self.program.path.to_string_lossy(), fault.remedy());
        let backlog = waiting
            .first()
            .map_or(String::new(), |Event { time, step, .. }| {
                let count = counted(waiting.len(), "event");
                format!(". Waiting since {time}: {count}, beginning with {step}")
            });
        format!("{} {fault}{backlog}. {remedy}", Printable(&path))
    }
}

/// Under the lock, if it has a writer.
fn open(live: Live<'_>) -> Result<Record, TargetError> {
    if let Some(writer) = live.writer().filter(|_| !Record::is_expected(live.store)) {
        match live.follows_lost_state {
            true => Record::expect(writer)?,
            false => Record::default().save(writer)?,
        }
    }
    Ok(Record::load(live.store)?.unwrap_or_default())
}

/// Likewise. Adds the events that lead to this generation, and gives any caution.
fn catch_up(record: &mut Record, live: Live<'_>) -> Result<Option<String>, TargetError> {
    if record.waiting.len() >= MOST_WAITING {
        return Ok(Some(format!(
            "[target.command] has {MOST_WAITING} events or more waiting, so later changes are merged: \
             it will get only each person's latest state"
        )));
    }
    let had_begun = record.roster.has_begun();
    let advance = standing::advance(&mut record.roster, live)?;
    let is_changed = !advance.steps.is_empty() || !had_begun;
    record.add(advance.steps);
    (live.writer().filter(|_| is_changed)).map_or(Ok(()), |it| record.save(it))?;
    Ok((!advance.in_doubt.is_empty()).then(|| {
        format!(
            "[target.command] gets no leave or park for {}, since a refused record, a local account \
             or a rollback may be the cause. See `sup-builder explain`",
            some_of(&advance.in_doubt)
        )
    }))
}

impl Target for Hook {
    fn name(&self) -> &'static str {
        KIND.name
    }

    /// A first run that is killed must not look like one whose record was lost.
    fn announce(&self, live: Live<'_>, _: &mut Transaction) {
        if !Record::is_expected(live.store) {
            // `apply` meets the same error, and reports it.
            let _ = open(live);
        }
    }

    fn witness(&self, live: Live<'_>) {
        // Likewise.
        let _ = open(live).and_then(|mut record| catch_up(&mut record, live));
    }

    fn misses_state(&self, store: &Store) -> bool {
        !Record::is_expected(store)
    }

    fn apply(&self, live: Live<'_>, report: &mut TargetReport) -> Result<(), TargetError> {
        let lock = live.writer().map(Writer::lock_briefly).transpose()?;
        let mut record = open(live)?;
        // The roster may be ahead of an outdated one, and another pass will follow.
        if !live.is_outdated() {
            (catch_up(&mut record, live)?.into_iter()).for_each(|it| report.caution(it));
        }
        drop(lock);
        (self.program.check()).map_err(|it| self.blame(&it, &record.waiting))?;
        match live.writer() {
            Some(writer) => self.deliver(&record.waiting, (live.store, writer), report)?,
            None => (report.changes).extend(record.waiting.iter().map(|it| it.step.to_string())),
        }
        Ok(())
    }

    fn check(&self, live: Live<'_>) -> Vec<Observation> {
        self.check_by_dry_run(live, "the program can be run, and no event waits")
    }

    fn explain(&self, subject: Subject<'_>, live: Live<'_>) -> Vec<String> {
        let Subject::User(name) = subject else {
            return Vec::new();
        };
        let record = match Record::load(live.store) {
            Ok(record) => record.unwrap_or_default(),
            Err(error) => return vec![format!("not checked: {error}")],
        };
        let theirs = record.waiting.iter().filter(|it| it.step.is_about(name));
        let lines = theirs.map(|it| format!("waiting since {}: {}", it.time, it.step));
        let lines = Vec::from_iter(lines);
        let told = match record.roster.person(name) {
            _ if !lines.is_empty() => return lines,
            Some(person) if person.parked.is_some() => "the program knows that they are parked",
            Some(_) => "the program knows that they have joined",
            None => "the program has had no join for them, or a leave since",
        };
        vec![told.into()]
    }
}

//! Taking a backup. It changes nothing in the state folder, whichever release wrote that.

use std::fs;
use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;
use sup_io::atomic_file::Draft;
use sup_io::failure::Failure;
use sup_policy::ledger::Export;
use sup_scim::server::{Database, Dump, ServerError};
use sup_store::{Key, Ledger, Store};
use sup_targets::{command, slurm};
use tracing::warn;

use crate::contents::{Backup, Bytes, ENTRIES, Hold};
use crate::error::BackupError;
use crate::file::{self, Flaw};
use crate::history::{History, log_of};

/// Gives what the backup holds, in words.
pub fn back_up(store: &Store, path: &Path) -> Result<Vec<String>, BackupError> {
    // First, so that of two that run at once, the earlier state is never held against the later file.
    let replaced = replaced(path, store)?;
    let is_there = store.state_dir().try_exists().unwrap_or(true);
    let backup = is_there.then(|| read_state(store)).transpose();
    let backup = backup.map_err(BackupError::Unsound)?;
    let backup = backup.filter(|it| !it.parts().is_empty());
    let backup = backup.ok_or_else(|| BackupError::Nothing(store.folder()))?;
    if let Some(what) = replaced.and_then(|old| lost_since(&old, &backup, store)) {
        let path = path.into();
        return Err(BackupError::WouldLose { path, what });
    }
    warn_of_gaps(&backup);
    let written = file::encode(&backup)
        .and_then(|bytes| Draft::write_shared(path, &bytes, 0o600)?.commit_durably());
    written.map_err(|cause| BackupError::Unwritten {
        path: path.into(),
        cause,
    })?;
    Ok(backup.parts())
}

/// The sound backup that is at `path`, if any. Only a backup or an empty file may be replaced.
fn replaced(path: &Path, store: &Store) -> Result<Option<Backup>, BackupError> {
    let refuse = |why| {
        let path = path.into();
        Err(BackupError::NotReplaced { path, why })
    };
    let [folder, state] = [path.with_file_name("."), store.state_dir()].map(fs::canonicalize);
    match path.metadata() {
        Ok(file) if !file.is_file() => refuse("it is not a regular file"),
        _ if folder.is_ok_and(|it| state.is_ok_and(|state| it.starts_with(state))) => {
            refuse("it is in the state folder")
        }
        Ok(file) if file.len() > 0 => match file::read(path) {
            Ok(backup) => Ok(Some(backup)),
            Err(Flaw::Altered | Flaw::Malformed) => Ok(None),
            Err(Flaw::NotABackup) => refuse("it is not a backup"),
            Err(Flaw::Later(_)) => refuse("it is from a later release of SUP"),
            Err(Flaw::Unreadable(_)) => refuse("it cannot be read"),
        },
        _ => Ok(None),
    }
}

fn read_state(store: &Store) -> Result<Backup, Failure> {
    let frozen = store.freeze()?;
    if store.is_half_restored() {
        return Err(Failure::fatal(
            "a restore was interrupted. Run `sup-builder restore` again",
        ));
    }
    let mut backup = Backup {
        taken_at: Timestamp::now().as_second(),
        host: sup_io::host::name(),
        generation: (store.record().ok().flatten()).map_or(0, |it| it.generation),
        overrides: store.overrides()?,
        excused: store.get_from_file(Store::GUARD_EXCUSED),
        command: command::Record::load(store)?,
        ..Backup::default()
    };
    backup.overrides.retain(|it| !it.is_inherited);
    for key in ENTRIES {
        let value = store.get::<Option<Value>>(key).map_err(|error| {
            let remedy = error.how_to_reset(key);
            match error.is_damaged_entry() {
                true => Failure::fatal(format!("{error}. Restore the last backup, or {remedy}")),
                false => error.into(),
            }
        })?;
        backup
            .entries
            .extend(value.map(|it| (key.name().into(), it)));
    }
    backup.log = log_of(store)?;
    if let Some(since) = store.hold()? {
        let restored = store.restored()?;
        backup.hold = Some(Hold {
            since: since.as_second(),
            cache: restored.map(|it| Bytes(it.generation().cache.clone())),
        });
    }
    let (ledger, live) = (Ledger::open(store)?, store.live());
    drop(frozen);

    if !ledger.is_new() && ledger.book.notes.awaits_import {
        return Err(Failure::fatal(
            "the ledger was lost, and has only been begun afresh. Restore the last backup, or run \
             `sup-builder ids import`",
        ));
    }
    backup.ledger = (!ledger.is_new()).then(|| Export::of(&ledger.book));
    // A node's publisher has judged its directory.
    if backup.entry(Key::SerialFloor).is_none() {
        let sound = live.and_then(|it| it.map(|it| it.verify().map(|_| it)).transpose());
        let sound =
            sound.inspect_err(|error| warn!("the backup has no cache for the guard: {error}"));
        let bytes = sound.ok().flatten().map(|it| it.bytes().to_vec());
        backup.cache = bytes.or_else(|| store.guard_baseline()).map(Bytes);
    }
    // Last, so that it has everybody whom the ledger knows.
    backup.pushed = pushed(store)?;
    backup.pushed.iter_mut().for_each(Dump::drop_secrets);
    Ok(backup)
}

pub(crate) fn pushed(store: &Store) -> Result<Option<Dump>, ServerError> {
    match Database::open(store) {
        Err(ServerError::Missing(_)) if !Dump::default().is_behind(store) => Ok(None),
        opened => opened?.dump().map(Some),
    }
}

/// What `old` has that the state has lost. A timer must not replace the very file that would mend that.
fn lost_since(old: &Backup, new: &Backup, store: &Store) -> Option<&'static str> {
    let [old_book, new_book] = [old, new].map(|it| it.ledger.as_ref().map(Export::to_book));
    let lacks = |key| old.entry(key).is_some() && new.entry(key).is_none();
    let knows_slurm = |it: &Backup| it.entry(Key::Slurm).is_some_and(slurm::is_whole_record);
    let has_pushes = |old| new.pushed.as_ref().is_some_and(|it| it.continues(old));
    let losses = [
        (
            old_book.is_some_and(|old| !new_book.is_some_and(|it| it.continues(&old))),
            "ids in its ledger",
        ),
        (
            old.pushed.as_ref().is_some_and(|it| !has_pushes(it)),
            "pushed records",
        ),
        (
            knows_slurm(old) && !knows_slurm(new),
            "the record of what is SUP's in Slurm",
        ),
        (
            lacks(Key::Publisher) || lacks(Key::SerialFloor),
            "a snapshot's serial",
        ),
        (
            matches!(
                History::of(store, &new.log, old),
                History::Apart | History::Blank
            ),
            "a log",
        ),
    ];
    losses.into_iter().find(|it| it.0).map(|it| it.1)
}

fn warn_of_gaps(backup: &Backup) {
    if backup.ledger.is_none() && backup.cache.is_some() {
        warn!("the backup has no ledger. Unless [accounts] ledger = false, this host has lost it");
    }
    if (backup.entry(Key::Slurm)).is_some_and(|it| !slurm::is_whole_record(it)) {
        warn!(
            "the record of what is SUP's in Slurm is incomplete, and so is the backup's. See `sup-builder status`"
        );
    }
}

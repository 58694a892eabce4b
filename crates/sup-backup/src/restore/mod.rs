//! Restoring. Each part is the latest that can be had: from this host, the published snapshot or the
//! backup. It writes only the state folder, so nobody gains access before a sync has passed the guard.

mod entries;
mod ledger;
mod overrides;
mod pushed;

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use sup_engine::{Configuration, Engine, Upstream};
use sup_fleet::publisher::succession::LastSnapshot;
use sup_io::failure::Failure;
use sup_io::text::Printable;
use sup_policy::audit::Cause;
use sup_store::{Key, Store, StoreError, Writer};

use crate::contents::Backup;
use crate::error::BackupError;
use crate::file;
use crate::history::{History, log_of, merged_log};

pub struct Restore<'a> {
    pub engine: &'a Engine,
    /// `None` if there is no configuration.
    pub host: Option<Host<'a>>,
    pub without_snapshot: bool,
    /// That signed the published snapshot, if the configured key did not.
    pub public_key: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub struct Host<'a> {
    pub config: &'a dyn Configuration,
    pub upstream: &'a dyn Upstream,
    pub takes_pushes: bool,
}

/// Sentences without their full stop.
#[derive(Default)]
pub struct Restored {
    pub remarks: Vec<String>,
    pub warnings: Vec<String>,
    /// The folder with the files that were replaced.
    pub aside: Option<PathBuf>,
}

/// What the parts of a restore go by, and where they write.
struct Work<'a> {
    backup: &'a Backup,
    host: Option<Host<'a>>,
    snapshot: Option<&'a LastSnapshot>,
    here: &'a Store,
    history: History,
    /// Of the incoming store.
    engine: Engine,
    writer: Writer,
    done: Restored,
}

impl Restore<'_> {
    pub fn run(&self, path: &Path) -> Result<Restored, BackupError> {
        let backup = file::read(path).map_err(|flaw| BackupError::Flawed {
            path: path.into(),
            flaw,
        })?;
        self.check_kind(&backup)?;
        let store = &self.engine.store;
        let lock = || (store.wait_for_lock()).map_err(|it| BackupError::Refused(it.into()));
        // A refusal leaves no folder behind. Where there is one, no sync may publish after the reading.
        let writer = store.state_dir().exists().then(lock).transpose()?;
        let targets = self.host.map(|it| &it.config.settings().targets);
        let snapshot = match self.without_snapshot {
            true => None,
            false => LastSnapshot::fetch(
                targets,
                store,
                backup.entry(Key::Publisher),
                self.public_key,
            )?,
        };
        let writer = writer.map_or_else(lock, Ok)?;

        let refused = |error: StoreError| BackupError::Refused(error.into());
        let (incoming, log) = (writer.begin_restore(), log_of(store));
        let (incoming, log) = (incoming.map_err(refused)?, log.map_err(refused)?);
        let work = Work {
            backup: &backup,
            host: self.host,
            snapshot: snapshot.as_ref(),
            here: store,
            history: History::of(store, &log, &backup),
            writer: incoming.store.wait_for_lock().map_err(refused)?,
            engine: Engine {
                store: incoming.store.clone(),
                ..self.engine.clone()
            },
            done: Restored::default(),
        };
        let replaces_pushed = work.replaces_pushed()?;
        let done = work.fill(path, &log, replaces_pushed, self.without_snapshot);
        let done = done.map_err(BackupError::Refused)?;
        let aside = incoming
            .commit()
            .map_err(|it| BackupError::Unfinished(it.into()))?;
        Ok(Restored { aside, ..done })
    }

    /// A node's own locks must not become the cluster's. A host that has been both has traces of both.
    fn check_kind(&self, backup: &Backup) -> Result<(), BackupError> {
        let (node, reader) = ("a node", "a host that reads the directory");
        let has_followed = backup.entry(Key::SerialFloor).is_some();
        let has_read = backup.ledger.is_some()
            || backup.cache.is_some()
            || backup.entry(Key::Publisher).is_some();
        let is_node = self
            .host
            .map(|it| it.config.settings().is_admitted_elsewhere);
        let (of, here) = match (is_node, has_followed, has_read) {
            (Some(false), true, false) => (node, reader),
            (Some(true), false, true) => (reader, node),
            _ => return Ok(()),
        };
        Err(BackupError::OtherKind { of, here })
    }
}

impl<'a> Work<'a> {
    fn fill(
        mut self,
        path: &Path,
        log: &[String],
        replaces_pushed: bool,
        without_snapshot: bool,
    ) -> Result<Restored, Failure> {
        let Backup { host, .. } = self.backup;
        let (path, taken_at) = (path.display().to_string(), self.taken_at());
        let (path, host) = (Printable(&path), Printable(host));
        self.remark(format!("restored {path}, taken on {host} at {taken_at}"));
        if without_snapshot {
            self.warn(
                "the published snapshot was not read, so locks and ids that came after the backup \
                 are lost. If a snapshot is still in place, the next sync may need --force"
                    .into(),
            );
        }
        if without_snapshot && self.backup.entry(Key::Publisher).is_some() {
            self.warn(
                "the guard may know only the people whom this host's own [access] admits, so the first \
                 sync is unguarded for the rest of the cluster. Before it, check the source and \
                 [cluster.access], and read `sync --dry-run`"
                    .into(),
            );
        }
        self.restore_entries()?;
        let (book, newcomers) = self.restore_ledger(replaces_pushed)?;
        self.restore_overrides()?;
        if let Some(dump) = self.backup.pushed.as_ref() {
            match replaces_pushed {
                true => self.restore_pushed(dump.clone(), &book, &newcomers)?,
                false => self.remark("kept this host's pushed records, which are no older".into()),
            }
        }
        self.restore_hold()?;
        self.restore_guard()?;

        let mut record = self.here.record_to_update();
        record.generation = record.generation.max(self.backup.generation);
        self.writer.write_record(&record)?;
        let remarks = [&self.done.remarks[..], &self.done.warnings].concat();
        self.engine
            .log_command(&self.writer, Cause::Restore, remarks, &[]);
        let merged = (self.history != History::Later).then(|| merged_log(log, self.backup));
        self.writer
            .put_log_back(merged.unwrap_or_default().as_bytes())?;
        Ok(self.done)
    }

    /// One that this host has stays. One that it has lifted since, or that the nodes know to be lifted, stays so.
    fn restore_hold(&mut self) -> Result<(), Failure> {
        let hold = self.backup.hold.as_ref();
        let (since, cache) = match (self.later_snapshot(), hold) {
            _ if self.here.hold()?.is_some() => return Ok(()),
            (Some(snapshot), _) if snapshot.is_news_here && snapshot.is_held() => {
                (Timestamp::now().as_second(), None)
            }
            (None, Some(hold)) if self.history != History::Later => {
                (hold.since, hold.cache.as_ref())
            }
            _ => return Ok(()),
        };
        (self.writer).put_hold_back(since, cache.map(|it| &it.0[..]))?;
        self.warn(
            "a rollback holds, so no sync publishes a change. Check the source and `sync --dry-run`, \
             then run `sync --force` once"
                .into(),
        );
        Ok(())
    }

    /// Without a cache or a snapshot, the guard would let any source through.
    fn restore_guard(&mut self) -> Result<(), Failure> {
        if has_sound_cache(self.here) {
            return Ok(());
        }
        if let Some(cache) = self
            .backup
            .cache
            .as_ref()
            .filter(|_| self.snapshot.is_none())
        {
            self.writer.set_guard_baseline(&cache.0)?;
        }
        Ok((self.writer).set_in_file(Store::GUARD_EXCUSED, &self.backup.excused)?)
    }

    fn later_snapshot(&self) -> Option<&'a LastSnapshot> {
        self.snapshot.filter(|it| it.is_after_backup)
    }

    fn taken_at(&self) -> Timestamp {
        Timestamp::from_second(self.backup.taken_at).unwrap_or_default()
    }

    fn remark(&mut self, remark: String) {
        self.done.remarks.push(remark);
    }

    fn warn(&mut self, warning: String) {
        self.done.warnings.push(warning);
    }
}

fn has_sound_cache(store: &Store) -> bool {
    matches!(store.live(), Ok(Some(live)) if live.verify().is_ok())
}

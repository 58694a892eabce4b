//! The generations kept for a rollback, and the hold that makes one last.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use jiff::Timestamp;
use sup_cache::file::{CACHE_NAME, PASSWORDS_NAME};
use sup_io::atomic_file::{if_there, make_dir, remove_if_there, sync_folder};
use sup_model::generation::Generation;

use crate::error::{StoreError, failed};
use crate::folder::Store;
use crate::live::LiveCache;
use crate::staging::{self, RESTORED};
use crate::writer::Writer;

/// Only its presence and its time count, so no damage to it can lift the hold.
const HOLD: &str = "hold";

/// A generation that was live once, verified.
pub struct Kept(Generation);

impl Kept {
    pub fn generation(&self) -> &Generation {
        &self.0
    }
}

impl Store {
    /// Since when a rollback holds, if one does.
    pub fn hold(&self) -> Result<Option<Timestamp>, StoreError> {
        let path = self.state_dir().join(HOLD);
        let since = if_there(path.metadata().and_then(|file| file.modified()));
        let since = since.map_err(failed("examine", &path))?;
        Ok(since.map(|time| {
            let since = Timestamp::try_from(time).unwrap_or_default();
            Timestamp::from_second(since.as_second()).unwrap_or_default()
        }))
    }

    /// The generation before the live one, verified.
    pub fn previous(&self) -> Result<Option<Kept>, StoreError> {
        (self.previous_folder()).map_or(Ok(None), |folder| read_kept(&folder))
    }

    /// Where that would be.
    pub fn previous_folder(&self) -> Option<PathBuf> {
        staging::previous_folder(&self.dir)
    }

    /// The generation that the standing rollback restored, verified.
    pub fn restored(&self) -> Result<Option<Kept>, StoreError> {
        read_kept(&self.state_dir().join(RESTORED))
    }

    /// Its cache alone, unverified.
    pub fn restored_cache(&self) -> Option<LiveCache> {
        LiveCache::open(self.state_dir().join(RESTORED).join(CACHE_NAME)).ok()?
    }
}

impl Writer {
    pub fn place_hold(&self) -> Result<(), StoreError> {
        let state = self.state_dir();
        self.write_file(HOLD, b"Placed by `rollback`. `sync --force` lifts it.\n")?;
        // On disk before the old cache is, or a power cut could undo the rollback unseen.
        sync_folder(&state).map_err(failed("write", &state))
    }

    /// From a backup, with the `cache` that the rollback restored. The next sync makes that the live one.
    pub fn put_hold_back(&self, since: i64, cache: Option<&[u8]>) -> Result<(), StoreError> {
        let [restored, hold] = [RESTORED, HOLD].map(|name| self.state_dir().join(name));
        if let Some(cache) = cache {
            make_dir(&restored, 0o700).map_err(failed("create", &restored))?;
            self.write_file(&format!("{RESTORED}/{CACHE_NAME}"), cache)?;
        }
        self.place_hold()?;
        let since = Duration::from_secs(since.try_into().unwrap_or(0));
        let since = UNIX_EPOCH.checked_add(since).unwrap_or(UNIX_EPOCH);
        let dated = fs::File::open(&hold).and_then(|it| it.set_modified(since));
        dated.map_err(failed("write", &hold))
    }

    pub fn lift_hold(&self) -> Result<(), StoreError> {
        let [restored, hold] = [RESTORED, HOLD].map(|name| self.state_dir().join(name));
        staging::remove_folder(&restored).map_err(failed("remove", &restored))?;
        remove_if_there(&hold).map_err(failed("remove", &hold))
    }
}

fn read_kept(folder: &Path) -> Result<Option<Kept>, StoreError> {
    let read = |name, verify: fn(&[u8]) -> Result<(), sup_cache::Flaw>| {
        let path = folder.join(name);
        let bytes = if_there(fs::read(&path)).map_err(failed("read", &path))?;
        match bytes.as_deref().map(verify) {
            Some(Err(flaw)) => Err(StoreError::KeptIsFlawed { path, flaw }),
            _ => Ok(bytes),
        }
    };
    let Some(cache) = read(CACHE_NAME, |bytes| sup_cache::verify(bytes).map(drop))? else {
        return Ok(None);
    };
    let passwords = read(PASSWORDS_NAME, sup_cache::verify_passwords)?;
    Ok(Some(Kept(Generation { cache, passwords })))
}

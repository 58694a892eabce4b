//! The places in SUP's folder, and the checks of what is live.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use sup_cache::Counts;
use sup_cache::file::{CACHE_NAME, DEFAULT_DIR, DIR_VARIABLE, PASSWORDS_NAME};
use sup_policy::audit::Order;

use crate::error::StoreError;
use crate::key::Key;
use crate::live::LiveCache;
use crate::state::State;

pub(crate) const STATE: &str = "state";

#[derive(Clone)]
pub struct Store {
    pub(crate) dir: PathBuf,
    pub(crate) state: Arc<State>,
    order: Option<Arc<Order>>,
}

impl Store {
    pub fn from_environment() -> Self {
        let dir = std::env::var_os(OsStr::from_bytes(DIR_VARIABLE.to_bytes()));
        let dir = dir
            .filter(|dir| !dir.is_empty())
            .unwrap_or(DEFAULT_DIR.into());
        Self::at(dir.into())
    }

    pub fn at(dir: PathBuf) -> Self {
        let state = State::new(dir.join(STATE)).into();
        let order = None;
        Self { dir, state, order }
    }

    /// The same folder, for a command whose changes are logged with who ran it.
    pub fn on_behalf_of(&self, order: Order) -> Self {
        Self {
            order: Some(order.into()),
            ..self.clone()
        }
    }

    pub(crate) fn with_entries_in(&self, folder: PathBuf) -> Self {
        Self {
            state: State::new(folder).into(),
            ..self.clone()
        }
    }

    pub fn order(&self) -> Option<&Order> {
        self.order.as_deref()
    }

    /// As a full path.
    pub fn folder(&self) -> PathBuf {
        let full = std::path::absolute(&self.dir).unwrap_or_else(|_| self.dir.clone());
        full.components().collect()
    }

    /// On one line, for the heading of a file that is made from this cache. A builder with another
    /// `SUP_DIR` has another heading, and so leaves that file alone.
    pub fn folder_in_heading(&self) -> String {
        let folder = self.folder();
        folder.as_os_str().as_bytes().escape_ascii().to_string()
    }

    pub fn is_the_default(&self) -> bool {
        self.folder() == Path::new(DEFAULT_DIR)
    }

    pub fn cache_path(&self) -> PathBuf {
        self.dir.join(CACHE_NAME)
    }

    /// The builder's own files. It exists, with mode 0700, once the lock has been taken.
    pub fn state_dir(&self) -> PathBuf {
        self.dir.join(STATE)
    }

    /// An entry of the state, or its default if there is none.
    pub fn get<T: Default + DeserializeOwned>(&self, key: Key) -> Result<T, StoreError> {
        self.state.get(key)
    }

    /// Also true for a damaged entry. Whoever may not enter the state folder sees none.
    pub fn has(&self, key: Key) -> bool {
        self.state.has(key)
    }

    pub fn is_closed_to_others(&self) -> bool {
        (self.dir.metadata()).is_ok_and(|folder| folder.mode() & 0o001 == 0)
    }

    /// The cache as it is, whatever its mode and owner, or `None` if there is none yet.
    pub fn live(&self) -> Result<Option<LiveCache>, StoreError> {
        LiveCache::open(self.cache_path())
    }

    /// The file of password hashes, and whether only its owner can read it.
    pub fn live_passwords(&self) -> Option<(Vec<u8>, bool)> {
        let path = self.dir.join(PASSWORDS_NAME);
        let metadata = path.metadata().ok().filter(|file| file.is_file())?;
        Some((std::fs::read(path).ok()?, metadata.mode() & 0o777 == 0o600))
    }

    /// For a cache that has hashes. Only root, or whoever published them, can check them.
    fn verify_passwords(&self) -> Result<(), StoreError> {
        let path = self.dir.join(PASSWORDS_NAME);
        let why = match self.live_passwords() {
            Some((bytes, true)) => {
                return sup_cache::verify_passwords(&bytes)
                    .map_err(|flaw| StoreError::Flawed { path, flaw });
            }
            Some((_, false)) => "its mode is not 0600",
            None if path.is_file() => return Ok(()),
            None => "it is missing",
        };
        Err(StoreError::NotServed { path, why })
    }

    /// The cache, if the module would answer from it.
    pub fn served(&self) -> Result<LiveCache, StoreError> {
        let live = self
            .live()?
            .ok_or_else(|| StoreError::NoCache(self.cache_path()))?;
        live.check_trust().map(|()| live)
    }

    /// Checks all that is live: mode, owner, checksum, records and indexes.
    pub fn check(&self) -> Result<Counts, StoreError> {
        let live = self.served()?;
        live.check_access()?;
        if live.cache()?.has_passwords() {
            self.verify_passwords()?;
        }
        live.verify()
    }
}

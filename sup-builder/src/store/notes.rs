//! Small files in the state folder, in which a target keeps what it cannot read off its subject.

use std::fs::{self, File};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, StoreError, Writer, failed};
use crate::draft::{Draft, if_there, remove_if_there};

impl Store {
    pub fn has_note(&self, name: &str) -> bool {
        self.state_dir().join(name).exists()
    }

    /// The default, if there is none.
    pub fn note<T: Default + DeserializeOwned>(&self, name: &str) -> Result<T, StoreError> {
        let path = self.state_dir().join(name);
        match if_there(fs::read(&path)).map_err(failed("read", &path))? {
            Some(json) => serde_json::from_slice(&json).map_err(|_| StoreError::BadNote(path)),
            None => Ok(T::default()),
        }
    }
}

impl Writer {
    pub fn read_note(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.state_dir().join(name)).ok()
    }

    pub fn write_note(&self, name: &str, note: &[u8]) -> Result<(), StoreError> {
        if self.read_note(name).as_deref() == Some(note) {
            return Ok(());
        }
        let path = self.state_dir().join(name);
        Draft::write(&path, note, 0o600)
            .and_then(Draft::commit)
            .map_err(failed("write", &path))
    }

    /// For `Store::note`. It is on disk when this returns, so it can announce a change.
    pub fn keep_note<T>(&self, name: &str, note: &T) -> Result<(), StoreError>
    where
        T: Default + PartialEq + Serialize,
    {
        let (state, path) = (self.state_dir(), self.state_dir().join(name));
        if *note == T::default() {
            return remove_if_there(&path).map_err(failed("remove", &path));
        }
        let json =
            serde_json::to_vec(note).map_err(|cause| failed("write", &path)(cause.into()))?;
        self.write_note(name, &json)?;
        (File::open(&state).and_then(|folder| folder.sync_all())).map_err(failed("write", &state))
    }
}

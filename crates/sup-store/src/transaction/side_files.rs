//! Values in files of their own, which SUP can do without: one that is too long for an entry, or
//! the copy of an entry.

use std::fs;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::StoreError;
use crate::folder::Store;
use crate::key::Key;
use crate::writer::Writer;

impl Key {
    /// The file in which its owner may keep it a second time. It is removed with the entry.
    pub fn copy_name(self) -> String {
        format!("{self}-copy")
    }
}

impl Store {
    /// `None` if it is missing or damaged.
    pub fn get_from_file<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.state_dir().join(name)).ok()?).ok()
    }
}

impl Writer {
    /// The default value removes the file.
    pub fn set_in_file<T>(&self, name: &str, value: &T) -> Result<(), StoreError>
    where
        T: Default + PartialEq + Serialize,
    {
        match serde_json::to_vec(value) {
            Ok(json) if *value != T::default() => self.write_file(name, &json),
            _ => self.remove_file(name),
        }
    }
}

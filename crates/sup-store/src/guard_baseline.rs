//! A backup's cache. It is never served: the guard compares with it until this host has one of its own.

use std::fs;

use crate::error::StoreError;
use crate::folder::Store;
use crate::writer::Writer;

const FILE: &str = "guard-baseline";

impl Store {
    /// The file of the parked users whose return the guard does not weigh.
    pub const GUARD_EXCUSED: &str = "guard-excused";

    pub fn guard_baseline(&self) -> Option<Vec<u8>> {
        let bytes = fs::read(self.state_dir().join(FILE)).ok();
        bytes.filter(|it| sup_cache::verify(it).is_ok())
    }
}

impl Writer {
    pub fn set_guard_baseline(&self, cache: &[u8]) -> Result<(), StoreError> {
        self.write_file(FILE, cache)
    }

    pub fn drop_guard_baseline(&self) -> Result<(), StoreError> {
        self.remove_file(FILE)
    }
}

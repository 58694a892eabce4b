//! Reading the published cache.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use memmap2::{Mmap, UncheckedAdvice};
use rustix::fs::{Mode, OFlags};
use sup_cache::file::{Distrust, UID_MAP, check_trust};
use sup_cache::{Cache, Counts, Flaw};

use crate::error::{StoreError, failed};

pub struct LiveCache {
    path: PathBuf,
    metadata: Metadata,
    mapping: Mmap,
}

impl LiveCache {
    pub(crate) fn open(path: PathBuf) -> Result<Option<Self>, StoreError> {
        // Non-blocking, in case somebody has put a FIFO there.
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
        let file = match rustix::fs::open(&path, flags, Mode::empty()).map_err(io::Error::from) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => File::from(opened.map_err(failed("open", &path))?),
        };
        let metadata = file.metadata().map_err(failed("examine", &path))?;
        if !metadata.is_file() {
            let flaw = sup_cache::Error::NotACache.into();
            return Err(StoreError::Flawed { path, flaw });
        }
        #[expect(
            unsafe_code,
            reason = "`keys` must not read the whole file for one user"
        )]
        // SAFETY: a cache is replaced by rename and never written in place, so these bytes stay
        // as they are.
        let mapping = unsafe { Mmap::map(&file) }.map_err(failed("map", &path))?;
        Ok(Some(Self {
            path,
            metadata,
            mapping,
        }))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.mapping
    }

    /// Whether nothing has replaced it since it was opened.
    pub fn is_in_place(&self) -> bool {
        (self.path.metadata()).is_ok_and(|it| it.ino() == self.metadata.ino())
    }

    pub fn cache(&self) -> Result<Cache<'_>, StoreError> {
        Cache::open(self.bytes()).map_err(|error| self.flawed(error))
    }

    pub fn verify(&self) -> Result<Counts, StoreError> {
        sup_cache::verify(self.bytes()).map_err(|flaw| self.flawed(flaw))
    }

    /// Enough for a run, since no cache is published before it has passed `verify`.
    pub fn verify_unchanged(&self) -> Result<Counts, StoreError> {
        sup_cache::verify_unchanged(self.bytes()).map_err(|flaw| self.flawed(flaw))
    }

    /// Gives back the memory that reading it has taken.
    pub fn rest(&self) {
        #[expect(
            unsafe_code,
            reason = "a sync need not hold the old cache while it builds the new"
        )]
        // SAFETY: the mapping is of a file that never changes, so its pages come back the same.
        let _ = unsafe { self.mapping.unchecked_advise(UncheckedAdvice::DontNeed) };
    }

    pub fn flawed(&self, flaw: impl Into<Flaw>) -> StoreError {
        StoreError::Flawed {
            path: self.path.clone(),
            flaw: flaw.into(),
        }
    }

    /// The module's own test of mode and owner.
    pub(crate) fn check_trust(&self) -> Result<(), StoreError> {
        let caller = || rustix::process::geteuid().as_raw();
        let uid_map = || fs::read(OsStr::from_bytes(UID_MAP.to_bytes())).unwrap_or_default();
        check_trust(self.metadata.mode(), self.metadata.uid(), caller, uid_map).map_err(
            |distrust| {
                self.not_served(match distrust {
                    Distrust::Writable => "it is writable by its group or by others",
                    Distrust::Owner => "its owner is neither root nor this user",
                })
            },
        )
    }

    /// Whether its mode and owner let every user's processes answer from it.
    pub fn check_access(&self) -> Result<(), StoreError> {
        self.check_trust()?;
        match self.metadata.mode() & 0o444 {
            0o444 => Ok(()),
            _ => Err(self.not_served("it is not readable by everyone")),
        }
    }

    fn not_served(&self, why: &'static str) -> StoreError {
        let path = self.path.clone();
        StoreError::NotServed { path, why }
    }
}

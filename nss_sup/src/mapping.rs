//! Opening the cache: whether to believe the file, and mapping it.

use core::ffi::CStr;

use sup_cache::Cache;
use sup_cache::file::{UID_MAP, check_trust};

use crate::status::Failure;
use crate::sys::{self, File, Metadata, Region};

/// One version of the cache, mapped and opened.
pub(crate) struct Mapping {
    /// Borrows from `_region`; the lifetime is cut down again wherever it is lent.
    cache: Cache<'static>,
    _region: Region,
}

impl Mapping {
    #[inline(always)]
    pub(crate) fn cache(&self) -> &Cache<'_> {
        &self.cache
    }
}

/// What was at the path when it was opened. It holds until `metadata` changes.
pub(crate) struct Finding {
    /// `None` if there was no file.
    pub(crate) metadata: Option<Metadata>,
    pub(crate) mapping: Result<Mapping, Failure>,
}

/// Opens `path`. An error here, such as a lack of descriptors, says nothing about the file.
pub(crate) fn open(path: &CStr) -> Result<Finding, Failure> {
    let file = match File::open(path) {
        Err(Failure::NotFound) => {
            return Ok(Finding {
                metadata: None,
                mapping: Err(Failure::NotFound),
            });
        }
        opened => opened?,
    };
    let metadata = file.metadata()?;
    let mapping = match usable_len(&metadata) {
        Ok(len) => read(file.map(len)?),
        Err(failure) => Err(failure),
    };
    Ok(Finding {
        metadata: Some(metadata),
        mapping,
    })
}

fn usable_len(metadata: &Metadata) -> Result<usize, Failure> {
    check_trust(metadata.mode, metadata.owner, sys::effective_uid, uid_map)
        .map_err(|_| Failure::Untrusted)?;
    match usize::try_from(metadata.size) {
        Ok(len @ 1..) if metadata.mode & libc::S_IFMT == libc::S_IFREG => Ok(len),
        _ => Err(Failure::Damaged),
    }
}

/// The first line of the uid map, or blanks where /proc is hidden.
fn uid_map() -> [u8; 40] {
    let mut line = [b' '; 40];
    let _ = File::open(UID_MAP).and_then(|file| file.read(&mut line));
    line
}

fn read(region: Region) -> Result<Mapping, Failure> {
    // SAFETY: the bytes stay mapped while `region` lives, and `Mapping` lends them no longer than
    // that. They do not change: only a trusted owner can write the file, and the builder replaces
    // it by rename.
    let bytes = unsafe { region.bytes().as_ref() };
    Ok(Mapping {
        cache: Cache::open(bytes)?,
        _region: region,
    })
}

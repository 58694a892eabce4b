//! Opening the cache: whether to believe the file, and mapping it.

use core::ffi::CStr;
use core::mem::MaybeUninit;

use sup_cache::file::{PASSWORDS_NAME, UID_MAP, check_trust};
use sup_cache::{Cache, Passwords};

use crate::location;
use crate::status::Failure;
use crate::sys::{self, File, Metadata, Region};

/// One version of the cache, mapped and opened. It may be moved and dropped anywhere.
pub(crate) struct Mapping {
    /// Always filled, and borrowed from `_region`. A plain `Cache` would promise that its
    /// references outlive every call that takes a `Mapping`, even the one that unmaps it.
    /// `MaybeUninit` promises nothing, so they count as references only while `cache` lends them.
    cache: MaybeUninit<Cache<'static>>,
    _region: Region,
}

impl Mapping {
    fn new(region: Region) -> Result<Self, Failure> {
        // SAFETY: the bytes stay mapped while `region` lives, and `cache` lends them no longer
        // than that. They do not change: only a trusted owner can write the file, and the builder
        // replaces it by rename.
        let cache = Cache::open(unsafe { region.bytes().as_ref() })?;
        Ok(Self {
            cache: MaybeUninit::new(cache),
            _region: region,
        })
    }

    #[inline(always)]
    pub(crate) fn cache(&self) -> &Cache<'_> {
        // SAFETY: `new` filled it, and the borrow of `self` keeps the region mapped.
        unsafe { self.cache.assume_init_ref() }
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
        Ok(len) => Mapping::new(file.map(len)?),
        Err(passing @ Failure::System(_)) => return Err(passing),
        Err(failure) => Err(failure),
    };
    Ok(Finding {
        metadata: Some(metadata),
        mapping,
    })
}

/// Lends the password hashes, if this process may read them and they can be believed. They are
/// mapped for this call alone, since a mapping would outlive a drop of privileges.
pub(crate) fn with_passwords<T>(visit: impl FnOnce(Option<Passwords<'_>>) -> T) -> T {
    let region = location::with_path(PASSWORDS_NAME, |path| {
        let file = File::open(path)?;
        file.map(usable_len(&file.metadata()?)?)
    });
    // SAFETY: the bytes stay mapped until `region` is dropped, after `visit`, and do not change,
    // for the same reasons as the cache's.
    let bytes = region
        .as_ref()
        .ok()
        .map(|region| unsafe { region.bytes().as_ref() });
    visit(bytes.and_then(|bytes| Passwords::open(bytes).ok()))
}

fn usable_len(metadata: &Metadata) -> Result<usize, Failure> {
    let mut reading = Ok(());
    let uid_map = || {
        let mut line = [b' '; 40];
        reading = read_uid_map(&mut line);
        line
    };
    check_trust(metadata.mode, metadata.owner, sys::effective_uid, uid_map)
        .map_err(|_| Failure::Untrusted)?;
    reading?;
    match usize::try_from(metadata.size) {
        Ok(len @ 1..) if metadata.mode & libc::S_IFMT == libc::S_IFREG => Ok(len),
        _ => Err(Failure::Damaged),
    }
}

/// Leaves `line` as it is where a sandbox hides /proc. Any other failure must not pass for that,
/// since whoever starts a setuid program can make it run out of descriptors.
fn read_uid_map(line: &mut [u8]) -> Result<(), Failure> {
    match File::open(UID_MAP) {
        Ok(file) => file.read(line),
        Err(Failure::NotFound | Failure::System(libc::EACCES)) => Ok(()),
        Err(failure) => Err(failure),
    }
}

//! Opening and mapping the cache and its file of hashes.

use core::ffi::CStr;
use core::mem::MaybeUninit;

use sup_cache::file::PASSWORDS_NAME;
use sup_cache::{Cache, Passwords};

use crate::location;
use crate::status::Failure;
use crate::sys::{File, Metadata, Region};
use crate::trust::{self, Scope, Verdict};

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
    fn cache(&self) -> &Cache<'_> {
        // SAFETY: `new` filled it, and the borrow of `self` keeps the region mapped.
        unsafe { self.cache.assume_init_ref() }
    }
}

/// What was at the path when it was opened. It holds until `metadata` changes, and only for the
/// callers in `scope`.
pub(crate) struct Finding {
    /// `None` if there was no file.
    pub(crate) metadata: Option<Metadata>,
    pub(crate) scope: Scope,
    pub(crate) mapping: Result<Mapping, Failure>,
}

impl Finding {
    #[inline(always)]
    pub(crate) fn cache(&self) -> Result<&Cache<'_>, Failure> {
        (self.mapping.as_ref().map(Mapping::cache)).map_err(|failure| *failure)
    }
}

/// Opens `path`. An error here, such as a lack of descriptors, says nothing about the file.
pub(crate) fn open(path: &CStr) -> Result<Finding, Failure> {
    let file = match File::open(path) {
        Err(Failure::NotFound) => {
            return Ok(Finding {
                metadata: None,
                scope: Scope::Anyone,
                mapping: Err(Failure::NotFound),
            });
        }
        opened => opened?,
    };
    let metadata = file.metadata()?;
    let verdict = trust::judge(&metadata)?;
    let mapping = match usable_len(&metadata, &verdict) {
        Ok(len) => Mapping::new(file.map(len)?),
        Err(failure) => Err(failure),
    };
    Ok(Finding {
        metadata: Some(metadata),
        scope: verdict.scope,
        mapping,
    })
}

/// Lends the password hashes, if this process may read them and they can be believed. They are
/// mapped for this call alone, since a mapping would outlive a drop of privileges.
pub(crate) fn with_passwords<T>(visit: impl FnOnce(Option<Passwords<'_>>) -> T) -> T {
    let region = location::with_path(PASSWORDS_NAME, |path| {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        file.map(usable_len(&metadata, &trust::judge(&metadata)?)?)
    });
    // SAFETY: the bytes stay mapped until `region` is dropped, after `visit`, and do not change,
    // for the same reasons as the cache's.
    let bytes = region
        .as_ref()
        .ok()
        .map(|region| unsafe { region.bytes().as_ref() });
    visit(bytes.and_then(|bytes| Passwords::open(bytes).ok()))
}

fn usable_len(metadata: &Metadata, verdict: &Verdict) -> Result<usize, Failure> {
    if !verdict.is_trusted {
        return Err(Failure::Untrusted);
    }
    match usize::try_from(metadata.size) {
        Ok(len @ 1..) if metadata.is_regular() => Ok(len),
        _ => Err(Failure::Damaged),
    }
}

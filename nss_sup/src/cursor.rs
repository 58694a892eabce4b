//! Enumeration. A walk has a mapping of its own, so it finishes on the version that it began with
//! and keyed lookups cannot disturb it.
//!
//! glibc serialises the calls of one database. Soundness does not rest on that, nor on a lock: a
//! call takes the walk out of the cursor and puts it back, and whoever finds none starts afresh.

use core::mem::ManuallyDrop;
use core::ptr::{self, NonNull};
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::AcqRel;

use sup_cache::file::CACHE_NAME;
use sup_cache::{Cache, Position};

use crate::lease::is_within_lease;
use crate::location;
use crate::mapping::{self, Finding};
use crate::status::{Failure, Status};
use crate::sys::{self, Region};

struct Walk {
    /// Its mapping gives way to a failure when the walk is over, since many never call `end`.
    finding: Finding,
    position: Position,
    stamp: u64,
}

impl Walk {
    fn begin() -> Result<Self, Failure> {
        Ok(Self {
            stamp: sys::coarse_now(),
            finding: location::with_path(CACHE_NAME, mapping::open)?,
            position: Position::default(),
        })
    }

    /// Whether the very file under the mapping has been written to, which could raise SIGBUS.
    fn was_overwritten(&mut self) -> bool {
        let now = sys::coarse_now();
        if is_within_lease(self.stamp, now) {
            return false;
        }
        self.stamp = now;
        let live = location::with_path(CACHE_NAME, sys::stat).ok();
        live.zip(self.finding.metadata).is_some_and(|(live, own)| {
            live.file == own.file && (live.size, live.modified) != (own.size, own.modified)
        })
    }

    fn step(&mut self, answer: impl Step) -> Result<(), Failure> {
        if !self.finding.scope.covers_caller() {
            match self.finding.mapping {
                // It has given nothing yet, so it can begin again with this caller's verdict.
                Err(Failure::Untrusted) => *self = Self::begin()?,
                // It keeps its place, for when the euid changes back.
                _ => return Err(Failure::Untrusted),
            }
        }
        let outcome = if self.finding.mapping.is_ok() && self.was_overwritten() {
            Err(Failure::Damaged)
        } else {
            answer(self.finding.cache()?, self.position)
        };
        match outcome {
            Ok(next) => self.position = next,
            // The caller asks for the same record again, with more room.
            Err(Failure::BufferTooSmall) => {}
            Err(end) => self.finding.mapping = Err(end),
        }
        outcome.map(drop)
    }
}

/// Answers with the record at a position, and returns the position after it.
pub(crate) trait Step: FnOnce(&Cache<'_>, Position) -> Result<Position, Failure> {}

impl<F: FnOnce(&Cache<'_>, Position) -> Result<Position, Failure>> Step for F {}

/// A walk, kept in the memory that it owns.
struct Page {
    walk: Walk,
    _memory: Region,
}

/// Like a `Box<Page>`, but off the host's heap.
struct OwnedPage(NonNull<Page>);

impl OwnedPage {
    fn new(walk: Walk) -> Result<Self, Failure> {
        let _memory = Region::anonymous(size_of::<Page>())?;
        let page = _memory.bytes().cast::<Page>();
        // SAFETY: the memory is fresh, writable, page-aligned and large enough.
        unsafe { page.write(Page { walk, _memory }) };
        Ok(Self(page))
    }

    fn walk(&mut self) -> &mut Walk {
        // SAFETY: the page is initialised, and this value is its only owner.
        unsafe { &mut self.0.as_mut().walk }
    }
}

impl Drop for OwnedPage {
    fn drop(&mut self) {
        // SAFETY: as above. The value is moved out first, because dropping it unmaps the page.
        drop(unsafe { self.0.read() });
    }
}

/// The enumeration state of one database.
pub(crate) struct Cursor(AtomicPtr<Page>);

impl Cursor {
    pub(crate) const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// Ownership moves with the pointer, so a page never has two owners.
    fn replace(&self, page: Option<OwnedPage>) -> Option<OwnedPage> {
        let page = page.map_or(ptr::null_mut(), |page| ManuallyDrop::new(page).0.as_ptr());
        NonNull::new(self.0.swap(page, AcqRel)).map(OwnedPage)
    }

    /// Starts again, on the version that is live now.
    pub(crate) fn rewind(&self) -> Status {
        self.close();
        let begun = Walk::begin().and_then(OwnedPage::new).and_then(|mut page| {
            let failure = page.walk().finding.cache().err();
            self.replace(Some(page));
            failure.map_or(Ok(()), Err)
        });
        begun.map_or_else(|failure| failure.status_and_errno().0, |()| Status::Success)
    }

    /// Answers with the next record. glibc may ask without a `rewind` before.
    pub(crate) fn advance(&self, answer: impl Step) -> Result<(), Failure> {
        let mut page = match self.replace(None) {
            Some(page) => page,
            None => OwnedPage::new(Walk::begin()?)?,
        };
        let outcome = page.walk().step(answer);
        self.replace(Some(page));
        outcome
    }

    pub(crate) fn close(&self) -> Status {
        self.replace(None);
        Status::Success
    }
}

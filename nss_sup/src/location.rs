//! Where the cache is.
//!
//! `SUP_DIR` is read once, at the first lookup. A daemon that later clears its environment, or
//! takes on a user's, goes on reading the same folder.

use core::cell::UnsafeCell;
use core::ffi::CStr;
use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use sup_cache::file::{DEFAULT_DIR, DIR_VARIABLE};

use crate::status::Failure;
use crate::sys;

/// Room for a path. Less than `PATH_MAX`, since it goes on the stack of a thread that is not ours.
const PATH_ROOM: usize = 1024;

/// A path followed by zeros. One that does not fit has none, and so is no C string.
#[derive(Clone, Copy)]
struct Path {
    bytes: [u8; PATH_ROOM],
    len: usize,
}

impl Path {
    const EMPTY: Self = Self {
        bytes: [0; PATH_ROOM],
        len: 0,
    };

    fn push(&mut self, part: &[u8]) {
        for (slot, &byte) in self.bytes.iter_mut().skip(self.len).zip(part) {
            *slot = byte;
        }
        self.len = self.len.saturating_add(part.len());
    }
}

const UNSET: u8 = 0;
const WRITING: u8 = 1;
const READY: u8 = 2;

struct Remembered {
    state: AtomicU8,
    folder: UnsafeCell<Path>,
}

// SAFETY: `folder` is written by the one thread that moves `state` from UNSET to WRITING, and
// read only once `state` is READY, after which it never changes.
unsafe impl Sync for Remembered {}

// The loader has written to that page already, so a first lookup is spared two page faults.
#[unsafe(link_section = ".data")]
static REMEMBERED: Remembered = Remembered {
    state: AtomicU8::new(UNSET),
    folder: UnsafeCell::new(Path::EMPTY),
};

/// Lends the path of the file called `name` in SUP's folder.
pub(crate) fn with_path<T>(
    name: &str,
    visit: impl FnOnce(&CStr) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let mut path = Path::EMPTY;
    find_folder(&mut path);
    path.push(name.as_bytes());
    let too_long = Failure::System(libc::ENAMETOOLONG);
    visit(CStr::from_bytes_until_nul(&path.bytes).map_err(|_| too_long)?)
}

/// Nobody waits here: until the folder is remembered, each caller reads the environment itself.
fn find_folder(path: &mut Path) {
    let Remembered { state, folder } = &REMEMBERED;
    if state.load(Acquire) == READY {
        // SAFETY: READY means that the one write is complete.
        *path = unsafe { *folder.get() };
        return;
    }
    sys::with_variable(DIR_VARIABLE, |value| match value {
        [] => path.push(DEFAULT_DIR.as_bytes()),
        value => path.push(value),
    });
    path.push(b"/");
    if (state.compare_exchange(UNSET, WRITING, Relaxed, Relaxed)).is_ok() {
        // SAFETY: only this thread won the exchange, and nobody reads before READY.
        unsafe { *folder.get() = *path };
        state.store(READY, Release);
    }
}

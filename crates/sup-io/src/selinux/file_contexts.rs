//! The policy's table from paths to labels, through libselinux.

#![expect(unsafe_code, reason = "calls libselinux")]

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::ptr::{self, NonNull};
use std::sync::{LazyLock, Mutex, PoisonError};

use rustix::fs::FileType;

use crate::library::Library;

const SELABEL_CTX_FILE: c_uint = 0;

static TABLE: LazyLock<Option<Mutex<Table>>> = LazyLock::new(|| Table::load().map(Mutex::new));

/// `None` if the policy leaves that path alone, or if there is no policy or no libselinux.
pub fn look_up(path: &Path, kind: FileType) -> Option<Vec<u8>> {
    let path = CString::new(path.as_os_str().as_bytes()).ok()?;
    let table = TABLE.as_ref()?.lock();
    (table.unwrap_or_else(PoisonError::into_inner)).look_up(&path, kind)
}

struct Table {
    file: unsafe extern "C" fn() -> *const c_char,
    open: unsafe extern "C" fn(c_uint, *const c_void, c_uint) -> *mut c_void,
    close: unsafe extern "C" fn(*mut c_void),
    find: unsafe extern "C" fn(*mut c_void, *mut *mut c_char, *const c_char, c_int) -> c_int,
    free: unsafe extern "C" fn(*mut c_char),
    handle: Option<NonNull<c_void>>,
    /// The inode and time of the file when `handle` was opened.
    edition: (u64, i64, i64),
}

// SAFETY: a handle is not tied to the thread that opened it.
unsafe impl Send for Table {}

impl Table {
    fn load() -> Option<Self> {
        let library = Library::load(c"libselinux.so.1")?;
        // SAFETY: the fields have the signatures in <selinux/selinux.h> and <selinux/label.h>.
        unsafe {
            Some(Self {
                file: library.function(c"selinux_file_context_path")?,
                open: library.function(c"selabel_open")?,
                close: library.function(c"selabel_close")?,
                find: library.function(c"selabel_lookup_raw")?,
                free: library.function(c"freecon")?,
                handle: None,
                edition: (0, 0, 0),
            })
        }
    }

    /// `sync --watch` and `serve` outlive a change of the policy, and each change writes that file anew.
    fn current_handle(&mut self) -> Option<NonNull<c_void>> {
        // SAFETY: it gives null, or a C string that lasts as long as the library.
        let file = unsafe { CStr::from_ptr(NonNull::new((self.file)().cast_mut())?.as_ptr()) };
        let file = std::fs::metadata(OsStr::from_bytes(file.to_bytes())).ok()?;
        let edition = (file.ino(), file.ctime(), file.ctime_nsec());
        if self.handle.is_none() || edition != self.edition {
            // SAFETY: the old handle is open, and is not used again. There are no options to read.
            self.handle = unsafe {
                self.handle.inspect(|old| (self.close)(old.as_ptr()));
                NonNull::new((self.open)(SELABEL_CTX_FILE, ptr::null(), 0))
            };
            self.edition = edition;
        }
        self.handle
    }

    fn look_up(&mut self, path: &CStr, kind: FileType) -> Option<Vec<u8>> {
        let (handle, mut found) = (self.current_handle()?, ptr::null_mut());
        let mode = kind.as_raw_mode().cast_signed();
        // SAFETY: the handle is open. On success `found` is a C string, which is ours to free.
        unsafe {
            if (self.find)(handle.as_ptr(), &raw mut found, path.as_ptr(), mode) != 0 {
                return None;
            }
            let label = CStr::from_ptr(found).to_bytes().to_vec();
            (self.free)(found);
            Some(label)
        }
    }
}

//! A C library that is loaded when it is needed, so that the builder starts on a host without it.

#![expect(unsafe_code, reason = "calls the dynamic loader")]

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;

/// It is never unloaded, so its functions stay valid.
pub struct Library(NonNull<c_void>);

impl Library {
    pub fn load(name: &CStr) -> Option<Self> {
        // SAFETY: `name` is a C string, and names one of the system's libraries.
        NonNull::new(unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW) }).map(Self)
    }

    /// # Safety
    /// `F` is a function pointer with the signature that the library declares for `name`.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        // SAFETY: the handle is open, and `name` is a C string.
        let address = NonNull::new(unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) })?;
        // SAFETY: the caller vouches for the type.
        Some(unsafe { std::mem::transmute_copy(&address) })
    }
}

/// Declares a struct of a library's functions, whose unsafe `find` gives all of them or nothing.
/// Its caller vouches for the signatures.
macro_rules! functions {
    ($visibility:vis struct $table:ident {$($name:ident($($argument:ty),*) $(-> $result:ty)?;)*}) => {
        $visibility struct $table {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl $table {
            unsafe fn find(library: &$crate::library::Library) -> Option<Self> {
                Some(Self {$($name: {
                    let name = concat!(stringify!($name), "\0").as_bytes();
                    let name = std::ffi::CStr::from_bytes_with_nul(name).ok()?;
                    // SAFETY: the caller vouches for the type.
                    unsafe { library.function(name)? }
                },)*})
            }
        }
    };
}

pub(crate) use functions;

//! `libnss_sup.so.2`: answers glibc's account lookups from SUP's cache.
//!
//! It runs inside every process, so it starts no thread, installs no handler, prints nothing,
//! keeps no descriptor and never waits. A lookup borrows the current mapping (`current`), finds
//! the record (`sup_cache`) and copies it into the caller's buffer (`reply`).
//! Under its second name it can also stand before `files` (`first`).

#![no_std]
#![deny(
    clippy::indexing_slicing,
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic
)]

// Only for the default profiles, which unwind. What ships is `--profile module`.
#[cfg(panic = "unwind")]
extern crate std;

mod current;
mod cursor;
mod first;
mod group;
mod gshadow;
mod initgroups;
mod lease;
mod local;
mod location;
mod mapping;
#[cfg(test)]
mod model;
mod netgroup;
mod pace;
mod passwd;
mod pins;
mod reply;
mod shadow;
mod status;
#[cfg_attr(test, path = "model/sync.rs")]
mod sync;
mod sys;
mod trust;
mod versions;

#[cfg(panic = "abort")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    // Defined nowhere: if any code can reach this handler, the link fails.
    // SAFETY: a module that refers to it does not link, so it is never called.
    unsafe extern "C" {
        safe fn the_module_must_not_contain_a_panic_path() -> !;
    }
    the_module_must_not_contain_a_panic_path()
}

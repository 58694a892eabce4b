//! Bounded reads, text and atomic writes: the plumbing that every other crate uses.
//!
//! It depends on no other crate of SUP, and on no async runtime.

#![deny(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

pub mod atomic_file;
pub mod bounded;
pub mod byte_lock;
pub mod dns;
pub mod failure;
pub mod host;
pub mod inotify;
pub mod json;
pub mod kerberos;
mod library;
pub mod memory;
pub mod mounts;
pub mod pam;
pub mod parallel;
pub mod quota;
pub mod selinux;
pub mod size;
pub mod ssh_pattern;
pub mod subprocess;
pub mod text;
pub mod writers;

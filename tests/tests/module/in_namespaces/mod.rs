//! The module with an /etc or mounts of the test's own.

mod compliance;
mod mounts;

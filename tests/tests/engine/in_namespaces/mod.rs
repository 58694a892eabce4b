//! Runs with an /etc or a disk of the test's own.

mod disks;
mod local_accounts;

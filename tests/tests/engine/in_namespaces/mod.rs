//! Runs with an /etc or a disk of the test's own.

mod accounts;
mod disks;
mod local_accounts;

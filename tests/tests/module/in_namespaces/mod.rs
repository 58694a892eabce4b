//! The module with an /etc or mounts of the test's own.

mod compliance;
mod first_order;
mod mounts;
mod soak;

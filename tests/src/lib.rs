//! The harness of the end-to-end tests and the benchmark: it builds what ships, and runs it in a
//! scratch folder through the system's own glibc.

pub mod artifacts;
pub mod caches;
mod namespace;
mod probe;
mod run;
mod site;

pub use namespace::PrivateEtc;
pub use probe::Probe;
pub use run::{Outcome, Run};
pub use site::{Site, ssh_key};

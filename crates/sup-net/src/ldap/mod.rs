//! An LDAP client whose every reply is bounded, and read in place.

mod ber;
mod connection;
mod content_sync;
mod discovery;
pub mod dn;
mod entry;
mod error;
mod failover;
mod filter;
mod meter;
mod outcome;
mod reply;
mod request;
mod sasl;
mod server;
mod uri;
mod wire;

pub use connection::{Base, Connection, Search};
pub use content_sync::{Notice, Refreshed};
pub use entry::Entry;
pub use error::{Fault, LdapError, describe};
pub use failover::Answer;
pub use filter::{Filter, FilterError};
pub use meter::Meter;
pub use outcome::Outcome;
pub use request::{Edit, SYNC_CONTROL, Write};
pub use server::{Credentials, Server, ServerKeys};
pub use uri::Uri;

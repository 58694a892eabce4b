//! The SCIM 2.0 server of `sup-builder serve`. It only stores what is pushed: `client::pushed`
//! makes records of that.
//!
//! A request goes `listener` → `routes` → `lanes` → `api` → `patch` and `resource` → `database`.

mod api;
mod connections;
mod database;
mod discovery;
mod error;
pub mod filter;
mod lanes;
mod listener;
pub mod patch;
mod problem;
mod projection;
mod pushes;
pub mod resource;
mod routes;
mod schema;
mod search;
mod settings;
mod tokens;
mod work;

pub use database::dump::Dump;
pub use database::{Database, Scanned, Unparsed};
pub use error::{Fault, ServerError};
pub use listener::start;
pub use pushes::Pushes;
pub(crate) use resource::is_inactive;
pub use schema::Kind;
pub use settings::{ServerKeys, Settings};
pub use work::Work;

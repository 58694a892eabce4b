//! The `Directory` in bincode, as a snapshot or a checkpoint holds it. Every value passes its check
//! again on the way in, so a stolen signing key still cannot hand out root or break a passwd line.

mod additions;
mod body;
mod bulletin;
#[cfg(test)]
mod bulletin_tests;
mod error;
mod group_row;
#[cfg(test)]
mod group_tests;
mod keyed;
mod limits;
pub mod patch;
#[cfg(test)]
mod patch_tests;
mod plain_facts;
mod primary_gid;
mod reasons;
mod recent_ids;
pub mod released_groups;
mod stand_in;
mod user_row;
mod whole_groups;
mod wire;

pub use body::{Contents, MOST_BYTES, decode, encode, encode_with};
pub use bulletin::Bulletin;
pub use error::DecodeError;
pub use stand_in::StandIn;

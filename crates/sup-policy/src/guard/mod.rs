//! The guard stops a run that looks more like an accident than like a day's changes.
//!
//! The store publishes a new generation only as an [`Approved`], and only [`Guard::judge`] makes one.

mod cluster;
mod disabled;
mod judgement;
mod limits;
mod parking;
mod proposal;
mod source;
mod tally;
#[cfg(test)]
mod tests;
mod window;

pub use cluster::ClusterImpact;
pub use disabled::Stalemate;
pub use judgement::{Approved, Circumstances, Mode, Refusal, Refused};
pub(crate) use limits::ALWAYS_ALLOWED;
pub use limits::{Guard, GuardKeys, Objection, Share, way_past};
pub use parking::{Excused, Parking};
pub use proposal::Proposal;
pub use source::{Comparison, Weighed};
pub use window::Window;

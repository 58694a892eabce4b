//! `type = "snapshot"`: a `Directory` that a publisher has admitted and signed.

mod age;
mod applied;
mod delivery;
mod floor;
mod heard;
mod kept;
mod records;
mod seen;
mod subscription;
mod upstream;
mod visit;
mod watch;

pub use age::from_the_future;
pub use applied::applied_state;
pub use upstream::Subscriber;

//! `type = "snapshot"`: a `Directory` that a publisher has admitted and signed.

mod age;
mod applied;
mod delivery;
mod floor;
mod heard;
mod kept;
mod records;
mod subscription;
mod upstream;

pub use age::from_the_future;
pub use upstream::Subscriber;

//! `type = "snapshot"`: a `Directory` that a publisher has admitted and signed.

mod applied;
mod delivery;
mod floor;
mod subscription;
mod upstream;

pub use upstream::Subscriber;

//! Groups within groups. Nothing here recurses, so depth is no limit, and cycles do no harm.

mod flatten;
#[cfg(test)]
pub(crate) mod tests;
mod walk;

pub use flatten::flatten;
pub(crate) use walk::Walk;
pub use walk::{Reach, TooManyMemberships, route, within};

//! `setup`, and what a sync does to its own host.

#[cfg(feature = "platforms")]
mod on_platforms;
#[cfg(feature = "servers")]
mod with_servers;

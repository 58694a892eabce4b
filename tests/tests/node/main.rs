//! `setup`, and what a sync does to its own host.

#[cfg(feature = "servers")]
mod with_servers;

//! SCIM in both directions: the source that polls, and the server that takes pushes.

mod push;
mod scripted;

#[cfg(feature = "servers")]
mod with_servers;

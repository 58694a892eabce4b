//! What a sync writes besides the cache.

mod command;

#[cfg(feature = "platforms")]
mod on_platforms;
#[cfg(feature = "servers")]
mod with_servers;

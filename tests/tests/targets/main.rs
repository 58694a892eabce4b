//! What a sync writes besides the cache.

#[cfg(feature = "servers")]
mod with_servers;

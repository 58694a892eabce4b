//! The forms that SUP ships in.

#[cfg(feature = "servers")]
mod with_servers;

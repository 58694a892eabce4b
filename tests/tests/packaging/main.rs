//! The forms that SUP ships in.

#[cfg(feature = "servers")]
mod in_use;
#[cfg(feature = "platforms")]
mod on_platforms;
#[cfg(feature = "servers")]
mod with_servers;

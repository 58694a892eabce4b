//! The module as it ships, inside a real process.

mod buffers;
mod enumeration;
mod freshness;
mod guest;
mod initgroups;
mod keyed;
mod layout;
mod sandbox;
mod soak;
mod threads;
mod unusable;

#[cfg(feature = "namespaces")]
mod in_namespaces;
#[cfg(feature = "platforms")]
mod on_platforms;
#[cfg(feature = "servers")]
mod with_servers;

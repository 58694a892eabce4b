//! A publisher and its nodes. Snapshots go through a folder, unless a test names a server.

mod defaults;
mod distrust;
mod guard;
mod people;
mod polling;
mod publishing;

#[cfg(feature = "servers")]
mod with_servers;

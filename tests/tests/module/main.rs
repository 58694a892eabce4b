//! The module as it ships, inside a real process. Needs no privilege, namespace or server.

mod buffers;
mod enumeration;
mod freshness;
mod guest;
mod initgroups;
mod keyed;
mod layout;
mod sandbox;
mod threads;
mod unusable;

//! A publisher and its nodes. Snapshots go through a folder, unless a test names a server.

mod buckets;
mod clocks;
mod cluster_view;
mod defaults;
mod deltas;
mod distrust;
mod drafts;
mod end_times;
mod groups;
mod guard;
mod inheriting;
mod locks;
mod log;
mod lost_records;
mod people;
mod polling;
mod publishing;
mod reasons;
mod receipts;
mod stuck;
mod unpublished;
mod web;
mod wrong_clock;

#[cfg(feature = "servers")]
mod with_servers;

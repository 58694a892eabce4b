//! What a run decides, keeps and publishes, whatever its source is.

mod backup;
mod formats;
mod histories;
mod ledger;
mod publish;
mod several_sources;
mod state;

#[cfg(feature = "namespaces")]
mod in_namespaces;
#[cfg(feature = "servers")]
mod with_servers;

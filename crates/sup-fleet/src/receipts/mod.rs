//! Receipts: each node's signed word on what it has applied, and the publisher's survey of them.
//! `docs/development/receipt-format.md` gives their bytes.

mod census;
mod collector;
mod host_key;
mod known_hosts;
mod mailbox;
mod node_keys;
mod node_name;
mod receipt;
mod reporter;
mod signature;
mod survey;

pub use census::{Census, Goal, Node, State};
pub use collector::Collector;
pub(crate) use collector::CollectorKeys;
pub use host_key::HostKey;
pub use known_hosts::KnownHosts;
pub use node_keys::forget;
pub use node_name::NodeName;
pub use receipt::{Applied, Condition, Problem, Receipt, SignedReceipt};
pub(crate) use reporter::ReporterKeys;
pub use reporter::{Reporter, Sent};
pub use survey::Survey;

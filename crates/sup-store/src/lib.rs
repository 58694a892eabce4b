//! All that SUP keeps on disk: the live cache, the ledger, the state, the log and the previous
//! generation. A [`Writer`] is the one way to change any of it.
//!
//! It depends on `sup-policy`, for the ledger's contents and the guard's approval, and on what that
//! depends on. It uses no network.

#![deny(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod accepted;
pub mod automount;
mod backlog;
pub mod checked_text;
mod cluster_view;
mod error;
mod expiry;
mod folder;
mod guard_baseline;
mod hold;
mod incoming;
mod key;
mod ledger;
mod ledger_error;
mod live;
mod lock;
mod log;
mod log_files;
mod mirror;
pub mod nscd;
mod overrides;
mod public_record;
mod publish;
mod record;
mod restoring;
mod run_mark;
mod set_aside;
mod settle;
mod sources;
mod sqlite;
mod staging;
mod state;
mod transaction;
mod turn;
mod writer;

pub use accepted::{
    KeptDirectory, SNAPSHOT_FILE, ToKeep, encode_accepted, has_accepted_in, read_accepted,
    read_accepted_access,
};
pub use backlog::{Backlog, Edition, Occasion, Work};
pub use cluster_view::{KeptView, ViewNotes, expects_cluster_view, read_cluster_view};
pub use error::StoreError;
pub use expiry::{Lapse, SnapshotAge, Validity};
pub use folder::Store;
pub use hold::Kept;
pub use key::Key;
pub use ledger::Ledger;
pub use ledger_error::LedgerError;
pub use live::LiveCache;
pub use lock::Locked;
pub use log::{Line, LogPlace, Reader as LogReader};
pub use mirror::{MirrorDraft, MirrorFile};
pub use public_record::PublicRecord;
pub use publish::Drafts;
pub use record::{LastRun, RunRecord, SourceNote, TargetNotes, Unrevoked};
pub use run_mark::{RunMark, Unrecorded};
pub use sources::LastGood;
pub use staging::{Publication, Succession};
pub use transaction::Transaction;
pub use turn::Turn;
pub use writer::Writer;

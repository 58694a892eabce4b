//! One run, from an [`Upstream`] through the guard and the store to the [`Target`]s. Start reading
//! at `run.rs`.
//!
//! It knows no particular source or target: they implement its traits, and the command wires them
//! together. It depends on `sup-store` and what that depends on, and on no HTTP or LDAP crate.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod actor;
mod audit;
mod baseline;
mod basis;
mod build;
mod candidate;
mod checkpoint;
mod checks;
mod cluster_view;
mod commit;
mod context;
mod digest;
mod error;
mod expiry;
mod follow;
mod from_source;
mod guard_window;
mod host;
mod inputs;
mod last_published;
mod live;
mod losers;
mod outcome;
mod overrides;
mod progress;
mod report;
mod rollback;
mod run;
mod run_record;
mod settings;
mod shutdown;
mod source;
mod sync;
mod target;
mod unfinished;
mod upstream;
mod watch;

pub use basis::Setup;
pub use build::Next;
pub use candidate::{Candidate, FollowUp, Fresh, Settled};
pub use checks::{Checks, Level, Observation, split_remedy};
pub use cluster_view::{ClusterView, LostView};
pub use context::{Context, Engine, Extent, Locking, Options};
pub use digest::Digest;
pub use error::{RequestError, RunError};
pub use expiry::next_expiry;
pub use from_source::{FromSource, FromSources, NamedSource};
pub use host::{local_accounts, now, rows_here};
pub use last_published::LastPublished;
pub use live::{Fetched, Live, Occasion};
pub use losers::losers;
pub use outcome::{Run, Verdict, target_failure};
pub use overrides::{Overridden, Request};
pub use progress::Progress;
pub use report::{Scope, TargetError, TargetReport};
pub use rollback::Rollback;
pub use settings::{ClusterSettings, Configuration, Settings};
pub use shutdown::Shutdown;
pub use source::{Source, SourceKind};
pub use target::{Subject, Target, TargetKind, Targets};
pub use unfinished::Unfinished;
pub use upstream::{Freshness, ReadAccepted, Upstream};
pub use watch::{Poll, Signal, Watch};

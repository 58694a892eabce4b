//! What a run has at hand.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use sup_model::checked::Moment;
use sup_model::findings::{Finding, Problem};
use sup_store::{RunRecord, SourceNote, Store, Writer};

use crate::digest::Digest;
use crate::inputs::Inputs;
use crate::settings::{Configuration, Settings};
use crate::shutdown::Shutdown;

/// What all runs of one process share.
#[derive(Clone)]
pub struct Engine {
    pub store: Store,
    pub shutdown: Shutdown,
    /// Is shown the record whenever it has changed, while the lock is still held.
    pub observer: fn(&RunRecord, &Store),
    /// For a target that is to catch up with a run which had other settings.
    pub reload: Arc<Reload>,
}

/// Gives the settings as the files have them now.
type Reload = dyn Fn(&Store) -> Option<Arc<Settings>> + Send + Sync;

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub dry_run: bool,
    /// Pass the guard, and lift the hold of a rollback.
    pub force: bool,
    /// Read the whole source, even if it seems unchanged.
    pub full: bool,
    /// Publish nothing if any record is refused.
    pub strict: bool,
    pub locking: Locking,
    /// It is one of the runs of `sync --watch`.
    pub is_watching: bool,
}

/// What a run does while another is reading.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Locking {
    #[default]
    Fail,
    /// For a while.
    Wait,
    /// As `Wait`, unless another run of this kind is waiting or running.
    WaitAlone,
}

pub struct Context<'a> {
    pub config: &'a dyn Configuration,
    pub store: &'a Store,
    /// `None` in a dry run.
    pub writer: Option<&'a Writer>,
    pub options: Options,
    pub shutdown: &'a Shutdown,
    pub(crate) inputs: Inputs,
    pub(crate) extent: Cell<Option<Extent>>,
    /// How each of several sources has fared, even if the run then fails.
    pub(crate) sources: RefCell<Vec<SourceNote>>,
}

/// How much of its source a run has fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Extent {
    Nothing,
    Changes,
    Full,
}

impl Engine {
    pub(crate) fn context<'a>(
        &'a self,
        config: &'a dyn Configuration,
        writer: Option<&'a Writer>,
        options: Options,
    ) -> Context<'a> {
        Context {
            config,
            store: &self.store,
            writer,
            options,
            shutdown: &self.shutdown,
            inputs: Inputs::take(config),
            extent: Cell::new(None),
            sources: RefCell::default(),
        }
    }

    /// For asking an upstream without changing anything.
    pub fn read_only<'a>(&'a self, config: &'a dyn Configuration) -> Context<'a> {
        self.context(
            config,
            None,
            Options {
                dry_run: true,
                ..Options::default()
            },
        )
    }
}

impl Context<'_> {
    pub(crate) fn for_source<'a>(
        &'a self,
        store: &'a Store,
        writer: Option<&'a Writer>,
        shutdown: &'a Shutdown,
    ) -> Context<'a> {
        Context {
            config: self.config,
            store,
            writer,
            options: self.options,
            shutdown,
            inputs: self.inputs.clone(),
            extent: Cell::new(None),
            sources: RefCell::default(),
        }
    }

    pub fn sources(&self) -> Vec<SourceNote> {
        self.sources.borrow().clone()
    }

    pub(crate) fn note_sources(&self, notes: impl Iterator<Item = SourceNote>) {
        self.sources.replace(notes.collect());
    }

    /// When the run began.
    pub fn now(&self) -> Moment {
        self.inputs.now
    }

    /// Of several reads in one run, the largest counts.
    pub fn note_extent(&self, extent: Extent) {
        self.extent.set(self.extent.get().max(Some(extent)));
    }

    /// Whether this run is one of `sync --watch`, or beside it.
    pub(crate) fn is_watched(&self) -> bool {
        self.options.is_watching || self.store.is_watched()
    }

    /// While it stays the same, the same records would give the cache that is live now.
    pub fn fingerprint(&self) -> Digest {
        self.inputs.fingerprint(self.store)
    }

    /// Whether the result of a run that ended with this fingerprint and these findings still stands,
    /// provided that the source has not changed.
    pub fn may_reuse(&self, fingerprint: Digest, findings: &[Finding]) -> bool {
        let Options {
            force,
            full,
            strict,
            ..
        } = self.options;
        let needs_full_run = force
            || full
            || strict && findings.iter().any(Finding::is_refusal)
            // Its remedy is a folder, which is not among the inputs.
            || findings.iter().any(|it| it.problem == Problem::UnsafeHome)
            || (self.config.settings().targets.iter()).any(|it| it.awaits_source(self.store));
        self.writer.is_some() && !needs_full_run && fingerprint == self.fingerprint()
    }
}

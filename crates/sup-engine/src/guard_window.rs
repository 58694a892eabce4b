//! Keeps the guard's window from run to run, for an upstream whose changes come one by one.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sup_policy::guard::{Approved, Guard, Refusal, Window};
use sup_store::{Key, Store, StoreError, Transaction, Writer};
use tracing::{error, warn};

use crate::context::Context;
use crate::report::{Scope, TargetReport};
use crate::upstream::Upstream;

/// `None` where each run is weighed alone.
pub struct GuardWindow(Option<Window>);

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Stored {
    #[serde(flatten)]
    window: Window,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Before>,
}

/// A run is counted before its rename. If that never happens, the next run finds the same losses,
/// and must not count them twice.
#[derive(PartialEq, Serialize, Deserialize)]
struct Before {
    /// Tells the cache that was to be replaced.
    cache_written: Option<(i64, i64)>,
    window: Window,
}

impl Stored {
    /// It is kept twice, since without it the guard would let as much go a second time.
    fn load(store: &Store) -> Self {
        let entry = store.get::<Option<Self>>(Key::GuardWindow);
        let copy = store.get_from_file(&Key::GuardWindow.copy_name());
        match (entry, copy) {
            (Ok(Some(stored)), _) => stored,
            (_, Some(copy)) => {
                warn!("the entry guard-window is lost or damaged, so the guard uses its copy");
                copy
            }
            (Ok(None), None) => Self::default(),
            (Err(error), None) => {
                warn!("the guard forgets the earlier runs: {error}");
                Self::default()
            }
        }
    }

    /// The copy is never there without the entry.
    fn save(&self, mut transaction: Transaction, writer: &Writer) -> Result<(), StoreError> {
        transaction.set(Key::GuardWindow, self);
        let copy = Key::GuardWindow.copy_name();
        if *self == Self::default() {
            writer.remove_file(&copy)?;
        }
        writer.commit(transaction)?;
        writer.set_in_file(&copy, self)
    }
}

impl GuardWindow {
    pub fn load(upstream: &dyn Upstream, guard: &Guard, cx: &Context<'_>) -> Self {
        Self(upstream.changes_in_pieces().then(|| {
            let stored = Stored::load(cx.store);
            let unpublished = stored
                .before
                .filter(|it| it.cache_written == cx.store.cache_written());
            let mut window = unpublished.map_or(stored.window, |it| it.window);
            window.advance(guard.push_window, Timestamp::now().as_second());
            window
        }))
    }

    pub fn get(&self) -> Option<&Window> {
        self.0.as_ref()
    }

    pub fn note_refused(self, reason: Refusal, cx: &Context<'_>) {
        self.save(Transaction::default(), cx, |window| {
            if reason == Refusal::Objections {
                window.note_refusal();
            }
        });
    }

    /// `--force` starts the count again.
    pub fn note_approved(
        &mut self,
        approved: &Approved<'_>,
        transaction: &mut Transaction,
        cx: &Context<'_>,
    ) {
        let Some(window) = &mut self.0 else {
            return;
        };
        let (proposal, earlier) = (approved.proposal(), window.clone());
        match cx.options.force {
            true => *window = Window::default(),
            false => window.note_published(&proposal.plan().impact, Timestamp::now().as_second()),
        }
        if !proposal.is_same() && *window != earlier {
            let before = Some(Before {
                cache_written: cx.store.cache_written(),
                window: earlier,
            });
            transaction.set(
                Key::GuardWindow,
                &Stored {
                    window: window.clone(),
                    before,
                },
            );
        }
    }

    /// Until other nodes have been sent a directory, each run finds its losses anew. One transaction
    /// counts them and moves the publisher's baseline, so they count once however the run ends.
    pub fn note_applied(self, approved: &Approved<'_>, targets: &[TargetReport], cx: &Context<'_>) {
        let is_behind = |it: &TargetReport| it.scope == Scope::Fleet && it.error().is_some();
        let (is_sent, mut transaction) = (!targets.iter().any(is_behind), Transaction::default());
        if is_sent || cx.options.force {
            let targets = cx.config.settings().targets.iter();
            targets.for_each(|it| it.note_published(cx.store, &mut transaction));
        }
        let is_counted = is_sent && !cx.options.force;
        self.save(transaction, cx, |window| {
            if let Some(impact) = approved.impact_elsewhere.as_ref().filter(|_| is_counted) {
                window.note_sent(impact, Timestamp::now().as_second());
            }
        });
    }

    /// The cache is settled by now, so this does not fail the run.
    fn save(self, transaction: Transaction, cx: &Context<'_>, change: impl FnOnce(&mut Window)) {
        let Some(writer) = cx.writer else {
            return;
        };
        let saved = match self.0 {
            Some(mut window) => {
                change(&mut window);
                let before = None;
                Stored { window, before }.save(transaction, writer)
            }
            None => writer.commit(transaction),
        };
        saved.unwrap_or_else(|error| error!("the guard will not know of this run: {error}"));
    }
}

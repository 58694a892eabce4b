//! Keeps the guard's window from run to run, where changes come one by one: pushed, or watched.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sup_model::directory::Directory;
use sup_policy::guard::{Approved, Guard, Refusal, Window};
use sup_policy::plan::Impact;
use sup_store::{Backlog, Key, Occasion, Store, StoreError, Transaction, Writer};
use tracing::{error, warn};

use crate::context::Context;
use crate::host::now;
use crate::report::{Scope, TargetReport};
use crate::target::Target;
use crate::upstream::Upstream;

pub struct GuardWindow {
    /// `None` where each run is weighed alone.
    window: Option<Window>,
    /// False for a lone sync after a watch has stopped. What that counted still weighs, but runs out.
    is_counting: bool,
}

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

    fn window(guard: &Guard, store: &Store) -> Window {
        let stored = Self::load(store);
        let unpublished = (stored.before).filter(|it| it.cache_written == store.cache_written());
        let mut window = unpublished.map_or(stored.window, |it| it.window);
        window.advance(guard.push_window, Timestamp::now().as_second());
        window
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
        // A publisher has judged its snapshot.
        let has_source = !cx.config.settings().is_admitted_elsewhere;
        let is_counting = upstream.changes_in_pieces() || has_source && cx.is_watched();
        let is_left_over = has_source && cx.store.was_watched();
        let window = (is_counting || is_left_over).then(|| Stored::window(guard, cx.store));
        Self {
            window: window.filter(|it| is_counting || *it != Window::default()),
            is_counting,
        }
    }

    pub fn get(&self) -> Option<&Window> {
        self.window.as_ref()
    }

    pub fn is_counting(&self) -> bool {
        self.is_counting
    }

    pub fn note_refused(mut self, reason: Refusal, cx: &Context<'_>) {
        if let Some(window) = self
            .window
            .as_mut()
            .filter(|_| reason == Refusal::Objections)
        {
            window.note_refusal();
        }
        self.note_committed(cx);
    }

    /// `--force` starts the count again.
    pub fn note_approved(
        &mut self,
        approved: &Approved<'_>,
        transaction: &mut Transaction,
        cx: &Context<'_>,
    ) {
        let Some(window) = &mut self.window else {
            return;
        };
        let (proposal, earlier) = (approved.proposal(), window.clone());
        let now = Timestamp::now().as_second();
        match (cx.options.force, self.is_counting) {
            (true, _) => *window = Window::default(),
            (false, true) => window.note_published(&proposal.plan().impact, now),
            (false, false) => window.note_published(&Impact::default(), now),
        }
        // With no snapshot to deliver, it is the cluster's view that changes now.
        let mut targets = cx.config.settings().targets.iter();
        if let Some(impact) = approved.impact_elsewhere.as_ref()
            && self.is_counting
            && !cx.options.force
            && targets.all(|it| it.scope() != Scope::Fleet)
        {
            window.note_sent(impact, now);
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

    pub fn note_committed(self, cx: &Context<'_>) {
        if let Some((window, writer)) = self.window.zip(cx.writer) {
            save(Some(window), Transaction::default(), writer);
        }
    }
}

/// Until other nodes have been sent a directory, each run finds its losses anew. One transaction
/// counts them and moves the publisher's baseline, so they count once however the run ends.
pub struct Delivery<'a> {
    target: &'a dyn Target,
    /// If the window is to count it.
    impact: Option<Impact>,
}

impl<'a> Delivery<'a> {
    /// `None` unless this pass has sent a read to other nodes, or was forced to.
    pub fn of(
        target: &'a dyn Target,
        directory: Option<&Directory>,
        backlog: &Backlog,
        report: &TargetReport,
        store: &Store,
    ) -> Option<Self> {
        let is_due = target.scope() == Scope::Fleet && backlog.occasion == Occasion::Read;
        if !is_due || report.error().is_some() && !backlog.is_forced {
            return None;
        }
        let counted = directory.filter(|_| backlog.is_counted && !backlog.is_forced);
        let impact = counted.and_then(|sent| {
            Some(Impact::between_directories(
                &target.last_published(store)?,
                sent,
                now(),
            ))
        });
        Some(Self { target, impact })
    }

    /// Under the lock.
    pub fn note(self, guard: &Guard, store: &Store, writer: &Writer) {
        let mut transaction = Transaction::default();
        self.target.note_published(store, &mut transaction);
        let window = self.impact.map(|impact| {
            let mut window = Stored::window(guard, store);
            window.note_sent(&impact, Timestamp::now().as_second());
            window
        });
        save(window, transaction, writer);
    }
}

/// The cache is settled by now, so this does not fail the run.
fn save(window: Option<Window>, transaction: Transaction, writer: &Writer) {
    let before = None;
    let saved = match window {
        Some(window) => Stored { window, before }.save(transaction, writer),
        None => writer.commit(transaction),
    };
    saved.unwrap_or_else(|error| error!("the guard will not know of this run: {error}"));
}

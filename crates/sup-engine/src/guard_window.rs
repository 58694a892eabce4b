//! Keeps the guard's window from run to run, for an upstream whose changes come one by one.

use jiff::Timestamp;
use sup_policy::guard::{Approved, Guard, Refusal, Window};
use sup_store::{Key, Transaction};
use tracing::{error, warn};

use crate::context::Context;
use crate::report::{Scope, TargetReport};
use crate::upstream::Upstream;

/// `None` where each run is weighed alone.
pub struct GuardWindow(Option<Window>);

impl GuardWindow {
    pub fn load(upstream: &dyn Upstream, guard: &Guard, cx: &Context<'_>) -> Self {
        Self(upstream.changes_in_pieces().then(|| {
            let mut window: Window = cx.store.get(Key::GuardWindow).unwrap_or_else(|error| {
                warn!("the guard forgets the earlier runs: {error}");
                Window::default()
            });
            window.advance(guard.push_window, Timestamp::now().as_second());
            window
        }))
    }

    pub fn get(&self) -> Option<&Window> {
        self.0.as_ref()
    }

    pub fn note_refused(self, reason: Refusal, cx: &Context<'_>) {
        self.save(cx, |window| {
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
        match cx.options.force {
            true => *window = Window::default(),
            false => window.note_published(
                &approved.proposal().plan().impact,
                Timestamp::now().as_second(),
            ),
        }
        transaction.set(Key::GuardWindow, window);
    }

    /// Until other nodes have been sent a directory, each run finds its losses anew.
    pub fn note_sent(self, approved: &Approved<'_>, targets: &[TargetReport], cx: &Context<'_>) {
        let is_behind = |it: &TargetReport| it.scope == Scope::Fleet && it.error().is_some();
        if let Some(impact) = &approved.impact_elsewhere
            && !cx.options.force
            && !targets.iter().any(is_behind)
        {
            self.save(cx, |window| {
                window.note_sent(impact, Timestamp::now().as_second())
            });
        }
    }

    /// The cache is settled by now, so this does not fail the run.
    fn save(self, cx: &Context<'_>, change: impl FnOnce(&mut Window)) {
        if let Some((mut window, writer)) = self.0.zip(cx.writer) {
            change(&mut window);
            if let Err(error) = writer.set(Key::GuardWindow, &window) {
                error!("the guard will not know of this run: {error}");
            }
        }
    }
}

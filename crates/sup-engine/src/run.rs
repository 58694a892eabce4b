//! One run, from the upstream until the targets take over. Without a writer it is a dry run.

use std::sync::Arc;

use sup_model::overrides::Effect;
use sup_policy::audit::Cause;
use sup_policy::guard::{Refusal, Window};
use sup_policy::plan::Plan;
use sup_store::{Backlog, Ledger, Locked, Occasion, Transaction, Writer};
use tracing::error;

use crate::build::Next;
use crate::commit::{commit, follows_lost_state};
use crate::context::Context;
use crate::error::RunError;
use crate::follow::{self, Following, News};
use crate::guard_window::GuardWindow;
use crate::live::Live;
use crate::outcome::Run;
use crate::overrides;
use crate::report::TargetReport;
use crate::upstream::Upstream;

/// So that a stream of locks cannot keep a sync from publishing, the next attempt keeps the lock.
const MOST_ATTEMPTS_WITHOUT_LOCK: usize = 3;

/// A generation that is built, and has yet to meet the guard.
pub struct Ready {
    next: Next,
    transaction: Transaction,
    follows_lost_state: bool,
}

pub fn preview(upstream: &dyn Upstream, cx: &Context<'_>) -> Result<Run, RunError> {
    let ready = Ready::build(upstream, cx)?;
    Ok(ready.publish(upstream, cx, |_| Following::default())?.0)
}

impl Ready {
    fn build(upstream: &dyn Upstream, cx: &Context<'_>) -> Result<Self, RunError> {
        let (next, transaction) = Next::build_or_reuse(upstream.next(cx)?, cx)?;
        Ok(Self {
            follows_lost_state: follows_lost_state(&next, cx.store),
            next,
            transaction,
        })
    }

    /// Does all that may be slow, and only then takes the lock. What it gives goes by the list and
    /// the live cache as they are under that.
    pub fn read(
        upstream: &dyn Upstream,
        cx: &Context<'_>,
        writer: &Writer,
    ) -> Result<(Self, Locked), RunError> {
        // An admin may put one back from a backup, with only the lock.
        let ledger_written = || Ledger::path(cx.store).metadata().ok()?.modified().ok();
        let (mut ready, mut lock) = loop {
            let (fingerprint, ledger) = (cx.fingerprint(), ledger_written());
            let (mut ready, lock) = (Self::build(upstream, cx)?, writer.lock()?);
            let may_stand = match ready.next.is_reused() {
                true => fingerprint == cx.fingerprint() && ready.next.is_current(cx.store)?,
                false => ledger == ledger_written(),
            };
            if may_stand {
                break (ready, lock);
            }
        };
        for _ in 0..MOST_ATTEMPTS_WITHOUT_LOCK {
            if ready.next.is_current(cx.store)? {
                return Ok((ready, lock));
            }
            drop(lock);
            ready.next.refresh(cx.store)?;
            lock = writer.lock()?;
        }
        ready.next.refresh(cx.store)?;
        Ok((ready, lock))
    }

    /// If the guard approves, it gives what `take_turns` has made of the news.
    pub fn publish(
        self,
        upstream: &dyn Upstream,
        cx: &Context<'_>,
        take_turns: impl FnOnce(News<'_>) -> Following,
    ) -> Result<(Run, Option<Following>), RunError> {
        let (mut next, mut transaction) = (self.next, self.transaction);
        let proposal = next.propose()?;
        let mut window = GuardWindow::load(upstream, &next.settings.guard, cx);
        let (mut run, backlog) = match next.judge(proposal, window.get(), upstream, cx) {
            Ok(approved) => {
                window.note_approved(&approved, &mut transaction, cx);
                let committed = commit(&approved, &next, transaction, self.follows_lost_state, cx)
                    .map_err(|it| it.withholding(next.losers(approved.proposal().plan(), cx)))?;
                let backlog = Backlog {
                    occasion: Occasion::Read,
                    is_forced: cx.options.force,
                    follows_lost_state: self.follows_lost_state,
                    is_counted: window.is_counting() && approved.impact_elsewhere.is_some(),
                    ..Backlog::default()
                };
                window.note_committed(cx);
                let verdict = committed.verdict;
                let targets = match cx.writer {
                    None => next.settings.targets.apply(committed.live()),
                    Some(_) => Vec::new(),
                };
                (Run::approved(approved, verdict, targets), Some(backlog))
            }
            Err(refused) => {
                let parked = match refused.reason {
                    Refusal::Objections => pass_disabled(&next, window.get(), cx),
                    Refusal::Strict => Vec::new(),
                };
                window.note_refused(refused.reason, cx);
                let targets = match cx.writer {
                    None => preview_forced(&next, refused.proposal.plan(), cx)?,
                    Some(_) => Vec::new(),
                };
                let withheld = next.losers(refused.proposal.plan(), cx);
                (Run::refused(*refused, targets, withheld, parked), None)
            }
        };
        if cx.writer.is_none() {
            run.targets.extend(next.preview_cluster());
        }
        let cluster = next.take_cluster_view();
        let (settings, accepted);
        (settings, (run.findings, accepted)) = (Arc::clone(&next.settings), next.into_findings());
        let Some(backlog) = backlog.filter(|_| cx.writer.is_some()) else {
            follow::free(accepted);
            return Ok((run, None));
        };
        let following = take_turns(News {
            settings: &settings,
            read_accepted: upstream.accepted_reader(),
            backlog,
            plan: &run.plan,
            are_services_due: true,
            accepted,
            cluster,
            unamended: None,
            is_sound: true,
        });
        Ok((run, Some(following)))
    }
}

/// Lists those whom the source has disabled, for the amendment that follows. Gives their names.
fn pass_disabled(next: &Next, window: Option<&Window>, cx: &Context<'_>) -> Vec<String> {
    let list = next.with_disabled(window, cx);
    let save = |writer| overrides::replace(&next.standing, &list, Cause::Sync, cx.store, writer);
    let saved = cx
        .writer
        .map_or(Ok(()), save)
        .inspect_err(|error| error!("{error}"));
    let list = if saved.is_ok() { &list } else { &next.standing };
    let disabled = list.iter().filter(|it| it.effect == Effect::Disabled);
    disabled.map(|it| it.name.clone()).collect()
}

/// The remedy for a refusal is to review it and then force it, so a dry run shows what that would do.
fn preview_forced(
    next: &Next,
    plan: &Plan,
    cx: &Context<'_>,
) -> Result<Vec<TargetReport>, RunError> {
    let wanted = next.open()?;
    let live = Live {
        is_forced: true,
        cluster: Ok(next.cluster_view()),
        ..Live::of_cache(&wanted, plan, &next.overrides, cx.store, None).previewing(next.fetched())
    };
    Ok(next.settings.targets.apply(live))
}

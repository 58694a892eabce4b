//! One run, from the upstream to the targets. Without a writer it is a dry run.

use sup_model::overrides::Effect;
use sup_policy::audit::Cause;
use sup_policy::guard::{Refusal, Window};
use sup_policy::plan::Plan;
use tracing::error;

use crate::build::Next;
use crate::commit::commit;
use crate::context::Context;
use crate::error::RunError;
use crate::guard_window::GuardWindow;
use crate::live::Live;
use crate::outcome::Run;
use crate::overrides;
use crate::report::TargetReport;
use crate::upstream::Upstream;

pub fn run(upstream: &dyn Upstream, cx: &Context<'_>) -> Result<Run, RunError> {
    let candidate = upstream.next(cx)?;
    let (next, mut transaction) = Next::build_or_reuse(candidate, cx)?;
    let proposal = next.propose()?;
    let mut window = GuardWindow::load(upstream, &next.settings.guard, cx);
    let judgement = next.judge(proposal, window.get(), cx);

    cx.shutdown.begin_writing()?;
    let run = match judgement {
        Ok(approved) => {
            window.note_approved(&approved, &mut transaction, cx);
            let committed = commit(&approved, &next, transaction, cx)
                .map_err(|error| error.withholding(next.losers(approved.proposal().plan(), cx)))?;
            let (verdict, targets) = (
                committed.verdict,
                next.settings.targets.apply(committed.live()),
            );
            window.note_applied(&approved, &targets, cx);
            cx.writer
                .inspect(|it| overrides::note_followed(&targets, it));
            Run::approved(approved, verdict, targets)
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
            Run::refused(*refused, targets, withheld, parked)
        }
    };
    Ok(Run {
        findings: next.into_findings(),
        ..run
    })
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
        ..Live::of_cache(&wanted, plan, &next.overrides, cx.store, None).previewing(next.fetched())
    };
    Ok(next.settings.targets.apply(live))
}

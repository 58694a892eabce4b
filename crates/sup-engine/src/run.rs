//! One run, from the upstream to the targets. Without a writer it is a dry run.

use crate::build::Next;
use crate::commit::commit;
use crate::context::Context;
use crate::error::RunError;
use crate::guard_window::GuardWindow;
use crate::outcome::Run;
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
            let committed = commit(&approved, &next, transaction, cx)?;
            let (verdict, targets) = (
                committed.verdict,
                next.settings.targets.apply(committed.live()),
            );
            window.note_applied(&approved, &targets, cx);
            Run::approved(approved, verdict, targets)
        }
        Err(refused) => {
            window.note_refused(refused.reason, cx);
            Run::refused(*refused)
        }
    };
    Ok(Run {
        findings: next.into_findings(),
        ..run
    })
}

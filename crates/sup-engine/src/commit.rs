//! Making an approved generation the live one.

use sup_io::parallel::side_by_side;
use sup_model::checked::Uid;
use sup_model::generation::View;
use sup_policy::audit::{Carrier, Cause, RunLog};
use sup_policy::guard::Approved;
use sup_policy::ledger::State;
use sup_store::{Ledger, Publication, Store, Succession, Transaction, Writer, encode_accepted};
use tracing::error;

use crate::audit::run_log;
use crate::build::Next;
use crate::candidate::Settled;
use crate::context::Context;
use crate::error::RunError;
use crate::live::{Live, Occasion};
use crate::outcome::Verdict;
use crate::overrides;
use crate::report::Scope;

/// A generation that is live, or that would be if this were no dry run.
pub struct Committed<'a> {
    pub verdict: Verdict,
    approved: &'a Approved<'a>,
    next: &'a Next,
    wanted: View<'a>,
    follows_lost_state: bool,
    cx: &'a Context<'a>,
}

pub fn commit<'a>(
    approved: &'a Approved<'a>,
    next: &'a Next,
    transaction: Transaction,
    follows_lost_state: bool,
    cx: &'a Context<'a>,
) -> Result<Committed<'a>, RunError> {
    let is_served = next.baseline().is_some_and(|it| it.is_served);
    let verdict = match cx.writer {
        _ if approved.proposal().is_same() && is_served => Verdict::Unchanged,
        Some(_) => Verdict::Published,
        None => Verdict::DryRun,
    };
    let committed = Committed {
        verdict,
        approved,
        next,
        wanted: next.open()?,
        follows_lost_state,
        cx,
    };
    if let Some(writer) = cx.writer {
        committed.write(transaction, writer)?;
    }
    Ok(committed)
}

/// No run has got through here, yet there is the work of one: a cache, a ledger from an export, or a
/// snapshot. Only before the commit can that be told from this run's own work.
pub fn follows_lost_state(next: &Next, store: &Store) -> bool {
    let targets = &next.settings.targets;
    let has_met_people =
        |ledger: Ledger| (ledger.book.users.iter()).any(|it| it.state != State::Imported);
    targets.iter().any(|it| it.misses_state(store))
        && (store.record().ok().flatten()).is_none_or(|it| it.last_good_run.is_none())
        && (next.baseline().is_some()
            || Ledger::open(store).is_ok_and(has_met_people)
            || targets.have_published().unwrap_or(false))
}

impl Committed<'_> {
    pub fn live(&self) -> Live<'_> {
        let plan = self.approved.proposal().plan();
        Live {
            fetched: self.next.fetched(),
            cluster: Ok(self.next.cluster_view()),
            occasion: Occasion::Read,
            is_forced: self.cx.options.force,
            follows_lost_state: self.follows_lost_state,
            ..Live::of_cache(
                &self.wanted,
                plan,
                &self.next.overrides,
                self.cx.store,
                self.cx.writer,
            )
        }
    }

    fn write(&self, mut transaction: Transaction, writer: &Writer) -> Result<(), RunError> {
        let lifts_hold = self.cx.options.force && matches!(self.cx.store.hold(), Ok(Some(_)));
        let (mut drafts, mut encoded) = (None, None);
        if self.verdict == Verdict::Published {
            let is_own = !self.next.settings.is_admitted_elsewhere;
            let directory = self
                .next
                .fetched()
                .filter(|_| is_own)
                .map(|it| it.directory);
            let written;
            (written, encoded) = side_by_side(
                || writer.draft_approved(self.approved, &self.publication(lifts_hold)),
                || encode_accepted(directory?).ok(),
            );
            drafts = written?;
        }
        let cluster = self.next.cluster.as_ref();
        let is_news = self.verdict == Verdict::Published || cluster.is_some_and(|it| !it.is_same());
        if is_news {
            self.next
                .settings
                .targets
                .announce(self.live(), &mut transaction);
        }
        self.next.follow_up.announce(&mut transaction);
        // After the writes that can fail, and before any id that the cache gives out can be used.
        writer.commit(transaction)?;
        if drafts.is_none() {
            writer.log(&self.log(lifts_hold));
        }
        if drafts.is_some() || lifts_hold {
            writer.forget_accepted()?;
        }
        cluster.map_or(Ok(()), |it| it.void_earlier(lifts_hold, writer))?;
        drafts.map_or(Ok(()), |it| writer.put_in_place(it))?;

        // The cache is in place, so the next run can make up for what fails from here.
        if is_news {
            self.next.settings.targets.witness(self.live());
        }
        (writer.drop_guard_baseline()).unwrap_or_else(|error| error!("{error}"));
        if lifts_hold {
            writer.lift_hold().unwrap_or_else(|error| error!("{error}"));
        }
        (self.next).note_parking(self.approved.proposal().plan(), self.cx.store, writer);
        let mut targets = self.next.settings.targets.iter();
        let has_services = targets.any(|it| it.scope() == Scope::Service);
        let needs_hash = |uid: Uid| {
            let user = self.wanted.cache.user_by_uid(uid.get()).ok().flatten();
            let is_served = user.is_some_and(|it| self.wanted.password(&it).is_some());
            is_served || has_services || self.next.overrides.lock_of(uid.get()).is_some()
        };
        let settled = Settled {
            encoded,
            needs_hash: &needs_hash,
            findings: &self.next.findings,
            fetched: self.next.fetched(),
            writer,
        };
        // An old list with the new directory would miss somebody who was renumbered.
        let (old, new) = (&self.next.standing, &self.next.overrides);
        overrides::replace(old, new, self.cause(), self.cx.store, writer)
            .and_then(|()| self.next.keep_cluster_view(writer))
            .and_then(|()| writer.keep_accepted_access(&self.next.settings.access_text))
            .and_then(|()| self.next.follow_up.confirm(settled, self.cx))
            .unwrap_or_else(|error| error!("{error}"));
        Ok(())
    }

    fn cause(&self) -> Cause {
        match self.cx.options.force {
            true => Cause::ForcedSync,
            false => Cause::Sync,
        }
    }

    fn publication(&self, lifts_hold: bool) -> Publication<'_> {
        let succession = match self.next.baseline() {
            Some(_) if !self.approved.proposal().is_same() => Succession::Advance,
            _ => Succession::Repair,
        };
        Publication {
            succession,
            log: Some(self.log(lifts_hold)),
        }
    }

    fn log(&self, lifts_hold: bool) -> RunLog<'_> {
        let shared = run_log(self.cause(), self.cx.store);
        let (last, plan) = (shared.generation, self.approved.proposal().plan());
        let passed = |objection| format!("passed the guard, although {objection}");
        let mut remarks = Vec::from_iter(self.approved.overruled.iter().map(passed));
        if lifts_hold {
            remarks.push("lifted the hold of the rollback".into());
        }
        if self.cx.options.force && remarks.is_empty() {
            remarks.push("the guard had no objection".into());
        }
        for source in self.cx.sources().iter().filter(|it| it.is_behind()) {
            let remark = format!(
                "without the changes of the source {} ({})",
                source.name,
                source.word()
            );
            remarks.extend((self.verdict == Verdict::Published).then_some(remark));
        }
        if self.next.baseline().is_none() && last > 0 {
            remarks.push("the cache was missing or damaged, so everyone counts as added".into());
        }
        RunLog {
            generation: last.saturating_add((self.verdict == Verdict::Published).into()),
            carrier: match self.next.follow_up.serial() {
                _ if self.next.settings.targets.reach_fleet() => Carrier::Next,
                serial => serial.map_or(Carrier::None, Carrier::Applied),
            },
            remarks,
            plan: Some(plan),
            elsewhere: self.next.changes_elsewhere(plan, self.cx.store),
            ..shared
        }
    }
}

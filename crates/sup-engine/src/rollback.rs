//! Going back to the previous generation, and staying there.

use jiff::Timestamp;
use sup_cache::Counts;
use sup_model::generation::View;
use sup_policy::audit::{Cause, RunLog};
use sup_policy::ledger::Book;
use sup_policy::plan::Plan;
use sup_policy::rollback::{reassigned_id, undo_renames};
use sup_store::{Kept, Ledger, Publication, Store, StoreError, Succession, Transaction, Writer};
use tracing::warn;

use crate::baseline::Baseline;
use crate::context::Engine;
use crate::error::RunError;
use crate::live::Live;
use crate::report::TargetReport;
use crate::run_record::Recorder;
use crate::settings::Settings;

pub struct Rollback {
    pub plan: Plan,
    pub totals: Counts,
    pub targets: Vec<TargetReport>,
}

impl Engine {
    /// Without settings, no target follows.
    pub fn rollback(
        &self,
        settings: Option<&Settings>,
        is_dry_run: bool,
    ) -> Result<Rollback, RunError> {
        let store = &self.store;
        let writer = (!is_dry_run && store.state_dir().exists())
            .then(|| store.wait_for_lock())
            .transpose()?;
        let earlier = store.previous()?.ok_or(RunError::NothingEarlier)?;
        let totals = sup_cache::verify(&earlier.generation().cache)?;
        let wanted = earlier.generation().open()?;
        if wanted.cache.has_passwords() && earlier.generation().passwords.is_none() {
            warn!("the previous generation's password hashes were lost, so it has none");
        }
        // A damaged ledger must not block the way back.
        let ledger = Ledger::open(store).ok().filter(|it| !it.is_new());
        let plan = plan(
            &wanted,
            ledger.as_ref().map_or(&Book::default(), |it| &it.book),
            store,
        )?;
        let live = Live::of_cache(&wanted, &plan, store, writer.as_ref());

        let recorder = writer.as_ref().map(|_| Recorder::start(self, settings));
        if let Some(writer) = &writer {
            restore(&earlier, ledger, live, settings, writer)?;
        }
        let mut targets = settings.map(|it| it.targets.apply(live));
        if let Some((mut recorder, writer)) = recorder.zip(writer.as_ref()) {
            recorder.note_totals(totals);
            targets
                .iter_mut()
                .for_each(|it| recorder.note_targets(it, &plan));
            recorder.save(writer);
        }
        Ok(Rollback {
            plan,
            totals,
            targets: targets.unwrap_or_default(),
        })
    }
}

fn plan(wanted: &View<'_>, book: &Book, store: &Store) -> Result<Plan, RunError> {
    let baseline = match Baseline::verify(store) {
        Err(StoreError::Flawed { .. }) => None,
        baseline => baseline?,
    };
    if let Some(id) = reassigned_id(wanted, book)? {
        return Err(id.into());
    }
    let live = baseline.as_ref().map(Baseline::open).transpose()?;
    Ok(Plan::between(live.as_ref(), wanted, &book.lineage())?)
}

fn restore(
    earlier: &Kept,
    ledger: Option<Ledger>,
    live: Live<'_>,
    settings: Option<&Settings>,
    writer: &Writer,
) -> Result<(), StoreError> {
    let publication = Publication {
        succession: Succession::Rollback,
        log: Some(RunLog {
            time: Timestamp::now(),
            generation: live.store.record_to_update().generation.saturating_add(1),
            by: Cause::Rollback,
            remarks: vec!["went back to the previous generation, and placed the hold".into()],
            plan: live.plan,
        }),
    };
    let drafts = writer.draft_kept(earlier, &publication)?;
    let mut transaction = Transaction::default();
    settings
        .iter()
        .for_each(|it| it.targets.announce(live, &mut transaction));
    writer.commit(transaction)?;
    // Apart, since a ledger that cannot be written must not block the way back either.
    if let Some(mut ledger) = ledger {
        undo_renames(live.wanted, &mut ledger.book);
        writer
            .save_ledger(ledger)
            .unwrap_or_else(|error| warn!("{error}"));
    }
    let was_held = live.store.hold()?.is_some();
    let published = writer
        .place_hold()
        .and_then(|()| writer.put_in_place(drafts));
    if published.is_err() && !was_held {
        // It would stop the syncs to keep the very generation that is not wanted.
        let _ = writer.lift_hold();
    }
    published
}

/// All that a sync does during the hold: it mends a damaged cache from the restored generation,
/// and keeps the targets in line with the cache.
pub(crate) fn maintain(
    settings: &Settings,
    store: &Store,
    writer: &Writer,
) -> Result<Vec<TargetReport>, RunError> {
    if let Err(damage) = store.check()
        && let Some(restored) = store.restored()?
    {
        let publication = Publication {
            succession: Succession::Repair,
            log: None,
        };
        writer.put_in_place(writer.draft_kept(&restored, &publication)?)?;
        warn!("the generation of the rollback was put back, after this: {damage}");
    }
    let served = store.served()?;
    served.verify()?;
    let passwords = store.live_passwords().map(|(bytes, _)| bytes);
    let (wanted, plan) = (
        View::open(served.bytes(), passwords.as_deref())?,
        Plan::default(),
    );
    Ok(settings
        .targets
        .apply(Live::of_cache(&wanted, &plan, store, Some(writer))))
}

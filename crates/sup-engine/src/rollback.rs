//! Going back to the previous generation, and staying there.

use std::collections::BTreeSet;

use std::path::PathBuf;

use sup_cache::Counts;
use sup_model::generation::View;
use sup_model::overrides::{Effect, Override, Overrides};
use sup_policy::audit::{Cause, RunLog};
use sup_policy::ledger::Book;
use sup_policy::overrides::{Amended, following};
use sup_policy::plan::Plan;
use sup_policy::rollback::{reassigned_id, undo_renames};
use sup_store::{
    Backlog, Drafts, Kept, Ledger, Publication, Store, StoreError, Succession, Transaction, Writer,
};
use tracing::warn;

use crate::audit::publication_log;
use crate::baseline::Baseline;
use crate::basis::{Basis, Setup};
use crate::context::Engine;
use crate::error::RunError;
use crate::follow::{Following, News};
use crate::host::now;
use crate::live::{Live, Occasion};
use crate::overrides::{self, Enforcer};
use crate::report::TargetReport;
use crate::run_record::Recorder;

pub struct Rollback {
    pub plan: Plan,
    pub totals: Counts,
    pub targets: Vec<TargetReport>,
}

impl Engine {
    /// Without a setup, no target follows.
    pub fn rollback(
        &self,
        setup: Option<Setup<'_>>,
        is_dry_run: bool,
    ) -> Result<Rollback, RunError> {
        let (store, settings) = (&self.store, setup.map(|it| &**it.settings));
        // It changes the ledger, which a sync that is reading has opened.
        let turn = (!is_dry_run && store.state_dir().exists())
            .then(|| store.wait_for_turn_to_read())
            .transpose()?;
        let writer = turn.as_ref().map(|_| store.writer()).transpose()?;
        let lock = writer.as_ref().map(Writer::lock).transpose()?;
        let earlier = store.previous()?.ok_or(RunError::NothingEarlier)?;
        let kept = earlier.generation().open()?;
        if kept.cache.has_passwords() && earlier.generation().passwords.is_none() {
            warn!("the previous generation's password hashes were lost, so it has none");
        }
        // A damaged ledger must not block the way back.
        let ledger = Ledger::open(store).ok().filter(|it| !it.is_new());
        let list = overrides_to_keep(&kept, setup, store, writer.as_ref())?;
        let basis = Basis::new(setup, store.previous_folder().unwrap_or_default());
        let amended = basis.amend(&kept, &list)?;
        let generation = (amended.as_ref()).map_or(earlier.generation(), Amended::generation);
        let (totals, wanted) = (sup_cache::verify(&generation.cache)?, generation.open()?);
        let plan = plan(
            &wanted,
            ledger.as_ref().map_or(&Book::default(), |it| &it.book),
            store,
        )?;
        let cluster = basis.cluster_view(&list);
        let live = Live {
            occasion: Occasion::Rollback,
            unamended: kept.bytes,
            ..Live::of_cache(&wanted, &plan, &list, store, writer.as_ref()).with_cluster(&cluster)
        };

        let Some((writer, lock)) = writer.as_ref().zip(lock) else {
            let targets = settings
                .map(|it| it.targets.apply(live))
                .unwrap_or_default();
            return Ok(Rollback {
                plan,
                totals,
                targets,
            });
        };
        let mut recorder = Recorder::open(self, settings);
        restore(&earlier, amended.as_ref(), ledger, live, setup, writer)?;
        settings.inspect(|it| it.targets.witness(live));
        recorder.note_totals(totals);
        let following = setup.map(|Setup { upstream, settings }| {
            let news = News {
                settings,
                read_accepted: upstream.accepted_reader(),
                backlog: Backlog {
                    occasion: Occasion::Rollback,
                    ..Backlog::default()
                },
                plan: &plan,
                are_services_due: true,
                accepted: None,
                cluster: None,
                unamended: None,
                is_sound: true,
            };
            Following::take_turns(news, self, &mut recorder, (writer, &lock))
        });
        recorder.save(writer);
        drop((lock, turn));
        let targets = following.unwrap_or_default().finish(&plan);
        Ok(Rollback {
            plan,
            totals,
            targets,
        })
    }
}

/// With every uid that their people have had, since the earlier generation may know another.
/// Whoever it has parked ahead of the guard stays so, since its directory has them active.
fn overrides_to_keep(
    kept: &View<'_>,
    setup: Option<Setup<'_>>,
    store: &Store,
    writer: Option<&Writer>,
) -> Result<Overrides, StoreError> {
    let stored = writer.map_or_else(|| store.overrides(), Writer::overrides)?;
    let basis = Basis::new(setup, store.accepted_folder());
    let known = setup
        .filter(|_| !stored.is_empty())
        .and_then(|it| basis.accepted().zip(Some(it)));
    let mut list = known.map_or_else(
        || stored.clone(),
        |(accepted, it)| following(&stored, &accepted.directory, it.settings.identity()),
    );
    list.retain(|it| it.holds_at(now()));
    let known = BTreeSet::from_iter(list.passed_the_guard());
    let disabled = Override::in_cache(&kept.cache, "", now()).into_iter();
    let disabled = disabled.filter(|it| it.effect == Effect::Disabled && !known.contains(&it.uid));
    let own = disabled.map(|it| Override {
        is_inherited: false,
        ..it
    });
    let list = list.iter().cloned().chain(own).collect();
    if let Some(writer) = writer {
        overrides::replace(&stored, &list, Cause::Rollback, store, writer)?;
    }
    Ok(list)
}

fn draft(
    kept: &Kept,
    amended: Option<&Amended>,
    publication: &Publication<'_>,
    writer: &Writer,
) -> Result<Drafts, StoreError> {
    match amended {
        Some(amended) => writer.draft_amended(amended, publication),
        None => writer.draft_kept(kept, publication),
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

/// What a publisher's nodes get back, or lose again.
fn undone_elsewhere(setup: Setup<'_>, live: Live<'_>) -> Option<Plan> {
    setup.settings.targets.reach_fleet().then_some(())?;
    let read = |folder: PathBuf| Some(setup.upstream.accepted(&folder, setup.settings)?.directory);
    let (old, new) = (
        read(live.store.accepted_folder())?,
        read(live.store.previous_folder()?)?,
    );
    Some(live.plan.elsewhere(&old, &new, now()))
}

fn restore(
    earlier: &Kept,
    amended: Option<&Amended>,
    ledger: Option<Ledger>,
    live: Live<'_>,
    setup: Option<Setup<'_>>,
    writer: &Writer,
) -> Result<(), StoreError> {
    let settings = setup.map(|it| it.settings);
    let publication = Publication {
        succession: Succession::Rollback,
        log: Some(RunLog {
            remarks: vec!["went back to the previous generation, and placed the hold".into()],
            plan: Some(live.plan),
            elsewhere: setup.and_then(|it| undone_elsewhere(it, live)),
            ..publication_log(Cause::Rollback, live.store)
        }),
    };
    let drafts = draft(earlier, amended, &publication, writer)?;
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

/// During the hold, a damaged cache is mended from the restored generation.
pub(crate) fn mend_cache(
    enforcer: &Enforcer<'_>,
    store: &Store,
    writer: &Writer,
) -> Result<(), RunError> {
    let Err(damage) = store.check() else {
        return Ok(());
    };
    let Some(restored) = store.restored()? else {
        return Ok(store.served()?.verify().map(drop)?);
    };
    let amended = (enforcer.basis).amend(&restored.generation().open()?, &enforcer.list)?;
    let publication = Publication {
        succession: Succession::Repair,
        log: None,
    };
    writer.put_in_place(draft(&restored, amended.as_ref(), &publication, writer)?)?;
    warn!("the generation of the rollback was put back, after this: {damage}");
    Ok(())
}

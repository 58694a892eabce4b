//! Going back to the previous generation, and staying there.

use sup_cache::{Counts, Record};

use crate::config::Config;
use crate::console::Console;
use crate::error::Error;
use crate::findings::IdField;
use crate::generation::View;
use crate::history::{Cause, News};
use crate::ledger::{Book, Ledger};
use crate::plan::{Lineage, Plan};
use crate::recorder::Recorder;
use crate::stop;
use crate::store::{Handover, Store, StoreError, Succession, Writer};
use crate::target::{Job, TargetReport};
use crate::text::lossy;

pub struct Rollback {
    pub plan: Plan,
    pub totals: Counts,
    pub targets: Vec<TargetReport>,
}

/// Without a configuration, no target follows.
pub fn run(
    config: Option<&Config>,
    store: &Store,
    is_dry_run: bool,
    console: Console,
) -> Result<Rollback, Error> {
    let writer = (!is_dry_run && store.state_dir().exists())
        .then(|| store.wait_for_lock(console))
        .transpose()?;
    let earlier = store.previous()?.ok_or(Error::NothingEarlier)?;
    let totals = sup_cache::verify(&earlier.cache).map_err(Error::BuiltBadCache)?;
    let wanted = earlier.open()?;
    if wanted.cache.has_passwords() && earlier.passwords.is_none() {
        console.warn("the previous generation's password hashes were lost, so it has none");
    }
    let live = match store.live() {
        Err(StoreError::Flawed { .. }) => None,
        live => live?.filter(|live| live.verify().is_ok()),
    };
    let live_passwords = store.live_passwords().map(|(bytes, _)| bytes);
    let old = (live.as_ref()).map(|live| View::open(live.bytes(), live_passwords.as_deref()));
    // A damaged ledger must not block the way back.
    let ledger = Ledger::open(store).ok().filter(|it| !it.is_new());
    let blank = Book::default();
    let book = ledger.as_ref().map_or(&blank, |it| &it.book);
    check_handovers(&wanted, book)?;
    let plan = Plan::between(old.transpose()?.as_ref(), &wanted, &Lineage::of(book))?;
    let job = Job::of_cache(&wanted, &plan, store, writer.as_ref());
    let apply = || config.map(|config| config.targets.apply(&config.node, job));

    let targets = if let Some(writer) = &writer {
        let mut recorder = Recorder::start(store, writer, config);
        let generation = store.record_to_update().generation.saturating_add(1);
        let remark = "went back to the previous generation, and placed the hold";
        let handover = Handover {
            succession: Succession::Rollback,
            news: Some(News {
                generation,
                by: Cause::Rollback,
                remarks: vec![remark.into()],
                plan: &plan,
            }),
        };
        let drafts = writer.write_drafts(&earlier, &handover)?;
        config.map_or(Ok(()), |config| config.targets.announce(&config.node, job))?;
        if let Some(mut ledger) = ledger {
            undo_renames(&wanted, &mut ledger.book);
            ledger
                .commit(writer)
                .unwrap_or_else(|error| console.warn(error));
        }
        let was_held = store.hold()?.is_some();
        let published = writer
            .place_hold()
            .and_then(|()| writer.put_in_place(drafts));
        if published.is_err() && !was_held {
            // It would stop the syncs to keep the very generation that is not wanted.
            let _ = writer.lift_hold();
        }
        published?;
        let targets = apply();
        recorder.note_totals(totals);
        if let Some(targets) = &targets {
            recorder.note_targets(targets);
        }
        recorder.save(console);
        targets
    } else {
        apply()
    };
    Ok(Rollback {
        plan,
        totals,
        targets: targets.unwrap_or_default(),
    })
}

/// An id that has been released and given out again cannot go back to its old holder.
fn check_handovers(wanted: &View<'_>, book: &Book) -> Result<(), Error> {
    let cache = &wanted.cache;
    for (field, id, name) in book.handed_on() {
        let holder = match field {
            IdField::Uid => cache.user_by_uid(id)?.map(|user| user.name()),
            IdField::Gid => cache.group_by_gid(id)?.map(|group| group.name()),
        };
        if holder.is_some_and(|holder| lossy(holder) == name) {
            return Err(Error::HandedOn(field, id, name.into()));
        }
    }
    Ok(())
}

fn undo_renames(wanted: &View<'_>, book: &mut Book) {
    let cache = &wanted.cache;
    book.users.undo_renames(|holder| {
        let user = cache.user_by_uid(holder.id).ok()??;
        Some(lossy(user.name()).into())
    });
    book.groups.undo_renames(|holder| {
        let is_there = cache
            .groups()
            .by_name(holder.name.as_bytes())
            .ok()?
            .is_some();
        let group = cache.group_by_gid(holder.id).ok()?.filter(|_| !is_there)?;
        Some(lossy(group.name()).into())
    });
}

/// All that a sync does during the hold: it mends a damaged cache from the restored generation,
/// and keeps the targets in line with the cache.
pub fn maintain(
    config: &Config,
    store: &Store,
    writer: &Writer,
    console: Console,
) -> Result<Vec<TargetReport>, Error> {
    stop::defer();
    if let Err(damage) = store.check()
        && let Some(restored) = store.restored()?
    {
        let handover = Handover {
            succession: Succession::Repair,
            news: None,
        };
        writer.put_in_place(writer.write_drafts(&restored, &handover)?)?;
        console.warn(format_args!(
            "the generation of the rollback was put back, after this: {damage}"
        ));
    }
    let live = store.served()?;
    live.verify()?;
    let passwords = store.live_passwords().map(|(bytes, _)| bytes);
    let wanted = View::open(live.bytes(), passwords.as_deref())?;
    let plan = Plan::default();
    let job = Job::of_cache(&wanted, &plan, store, Some(writer));
    Ok(config.targets.apply(&config.node, job))
}

//! From the fetch to the targets, for a run that no rollback holds.

use std::thread;

use sup_cache::Counts;

use super::follower;
use super::inputs::Inputs;
use super::reading::Reading;
use super::recent::Recent;
use super::{Options, Run, Verdict};
use crate::build::{Built, build};
use crate::checked::Day;
use crate::config::Config;
use crate::console::Console;
use crate::directory::Directory;
use crate::error::Error;
use crate::findings::Finding;
use crate::generation::{Generation, View};
use crate::guard::Objection;
use crate::history::{Cause, News};
use crate::parallel::side_by_side;
use crate::plan::{Plan, Stakes};
use crate::source::snapshot::Floor;
use crate::source::{Coverage, Source};
use crate::stop;
use crate::store::{Handover, LiveCache, Store, StoreError, Succession, Writer};
use crate::target::{Job, TargetReport};

/// Without a `writer`, a dry run.
pub fn attempt(
    own: &Config,
    store: &Store,
    writer: Option<&Writer>,
    options: Options,
    console: Console,
) -> Result<Run, Error> {
    let (inputs, mut polled, mut reading) = (Inputs::now(own), None, None);
    let shortcut = match (&own.source, writer) {
        (Source::Snapshot(subscription), _) => {
            let delivery = polled.insert(subscription.poll(store, console)?);
            writer.and_then(|it| follower::shortcut(own, delivery, &inputs, options, store, it))
        }
        (_, Some(writer)) => {
            reading = Reading::load(store);
            let shortcut =
                |it: &Reading| it.shortcut(own, &inputs, options, store, writer, console);
            reading.as_ref().map(shortcut).transpose()?.flatten()
        }
        _ => None,
    };
    if let Some(run) = shortcut {
        return Ok(run);
    }
    writer.map(Reading::forget).transpose()?;

    let (built, live) = side_by_side(
        || build(own, polled, store, writer, console),
        || sound_cache(store),
    );
    let mut built = built?;
    let (ledger, version) = (built.ledger.take(), built.version.take());
    if let Some((version, writer)) = version.as_ref().zip(writer) {
        Reading::check_marker(reading.as_ref(), version, &inputs, writer, console);
    }
    let version = version.filter(|it| it.coverage == Coverage::Whole);
    let Built {
        next,
        directory,
        findings,
        received,
        ..
    } = &built;
    let config = received.as_ref().map_or(own, |it| &it.config);
    let live = match live {
        Err(StoreError::Flawed { path, flaw }) => {
            let path = path.display();
            console.warn(format_args!(
                "{path} is unusable, so the guard has nothing to compare with: {flaw}"
            ));
            None
        }
        live => live?,
    };

    let wanted = next.open()?;
    let (live_passwords, are_private) = store.live_passwords().unzip();
    let old = (live.as_ref()).map(|(live, _)| View::open(live.bytes(), live_passwords.as_deref()));
    let old = old.transpose()?;
    let is_same =
        old.as_ref().is_some_and(|old| old.bytes == next.cache) && live_passwords == next.passwords;
    let (plan, totals) = match live.as_ref().filter(|_| is_same) {
        Some((_, totals)) => (Plan::default(), *totals),
        None => compare(old.as_ref(), live.as_ref().map(|it| &it.0), next, directory)?,
    };
    // A cache that was let through with no users stays so without a fresh objection.
    let weigh = |stakes: &Stakes| {
        config
            .guard
            .objections(stakes, built.current_users.max(is_same.into()))
    };
    let mut objections = weigh(&plan.stakes);
    let other_stakes = match &old {
        Some(old) if received.is_some() && !objections.is_empty() => {
            follower::own_stakes(own, old, &plan.stakes, store)
        }
        _ if objections.is_empty() => (config.targets.last_published(store))
            .filter(|last| last != directory)
            .map(|last| Stakes::between_directories(&last, directory, Day::today())),
        _ => None,
    };
    other_stakes
        .iter()
        .for_each(|stakes| objections = weigh(stakes));
    let recent = Recent::load(config, store, console);
    if let Some(recent) = recent.as_ref().filter(|_| objections.is_empty()) {
        objections = recent.objections(&config.guard, &plan.stakes, other_stakes.as_ref());
    }
    let has_baseline = live.is_some();
    let is_served =
        live.is_some_and(|(live, _)| live.check_access().is_ok()) && are_private != Some(false);

    let commit_memory = || match (writer, ledger, received) {
        (_, Some(ledger), _) => Ok::<_, Error>(ledger.commit()?),
        (Some(writer), _, Some(it)) => Ok(Floor::raise(&it.delivery.header, writer)?),
        _ => Ok(()),
    };
    let lifts_hold = options.force && matches!(store.hold(), Ok(Some(_)));
    let news = |is_published: bool| {
        let last = store.record_to_update().generation;
        let remarks = remarks(&objections, lifts_hold, !has_baseline && last > 0);
        let cause = if options.force {
            Cause::ForcedSync
        } else {
            Cause::Sync
        };
        News {
            generation: last.saturating_add(is_published.into()),
            by: cause,
            remarks,
            plan: &plan,
        }
    };

    let job = Job {
        fetched: Some(built.fetched()),
        is_forced: options.force,
        ..Job::of_cache(&wanted, &plan, store, writer)
    };

    // From here on the run writes.
    stop::defer();
    let verdict = if options.strict && findings.iter().any(Finding::is_refusal) {
        Verdict::StoppedByStrict
    } else if !objections.is_empty() && !options.force {
        Verdict::StoppedByGuard
    } else if is_same && is_served {
        commit_memory()?;
        Verdict::Unchanged
    } else if let Some(writer) = writer {
        let handover = Handover {
            succession: if has_baseline && !is_same {
                Succession::Advance
            } else {
                Succession::Repair
            },
            news: Some(news(true)),
        };
        let drafts = writer.write_drafts(next, &handover)?;
        config.targets.announce(&config.node, job)?;
        // After the writes that can fail, and before any id that it gives out can be used.
        commit_memory()?;
        writer.put_in_place(drafts)?;
        Verdict::Published
    } else {
        Verdict::DryRun
    };
    if let Some(writer) = writer.filter(|_| lifts_hold && !verdict.is_stopped()) {
        if verdict == Verdict::Unchanged {
            writer.log(&news(false));
        }
        writer
            .lift_hold()
            .unwrap_or_else(|error| console.error(error));
    }
    if let Some(writer) = writer.filter(|_| !verdict.is_stopped()) {
        let remembered = match (received, version) {
            (Some(received), _) => follower::accept(received, &inputs, findings, store, writer),
            // A server may mend its groups just after a rename, without moving its marker.
            (None, Some(version))
                if plan.stakes.memberships.lost == 0 && plan.demotions.is_empty() =>
            {
                let directory = Some(directory).filter(|_| !config.targets.is_empty());
                Reading::new(version, findings, &inputs, store).keep(directory, store, writer)
            }
            (None, _) => Ok(()),
        };
        // The cache is in place, so the next run can make up for this.
        remembered.unwrap_or_else(|error| console.error(error));
    }
    let targets = if verdict.is_stopped() {
        Vec::new()
    } else {
        config.targets.apply(&config.node, job)
    };
    if let Some((recent, writer)) = recent.zip(writer) {
        // Until its snapshot is out, each run finds the directory's losses anew.
        let is_behind = |it: &TargetReport| it.name == "snapshot" && it.error().is_some();
        let sent = other_stakes.filter(|_| !targets.iter().any(is_behind));
        let recent = match verdict {
            Verdict::StoppedByStrict => recent,
            Verdict::StoppedByGuard => recent.refused(),
            _ if options.force => Recent::default(),
            _ => recent.passed(&plan.stakes, sent.as_ref()),
        };
        recent.keep(writer, console);
    }
    let findings = std::mem::take(&mut built.findings);
    let built = (built.directory, built.next);
    // Freeing it piece by piece takes a twentieth of the run, and an exit need not wait for that.
    let _ = thread::Builder::new().spawn(move || drop(built));
    Ok(Run {
        verdict,
        plan,
        findings,
        totals,
        objections,
        targets,
    })
}

/// What the log says of a run as a whole.
fn remarks(objections: &[Objection], lifts_hold: bool, is_rebuilt: bool) -> Vec<String> {
    let passed = |objection| format!("passed the guard, although {objection}");
    let mut remarks = Vec::from_iter(objections.iter().map(passed));
    remarks.extend(lifts_hold.then(|| "lifted the hold of the rollback".into()));
    let rebuilt = "the cache was missing or damaged, so everyone counts as added";
    remarks.extend(is_rebuilt.then(|| rebuilt.into()));
    remarks
}

fn sound_cache(store: &Store) -> Result<Option<(LiveCache, Counts)>, StoreError> {
    let live = store.live()?;
    let verified = |live: LiveCache| {
        let totals = live.verify()?;
        live.rest();
        Ok((live, totals))
    };
    live.map(verified).transpose()
}

/// Checks the new cache in full while it is compared with the old.
fn compare(
    old: Option<&View<'_>>,
    live: Option<&LiveCache>,
    next: &Generation,
    directory: &Directory,
) -> Result<(Plan, Counts), Error> {
    let rest = || live.into_iter().for_each(LiveCache::rest);
    let plan = || Plan::in_halves(old, &next.open()?, &directory.lineage, rest);
    let (plan, totals) = side_by_side(plan, || sup_cache::verify(&next.cache));
    let totals = totals.map_err(Error::BuiltBadCache)?;
    Ok((plan?, totals))
}

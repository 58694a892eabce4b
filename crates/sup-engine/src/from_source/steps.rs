//! What a run does besides reading and admitting, whether it has one source or several.

use sup_io::failure::Failure;
use sup_model::overrides::Overrides;
use sup_policy::admit::Precedent;
use sup_store::{Ledger, StoreError, ToKeep};
use tracing::warn;

use crate::candidate::Settled;
use crate::context::Context;
use crate::settings::Settings;
use crate::source::Source;

pub fn keep_accepted(
    settled: &mut Settled<'_>,
    precedent: Option<&Precedent>,
    cx: &Context<'_>,
) -> Result<(), StoreError> {
    let Some(it) = settled.fetched else {
        return Ok(());
    };
    settled.writer.keep_accepted(ToKeep {
        directory: it.directory,
        encoded: settled.encoded.take(),
        findings: it.findings,
        projects: it.projects,
        precedent: precedent.map(|it| (cx.fingerprint().0, it.clone())),
        keeps_hash: settled.needs_hash,
    })
}

pub fn caution(source: &dyn Source, settings: &Settings) {
    let mut audiences = [settings.host_audience(), settings.cluster_audience()].into_iter();
    if let Some(caution) = audiences.find_map(|it| source.caution(it.access)) {
        warn!("{caution}");
    }
}

/// A publisher that has lost its state must not lift them. They become its own once the guard approves.
pub fn predecessors_locks(cx: &Context<'_>) -> Result<Option<Overrides>, StoreError> {
    let targets = cx.config.settings().targets.iter();
    let found = targets.flat_map(|it| it.locks_to_take_over(cx.store, cx.options.force));
    let mut locks = Overrides::from_iter(found);
    if locks.is_empty() {
        return Ok(None);
    }
    let own = cx.store.overrides()?;
    locks.retain(|it| own.lock_of(it.uid).is_none_or(|own| own.is_inherited));
    for lock in locks.iter() {
        warn!(
            "this publisher takes over the {lock} from the snapshot of another. `unlock` lifts it"
        );
    }
    Ok(Some(locks))
}

pub fn check_continuity(ledger: &mut Ledger, settings: &Settings) -> Result<(), Failure> {
    if ledger.is_new() && settings.accounts.gives_ids_or_names() {
        ledger.book.notes.awaits_import |= settings.targets.have_published()?;
    }
    if ledger.book.notes.awaits_import {
        warn!(
            "the ledger was missing beside a cache or a snapshot, so leavers' ids are no longer \
             reserved, and the pool gives out none. Run `sup-builder ids import` on an `ids export` \
             or, without one, `sup-builder show passwd | sup-builder ids import -`",
        );
    }
    Ok(())
}

//! `[node] subids`: /etc/subuid and /etc/subgid follow the cache.

mod audit;
mod file;
mod follow;
mod lock;
mod wanted;

use sup_engine::{Checks, Live, Subject, TargetError, TargetReport};
use sup_model::generation::View;
use sup_store::Store;

use crate::settings::NodeSettings;
use crate::setup;
pub(crate) use file::is_kept_by;
use follow::follow;

pub(crate) fn is_on(settings: &NodeSettings, store: &Store) -> bool {
    settings.switches.subids && (setup::is_done(store) || is_kept_by(store))
}

pub(crate) fn apply(
    settings: &NodeSettings,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<(), TargetError> {
    let is_on = is_on(settings, live.store);
    if is_on || is_kept_by(live.store) {
        let view = is_on.then_some(live.wanted);
        follow(view, live.store, live.writer().is_none(), report)?;
    }
    Ok(())
}

/// The part of `setup` and `teardown`. Without a cache, it is left to the first sync.
pub fn set_up(
    is_wanted: bool,
    store: &Store,
    is_dry_run: bool,
    report: &mut TargetReport,
) -> Result<(), TargetError> {
    if !is_wanted {
        return follow(None, store, is_dry_run, report);
    }
    let Ok(live) = store.served() else {
        return Ok(());
    };
    follow(
        Some(&View::open(live.bytes(), None)?),
        store,
        is_dry_run,
        report,
    )
}

pub(crate) fn check(settings: &NodeSettings, live: Live<'_>, checks: &mut Checks) {
    if is_on(settings, live.store) {
        checks.check(
            "subids",
            "/etc/subuid and /etc/subgid have the cache's ranges",
            |checks| {
                let mut report = TargetReport::new(crate::settings::NAME, sup_engine::Scope::Host);
                report.attempt(|report| apply(settings, live, report));
                checks.dry_run(&report);
                audit::check(live.wanted, checks)
            },
        );
    }
}

pub(crate) fn explain(
    settings: &NodeSettings,
    subject: Subject<'_>,
    live: Live<'_>,
) -> Vec<String> {
    let Subject::User(name) = subject else {
        return Vec::new();
    };
    let lines = audit::explain(name, live.wanted, is_on(settings, live.store));
    lines.unwrap_or_else(|error| vec![format!("subordinate ids are not checked: {error}")])
}

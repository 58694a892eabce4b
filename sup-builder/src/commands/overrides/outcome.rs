//! Carrying out a lock or a grant, and telling the admin what came of it.

use std::io::Write;
use std::sync::Arc;

use signal_hook::consts::SIGHUP;
use sup_engine::{Overridden, Request, Scope, Verdict, target_failure};
use sup_io::text::Printable;
use sup_model::overrides::Effect;
use sup_store::Store;
use tracing::{error, warn};

use crate::config::Config;
use crate::context::{Context, print};
use crate::error::Error;
use crate::report;

pub fn carry_out(name: &str, request: Request, context: &Context) -> Result<(), Error> {
    let (only_takes_away, is_lifting) = match &request {
        Request::Place { effect, .. } => (effect.is_lock(), false),
        Request::Unlock => (false, true),
        Request::RemoveGrant => (true, true),
    };
    let config = match context.load_config() {
        Err(error) if !only_takes_away => return Err(error),
        loaded => loaded,
    };
    // An admin may be ending their own session, and the nodes and Slurm come after this host.
    let _ = signal_hook::flag::register(SIGHUP, Arc::default());
    let setup = config.as_ref().ok().map(Config::setup);
    let done = (context.engine).change_overrides(name.trim(), request, setup)?;

    report::warn_of_targets(&done.targets);
    if let Ok(config) = &config {
        let warnings = cautions(&done, is_lifting, config, &context.store).into_iter();
        warnings.for_each(|it| warn!("{it}"));
    }
    if !context.is_quiet && done.is_in_effect {
        let printed = print(|out| {
            report::write_plan(&done.plan, out)?;
            report::write_targets(&done.targets, false, out)?;
            writeln!(out, "{}", summary(&done, is_lifting, only_takes_away))?;
            (processes_left(&done, is_lifting)).map_or(Ok(()), |it| writeln!(out, "{it}"))
        });
        printed.unwrap_or_else(|error| error!("{error}"));
    }
    match (done.is_in_effect, config) {
        (false, _) => Err(Error::OverrideWaits),
        (true, Err(error)) => Err(Error::NoTargetFollows(error.into())),
        (true, Ok(_)) => target_failure(&done.targets).map_or(Ok(()), |it| Err(it.into())),
    }
}

fn summary(done: &Overridden, is_lifting: bool, only_takes_away: bool) -> String {
    let name = Printable(&done.name);
    match (&done.changed, is_lifting) {
        (Some(placed), false) => format!("Placed the {placed}."),
        (Some(lifted), true) => format!("Lifted the {lifted}."),
        (None, _) if only_takes_away => format!("There was no grant for {name}."),
        (None, _) if done.list.parks(done.uid) => format!(
            "There was no lock on {name}. The source has disabled them, and they stay parked until a sync passes the guard."
        ),
        (None, _) => format!("There was no lock on {name}."),
    }
}

fn processes_left(done: &Overridden, is_lifting: bool) -> Option<String> {
    let plain = Effect::Lock { ends_work: false };
    let lock = (done.list.lock_of(done.uid)).filter(|it| !is_lifting && it.effect == plain)?;
    let processes = match sup_node::processes_of(lock).ok()? {
        0 => return None,
        1 => "1 process".into(),
        count => format!("{count} processes"),
    };
    let name = Printable(&done.name);
    Some(format!(
        "{name} still has {processes} on this host. To end them, run `sup-builder lock {name} --end`."
    ))
}

/// Where the result is not what the admin may think.
fn cautions(done: &Overridden, is_lifting: bool, config: &Config, store: &Store) -> Vec<String> {
    let Some(changed) = done.changed.as_ref().filter(|_| done.is_in_effect) else {
        return Vec::new();
    };
    let (name, mut cautions) = (Printable(&done.name), Vec::new());
    let is_publisher = (config.settings.targets.iter()).any(|it| it.scope() == Scope::Fleet);
    let gives = changed.effect.is_grant() != is_lifting;
    let is_here = match &changed.effect {
        Effect::Grant {
            nodes: Some(nodes), ..
        } => nodes.has(&sup_io::host::node_name()),
        _ => true,
    };
    let mut others = done.list.iter().filter(|it| it.is_about(done.uid));
    if let Some(bar) = others.find(|it| gives && !it.effect.is_grant()) {
        let whose = if bar.is_inherited { "publisher's " } else { "" };
        cautions.push(format!(
            "{name} stays out for as long as the {whose}{bar} stands"
        ));
    } else if changed.effect.is_grant() && gives && is_here && !is_active(done.uid, store) {
        cautions.push(format!(
            "{name} still has no login here, since a grant does not override a denial or an account \
             that is disabled, expired or gone. See `sup-builder explain`"
        ));
    }
    if gives && !is_here && !is_publisher {
        cautions.push(format!(
            "this host, {}, is not among those nodes and publishes to none, so the grant does nothing. \
             Run it on the publisher, or on those nodes",
            Printable(&sup_io::host::node_name())
        ));
    }
    let gives_sudo = gives && matches!(changed.effect, Effect::Grant { sudo: true, .. });
    if gives_sudo && is_here && !config.node.switches.sudo {
        cautions.push("[node] sudo is off on this host, so the grant gives no sudo here".into());
    }
    if !gives && config.follows_snapshots() && changed.effect.is_lock() {
        cautions.push(format!(
            "this is a node, so the lock holds only here. To lock {name} everywhere, run it on the publisher"
        ));
    }
    let stale = gives.then(|| why_stale(store)).flatten();
    cautions.extend(stale.map(|why| {
        format!("{why}, so {name} may have keys and groups that the source has since taken away. See `sup-builder keys {name}`")
    }));
    cautions
}

/// Why this host's directory may be behind the source.
fn why_stale(store: &Store) -> Option<&'static str> {
    let record = store.record().ok().flatten().unwrap_or_default();
    let good = [Verdict::Published, Verdict::Unchanged].map(Verdict::word);
    if matches!(store.hold(), Ok(Some(_))) {
        Some("a rollback holds")
    } else if record.publisher_stuck.is_some() {
        Some("the publisher is stuck")
    } else {
        (!good.contains(&&*record.last_run?.result)).then_some("the last sync published nothing")
    }
}

fn is_active(uid: u32, store: &Store) -> bool {
    let answer = store.served().ok().and_then(|live| {
        let cache = live.cache().ok()?;
        let user = cache.user_by_uid(uid).ok()??;
        cache.is_active(&user, sup_engine::now().second()).ok()
    });
    answer == Some(true)
}

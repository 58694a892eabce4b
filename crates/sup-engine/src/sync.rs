//! What surrounds a run: the lock, the hold of a rollback, and what must happen even if it fails.

use std::time::Duration;

use sup_policy::audit::Cause;
use sup_store::{StoreError, Writer};
use tracing::{error, warn};

use crate::context::{Context, Engine, Locking, Options};
use crate::error::RunError;
use crate::outcome::Run;
use crate::overrides::{Enforcer, Setup};
use crate::report::{Scope, TargetReport};
use crate::rollback;
use crate::run::run;
use crate::run_record::Recorder;
use crate::settings::Configuration;
use crate::upstream::Upstream;

const PATIENCE_FOR_LOCK: Duration = Duration::from_secs(60);

impl Engine {
    pub fn sync(
        &self,
        upstream: &dyn Upstream,
        config: &dyn Configuration,
        options: Options,
    ) -> Result<Run, RunError> {
        let store = &self.store;
        // A dry run only reads, so it needs no lock and no privilege.
        if options.dry_run {
            if let (Ok(Some(since)), false) = (store.hold(), options.force) {
                warn!("{}", RunError::Held(since));
            }
            return run(upstream, &self.context(config, None, options));
        }
        let _turn = (options.locking == Locking::WaitAlone)
            .then(|| store.take_turn())
            .transpose()?;
        let writer = match options.locking {
            Locking::Fail => store.lock(),
            Locking::Wait | Locking::WaitAlone => store.lock_within(PATIENCE_FOR_LOCK),
        };
        let writer = writer.map_err(RunError::from).inspect_err(|error| {
            self.note_locked_out(error, error, Some(config.settings()));
        })?;
        let mut recorder = Recorder::start_sync(self, &writer, Some(config.settings()));
        let cx = self.context(config, Some(&writer), options);
        let held = store.hold().map(|it| it.filter(|_| !options.force));
        let mut outcome = match held {
            Ok(Some(since)) => {
                if let Err(error) = upstream.listen(&cx) {
                    warn!("no lock arrives from the publisher: {error}");
                }
                Err(RunError::Held(since))
            }
            Ok(None) => enforce_first(upstream, &cx, &writer, &mut recorder)
                .and_then(|()| run(upstream, &cx)),
            Err(error) => Err(error.into()),
        };

        self.shutdown.begin_writing()?;
        match &mut outcome {
            Ok(run) if !run.verdict.is_stopped() => {
                recorder.note_targets(&mut run.targets, &run.plan);
            }
            outcome => {
                let own_error = outcome.as_ref().ok().and_then(Run::error);
                let trouble = outcome.as_ref().err().or(own_error.as_ref());
                if let Err(error) = catch_up(upstream, trouble, &cx, &writer, &mut recorder) {
                    error!("{error}");
                    outcome.iter_mut().for_each(|run| run.parked.clear());
                }
            }
        }
        note_freshness(upstream, &cx, &writer, &mut recorder);
        recorder.note_sync(outcome.as_ref());
        recorder.save(&writer);
        outcome
    }
}

/// Before the read, so that the guard finds every lock and grant in the live cache and weighs none.
fn enforce_first(
    upstream: &dyn Upstream,
    cx: &Context<'_>,
    writer: &Writer,
    recorder: &mut Recorder<'_>,
) -> Result<(), RunError> {
    if Enforcer::is_idle(cx.store, writer)? {
        return Ok(());
    }
    let settings = upstream.last_settings(cx);
    let setup = settings
        .as_deref()
        .map(|settings| Setup { upstream, settings });
    let mut enforcer = Enforcer::open(cx.store, writer, setup, Cause::Sync)?;
    enforcer.inherit(upstream);
    // The run applies them too, and may fare better.
    enforcer.amend().unwrap_or_else(|error| error!("{error}"));
    if enforcer.has_amended() {
        tell(&enforcer.follow(false, None, recorder), "");
    }
    Ok(())
}

/// Locks, and what an interrupted run has published, must take effect even if a sync fails or is
/// stopped. During a hold this is all that a sync does, and every target takes part.
fn catch_up(
    upstream: &dyn Upstream,
    trouble: Option<&RunError>,
    cx: &Context<'_>,
    writer: &Writer,
    recorder: &mut Recorder<'_>,
) -> Result<(), RunError> {
    let settings = upstream.last_settings(cx);
    let setup = settings
        .as_deref()
        .map(|settings| Setup { upstream, settings });
    let mut enforcer = match Enforcer::open(cx.store, writer, setup, Cause::Sync) {
        // The sync has said so.
        Err(StoreError::BadOverrides(_)) if matches!(trouble, Some(RunError::Store(_))) => {
            return Ok(());
        }
        opened => opened?,
    };
    enforcer.inherit(upstream);
    let is_held = matches!(trouble, Some(RunError::Held(_)));
    if is_held {
        rollback::mend_cache(&enforcer, cx.store, writer)?;
    }
    let amended = enforcer.amend();
    let trouble = trouble.map(RunError::standstill);
    let are_services_due = is_held || cx.store.are_overrides_pending();
    let reports = enforcer.follow(are_services_due, trouble.as_ref(), recorder);
    match enforcer.has_amended() {
        true => tell(&reports, ""),
        false if is_held => {}
        false => tell(&reports, "left over from an earlier run: "),
    }
    amended
}

fn tell(reports: &[TargetReport], prefix: &str) {
    for report in reports {
        let prefix = if report.scope == Scope::Fleet {
            ""
        } else {
            prefix
        };
        for change in &report.changes {
            warn!("{prefix}{change}");
        }
        if let Some(failure) = report.failure() {
            error!("{failure}");
        }
    }
}

fn note_freshness(
    upstream: &dyn Upstream,
    cx: &Context<'_>,
    writer: &Writer,
    recorder: &mut Recorder<'_>,
) {
    let freshness = upstream.freshness(cx.store);
    freshness.standstill.iter().for_each(|it| warn!("{it}"));
    recorder.note_publisher(freshness.standstill);
    // Without a cache there are no keys to expire.
    let validity = (freshness.validity).filter(|_| cx.store.cache_path().exists());
    match cx.store.set_keys_expiry(validity, writer) {
        Ok(()) => recorder.note_snapshot(freshness.stamp),
        Err(error) => error!("{error}"),
    }
}

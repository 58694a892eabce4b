//! What surrounds a run: the lock, the hold of a rollback, and what must happen even if it fails.

use std::time::Duration;

use sup_model::generation::View;
use sup_policy::plan::Plan;
use sup_store::Writer;
use tracing::{error, warn};

use crate::context::{Context, Engine, Locking, Options};
use crate::error::RunError;
use crate::live::Live;
use crate::outcome::Run;
use crate::report::Scope;
use crate::rollback;
use crate::run::run;
use crate::run_record::Recorder;
use crate::settings::{Configuration, Settings};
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
        let mut outcome = match store.hold() {
            Ok(Some(since)) if !options.force => Err(RunError::Held(since)),
            Ok(_) => run(upstream, &cx),
            Err(error) => Err(error.into()),
        };

        self.shutdown.begin_writing()?;
        match &mut outcome {
            Ok(run) if !run.verdict.is_stopped() => {
                recorder.note_targets(&mut run.targets, &run.plan);
            }
            outcome => match upstream.last_settings(&cx) {
                Some(settings) if matches!(outcome, Err(RunError::Held(_))) => {
                    match rollback::maintain(&settings, store, &writer) {
                        Ok(mut targets) => recorder.note_targets(&mut targets, &Plan::default()),
                        Err(error) => error!("{error}"),
                    }
                }
                Some(settings) => catch_up(&settings, &cx, &mut recorder),
                None => {}
            },
        }
        note_freshness(upstream, &cx, &writer, &mut recorder);
        recorder.note_sync(outcome.as_ref());
        recorder.save(&writer);
        outcome
    }
}

/// What an interrupted run has published must take effect on this host, even if the runs after it
/// fail or are stopped.
fn catch_up(settings: &Settings, cx: &Context<'_>, recorder: &mut Recorder<'_>) {
    let served = cx.store.served().ok().filter(|it| it.verify().is_ok());
    let Some(Ok(wanted)) = served.as_ref().map(|it| View::open(it.bytes(), None)) else {
        return;
    };
    let plan = Plan::default();
    let (targets, live) = (
        &settings.targets,
        Live::of_cache(&wanted, &plan, cx.store, cx.writer),
    );
    let is_host = |name: &str| {
        targets
            .iter()
            .any(|it| it.name() == name && it.scope() == Scope::Host)
    };
    let mut reports = targets.apply_to_host(live);
    recorder.note_some_targets(is_host, &mut reports, &plan);
    for report in reports {
        for change in &report.changes {
            warn!("left over from an earlier run: {change}");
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
    // Without a cache there are no keys to expire.
    let validity = (freshness.validity).filter(|_| cx.store.cache_path().exists());
    match cx.store.set_keys_expiry(validity, writer) {
        Ok(()) => recorder.note_snapshot(freshness.stamp),
        Err(error) => error!("{error}"),
    }
}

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
            Locking::Fail => store.lock()?,
            Locking::Wait | Locking::WaitAlone => store.lock_within(PATIENCE_FOR_LOCK)?,
        };
        let cx = self.context(config, Some(&writer), options);
        let mut recorder = Recorder::start(self, &writer, Some(config.settings()));
        let outcome = match store.hold() {
            Ok(Some(since)) if !options.force => Err(RunError::Held(since)),
            Ok(_) => run(upstream, &cx),
            Err(error) => Err(error.into()),
        };

        self.shutdown.begin_writing()?;
        let has_settled = outcome.as_ref().is_ok_and(|run| !run.verdict.is_stopped());
        if !has_settled && let Some(settings) = upstream.last_settings(&cx) {
            if matches!(outcome, Err(RunError::Held(_))) {
                match rollback::maintain(&settings, store, &writer) {
                    Ok(targets) => recorder.note_targets(&targets),
                    Err(error) => error!("{error}"),
                }
            } else {
                catch_up(&settings, &cx);
            }
        }
        note_freshness(upstream, &cx, &writer, &mut recorder);
        recorder.note_sync(outcome.as_ref());
        recorder.save();
        outcome
    }
}

/// What an interrupted run has published must take effect on this host, even if the runs after it
/// fail or are stopped.
fn catch_up(settings: &Settings, cx: &Context<'_>) {
    let served = cx.store.served().ok().filter(|it| it.verify().is_ok());
    let Some(Ok(wanted)) = served.as_ref().map(|it| View::open(it.bytes(), None)) else {
        return;
    };
    let plan = Plan::default();
    for report in settings
        .targets
        .apply_to_host(Live::of_cache(&wanted, &plan, cx.store, cx.writer))
    {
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
    let expiry = (freshness.keys_expire_at).filter(|_| cx.store.cache_path().exists());
    match cx.store.set_keys_expiry(expiry, writer) {
        Ok(()) => recorder.note_snapshot(freshness.stamp),
        Err(error) => error!("{error}"),
    }
}

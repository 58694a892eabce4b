//! What surrounds a run: the turns and the lock, the hold of a rollback, and what must happen even if
//! it fails.

use std::thread;
use std::time::{Duration, Instant};

use sup_policy::audit::Cause;
use sup_store::{Locked, RunMark, StoreError, Writer};
use tracing::{error, warn};

use crate::basis::Setup;
use crate::context::{Context, Engine, Locking, Options};
use crate::error::RunError;
use crate::follow::{Following, News};
use crate::outcome::Run;
use crate::overrides::Enforcer;
use crate::rollback;
use crate::run::{self, Ready};
use crate::run_record::Recorder;
use crate::settings::Configuration;
use crate::unfinished::{Aside, Rest, Unfinished};
use crate::upstream::Upstream;

const PATIENCE_FOR_TURN: Duration = Duration::from_secs(60);
/// A `sync` right after a change meets the run that the change has started. Unless that is done
/// with its targets, the `sync` cannot tell how they fared.
const PATIENCE_FOR_TARGETS: Duration = Duration::from_secs(2);

impl Engine {
    /// Does all but update the targets. The next sync can begin once this has returned.
    pub fn publish(
        &self,
        upstream: &dyn Upstream,
        config: &dyn Configuration,
        options: Options,
    ) -> Unfinished {
        // A dry run only reads, so it needs no lock and no privilege.
        if options.dry_run {
            if let (Ok(Some(since)), false) = (self.store.hold(), options.force) {
                warn!("{}", RunError::Held(since));
            }
            let cx = self.context(config, None, options);
            return run::preview(upstream, &cx).map(|run| run.after(&cx)).into();
        }
        let published = self.in_turn(upstream, config, options);
        published.unwrap_or_else(|error| {
            if !matches!(error, RunError::Cancelled) {
                self.note_locked_out(&error, &error, Some(config.settings()));
            }
            Err(error).into()
        })
    }

    /// An error is one that cannot go on record.
    fn in_turn(
        &self,
        upstream: &dyn Upstream,
        config: &dyn Configuration,
        options: Options,
    ) -> Result<Unfinished, RunError> {
        let (store, settings) = (&self.store, config.settings());
        let patience = match options.locking {
            Locking::Fail => Duration::ZERO,
            Locking::Wait | Locking::WaitAlone => PATIENCE_FOR_TURN,
        };
        let _place = (options.locking == Locking::WaitAlone)
            .then(|| store.place_in_line())
            .transpose()?;
        let (mut turn, asked) = (store.turn_to_read(patience)?, Instant::now());
        while options.locking == Locking::WaitAlone
            && asked.elapsed() < PATIENCE_FOR_TARGETS
            && settings.targets.iter().any(|it| store.is_busy(it.name()))
        {
            drop(turn);
            thread::sleep(Duration::from_millis(20));
            turn = store.turn_to_read(patience)?;
        }
        let (_turn, writer) = (turn, store.writer()?);
        let lock = writer.lock_within(patience)?;
        let (mark, began) = (writer.mark_run(), Instant::now());
        if let Some(mark) = mark.clone() {
            (self.shutdown).withdraw_on_request(mark, settings.stuck_after);
        }
        let cx = self.context(config, Some(&writer), options);
        let mut has_amended = false;
        let held = store.hold().map(|it| it.filter(|_| !options.force));
        let held = held.and_then(|held| {
            has_amended = held.is_none() && self.enforce_first(upstream, &cx, &writer)?;
            Ok(held)
        });
        drop(lock);

        let ready = match held {
            Ok(Some(since)) => {
                if let Err(error) = upstream.listen(&cx) {
                    warn!("no lock arrives from the publisher: {error}");
                }
                Err(RunError::Held(since))
            }
            Ok(None) => Ready::read(upstream, &cx, &writer),
            Err(error) => Err(error.into()),
        };
        let (ready, lock) = match ready {
            Ok((ready, lock)) => (Ok(ready), lock),
            Err(error) => (Err(error), writer.lock()?),
        };
        self.conclude(
            ready,
            upstream,
            &cx,
            (mark, began, has_amended),
            (&writer, &lock),
        )
    }

    /// All that a sync does under the lock, once it has read its upstream or failed to.
    fn conclude(
        &self,
        ready: Result<Ready, RunError>,
        upstream: &dyn Upstream,
        cx: &Context<'_>,
        (mark, began, has_amended): (Option<RunMark>, Instant, bool),
        (writer, lock): (&Writer, &Locked),
    ) -> Result<Unfinished, RunError> {
        let writing = self.shutdown.begin_writing()?;
        let mut recorder = Recorder::open(self, Some(cx.config.settings()));
        let number = recorder.begin_sync(mark);
        let take_turns =
            |news: News<'_>| Following::take_turns(news, self, &mut recorder, (writer, lock));
        let (mut outcome, following) =
            match ready.and_then(|it| it.publish(upstream, cx, take_turns)) {
                Ok((run, following)) => (Ok(run.after(cx)), following),
                Err(error) => (Err(error), None),
            };
        let (following, aside) = match following {
            Some(following) => (following, None),
            None => {
                let caught_up =
                    self.catch_up(upstream, &mut outcome, cx, &mut recorder, (writer, lock));
                let (following, mut aside) = caught_up.unwrap_or_else(|error| {
                    error!("{error}");
                    outcome.iter_mut().for_each(|run| run.parked.clear());
                    Default::default()
                });
                aside.is_news |= has_amended;
                (following, Some(aside))
            }
        };
        note_freshness(upstream, cx, writer, &mut recorder);
        recorder.note_read(outcome.as_ref());
        recorder.note_sources(cx.sources(), outcome.as_ref().ok());
        let rest = Rest {
            engine: self.clone(),
            following,
            aside,
            ending: Some((number, began)),
            _writing: writing,
        };
        let unfinished = Unfinished::new(outcome, rest, &mut recorder);
        recorder.save(writer);
        Ok(unfinished)
    }

    /// Before the read, so that the guard finds every lock and grant in the live cache and weighs
    /// none. Gives whether it has changed the cache. The targets follow after the read.
    fn enforce_first(
        &self,
        upstream: &dyn Upstream,
        cx: &Context<'_>,
        writer: &Writer,
    ) -> Result<bool, StoreError> {
        if Enforcer::is_idle(cx.store, writer)? {
            return Ok(false);
        }
        let settings = upstream.last_settings(cx);
        let setup = (settings.as_ref()).map(|settings| Setup { upstream, settings });
        let mut recorder = Recorder::open(self, None);
        let mut enforcer = Enforcer::open(cx.store, writer, setup, Cause::Sync)?;
        enforcer.inherit(upstream);
        // The run applies them too, and may fare better.
        enforcer.amend().unwrap_or_else(|error| error!("{error}"));
        let Some(totals) = enforcer.new_totals() else {
            return Ok(false);
        };
        recorder.note_totals(totals);
        recorder.save(writer);
        Ok(true)
    }

    /// Locks, and what an interrupted run has published, must take effect even if a sync fails or is
    /// stopped. During a hold this is all that a sync does, and every target takes part.
    fn catch_up(
        &self,
        upstream: &dyn Upstream,
        outcome: &mut Result<Run, RunError>,
        cx: &Context<'_>,
        recorder: &mut Recorder<'_>,
        (writer, lock): (&Writer, &Locked),
    ) -> Result<(Following, Aside), RunError> {
        let own_error = outcome.as_ref().ok().and_then(Run::error);
        let trouble = outcome.as_ref().err().or(own_error.as_ref());
        let settings = upstream.last_settings(cx);
        let setup = (settings.as_ref()).map(|settings| Setup { upstream, settings });
        let mut enforcer = match Enforcer::open(cx.store, writer, setup, Cause::Sync) {
            // The sync has said so.
            Err(StoreError::BadOverrides(_)) if matches!(trouble, Some(RunError::Store(_))) => {
                return Ok(Default::default());
            }
            opened => opened?,
        };
        enforcer.inherit(upstream);
        let is_held = matches!(trouble, Some(RunError::Held(_)));
        if is_held {
            match rollback::mend_cache(&enforcer, cx.store, writer) {
                // A restored publisher may have none, and must still tell its nodes.
                Err(error) if !cx.store.cache_path().exists() => error!("{error}"),
                mended => mended?,
            }
        }
        let trouble = trouble.map(RunError::standstill);
        if let Err(error) = enforcer.amend() {
            error!("{error}");
            outcome.iter_mut().for_each(|run| run.parked.clear());
        }
        let is_news = enforcer.new_totals().is_some();
        let are_services_due = is_held || cx.store.are_overrides_pending();
        let following = enforcer.hand_over(are_services_due, trouble, self, recorder, lock);
        let aside = Aside {
            plan: enforcer.plan,
            is_news,
            is_held,
        };
        Ok((following, aside))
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

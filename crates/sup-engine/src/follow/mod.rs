//! Having the targets follow what has been published, while other runs publish more.
//!
//! A run that still has the lock takes the turn of each target that is free, and leaves a backlog for
//! each that is not. It then lets go of the lock, and updates its targets side by side.

mod pass;
mod published;

use std::sync::Arc;

use jiff::Timestamp;
use sup_io::parallel;
use sup_model::accepted::Accepted;
use sup_policy::plan::Plan;
use sup_store::{Backlog, LiveCache, Locked, StoreError, Work, Writer};

use crate::cluster_view::ClusterView;
use crate::context::Engine;
use crate::losers::losers;
use crate::report::{Scope, TargetReport};
use crate::run_record::Recorder;
use crate::settings::Settings;
use crate::target::Target;
use crate::upstream::ReadAccepted;
use pass::Pass;
pub use published::free;
use published::{Published, Reader};

/// What a run has for its targets, besides what is in the folder.
pub struct News<'a> {
    pub settings: &'a Arc<Settings>,
    pub read_accepted: ReadAccepted,
    pub backlog: Backlog,
    pub plan: &'a Plan,
    /// Otherwise a service takes part only if it has work left.
    pub are_services_due: bool,
    /// If the run has it at hand.
    pub accepted: Option<Accepted>,
    /// Likewise.
    pub cluster: Option<ClusterView>,
    /// The cache that the run has amended.
    pub unamended: Option<LiveCache>,
    /// The run has made or checked the live cache.
    pub is_sound: bool,
}

/// The targets that a run is to update once it has let go of the lock.
#[derive(Default)]
pub struct Following {
    passes: Vec<(usize, Pass)>,
    published: Option<Published>,
    /// Each goes with its place among the targets.
    busy: Vec<(usize, TargetReport)>,
}

impl Following {
    /// The caller is to save the record before it lets go of the lock.
    pub fn take_turns(
        mut news: News<'_>,
        engine: &Engine,
        recorder: &mut Recorder<'_>,
        (writer, lock): (&Writer, &Locked),
    ) -> Self {
        let (store, targets) = (&engine.store, &news.settings.targets);
        news.backlog.settings = news.settings.digest.short();
        news.backlog.has_overrides = store.are_overrides_pending();
        news.backlog.is_urgent = news.backlog.has_overrides || !losers(news.plan).is_empty();
        let (mut following, mut reaches_all) = (Self::default(), news.are_services_due);
        recorder.forget_targets(|name| targets.named(name).is_none() && !store.is_busy(name));
        for (place, target) in targets.iter().enumerate() {
            let taken = following.take_turn(place, target, &news, engine, recorder, (writer, lock));
            if let Err(error) = taken {
                let mut report = TargetReport::new(target.name(), target.scope());
                report.attempt(|_| Err(error.into()));
                recorder.note_target(&mut report, news.plan);
                following.busy.push((place, report));
                reaches_all = false;
            }
        }
        if !store.cache_path().exists() {
            let due = following.passes.len();
            following.passes.retain(|it| it.1.does_without_cache());
            reaches_all &= following.passes.len() == due;
        }
        let passes = following.passes.iter().map(|it| &it.1);
        let (unamended, accepted) = (news.unamended, news.accepted);
        if !following.passes.is_empty() {
            let published = Published::load(
                store,
                passes,
                (accepted, news.cluster),
                unamended,
                news.is_sound,
            );
            // Without a cache to follow they stay as they are on record.
            let Some(published) = published else {
                following.passes.clear();
                return following;
            };
            for (_, pass) in &mut following.passes {
                pass.begin(&published, recorder, writer);
            }
            following.published = Some(published);
        } else {
            free(accepted);
        }
        if reaches_all {
            recorder.note_overrides_handed_over();
        }
        following
    }

    fn take_turn(
        &mut self,
        place: usize,
        target: &dyn Target,
        news: &News<'_>,
        engine: &Engine,
        recorder: &mut Recorder<'_>,
        (writer, lock): (&Writer, &Locked),
    ) -> Result<(), StoreError> {
        let (name, store) = (target.name(), &engine.store);
        let work = recorder.work(name).cloned();
        let has_work_left = work.is_some() || store.last_given_to(name).is_some();
        if target.scope() == Scope::Service && !news.are_services_due && !has_work_left {
            return Ok(());
        }
        if !has_work_left && !target.is_in_use(store) {
            recorder.forget_targets(|it| it == name);
            return Ok(());
        }
        let Some(turn) = writer.turn_at(name, lock)? else {
            let mut work = work.unwrap_or_else(|| Work::begun(Backlog::default()));
            work.waiting = Some(work.waiting.unwrap_or_default().then(&news.backlog));
            let report = busy_report(target, &work, news.settings);
            recorder.note_busy(&report, work);
            self.busy.push((place, report));
            return Ok(());
        };
        let inherited = work.map(Work::unfinished).unwrap_or_default();
        let pass = Pass::new(
            (engine, news.settings, news.read_accepted),
            (name, target.scope(), turn),
            inherited,
            &news.backlog,
        )?;
        self.passes.push((place, pass));
        Ok(())
    }

    pub fn has_work(&self) -> bool {
        !self.passes.is_empty()
    }

    /// Without the lock. It returns when no other run has left anything more for these targets.
    pub fn finish(self, plan: &Plan) -> Vec<TargetReport> {
        let mut reports = self.busy;
        if let Some(published) = self.published {
            let see_through =
                |(place, pass): (_, Pass)| (place, pass.see_through(&published, plan));
            reports.extend(parallel::each(self.passes, &see_through));
            free(published.accepted);
        }
        reports.sort_by_key(|it| it.0);
        reports.into_iter().map(|it| it.1).collect()
    }
}

/// A target that is busy has not failed, until it has been so for too long.
fn busy_report(target: &dyn Target, work: &Work, settings: &Settings) -> TargetReport {
    let mut report = TargetReport::new(target.name(), target.scope());
    report.is_busy = true;
    if work.is_older_than(settings.stuck_after) {
        let limit = jiff::SignedDuration::try_from(settings.stuck_after).unwrap_or_default();
        let since = Timestamp::from_second(work.since).unwrap_or_default();
        let why = format!(
            "another run has been updating it for over {limit:#}, since {since}. End that process, \
             or raise [status] stuck_after"
        );
        report.attempt(|_| Err(why.into()));
    } else {
        let section = target.scope().section(target.name());
        (report.warnings).push(format!(
            "{section} is busy with another run, which will bring it up to date"
        ));
    }
    report
}

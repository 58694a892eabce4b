//! Brings the record for `status` up to date. Runs overlap, so each reads it anew under the lock and
//! changes only its own part.

use std::mem;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use sup_cache::Counts;
use sup_model::stamp::Stamp;
use sup_model::standstill::Standstill;
use sup_policy::plan::Plan;
use sup_store::{LastRun, RunMark, RunRecord, SourceNote, StoreError, TargetNotes, Work, Writer};
use tracing::warn;

use crate::context::Engine;
use crate::error::RunError;
use crate::losers::losers;
use crate::outcome::{Run, Verdict};
use crate::report::TargetReport;
use crate::settings::Settings;

/// It lives no longer than the lock is held.
pub struct Recorder<'a> {
    engine: &'a Engine,
    record: RunRecord,
    cache_at_start: Option<(i64, i64)>,
    /// Of a sync that goes on record with this.
    mark: Option<RunMark>,
    has_handed_overrides_over: bool,
}

/// A sync's place among the others.
#[derive(Clone, Copy)]
pub struct SyncNumber(u64);

impl<'a> Recorder<'a> {
    /// Without settings, the metrics go where they went last time.
    pub fn open(engine: &'a Engine, settings: Option<&Settings>) -> Self {
        let mut record = engine.store.record_to_update();
        if let Some(settings) = settings {
            record.metrics_file.clone_from(&settings.metrics_file);
            record.stuck_after = Some(settings.stuck_after);
        }
        Self {
            engine,
            record,
            cache_at_start: engine.store.cache_written(),
            mark: None,
            has_handed_overrides_over: false,
        }
    }

    /// Before it takes any target's turn. The syncs that were killed count as failed.
    pub fn begin_sync(&mut self, mark: Option<RunMark>) -> SyncNumber {
        let mut targets = self.record.work.keys();
        let is_abandoned = targets.any(|name| !self.engine.store.is_busy(name));
        let earlier = mark.as_ref().map_or(0, |it| it.earlier_failures);
        self.count_failures(earlier + u64::from(is_abandoned));
        self.mark = mark;
        self.record.syncs = (self.record.syncs.max(self.record.last_run_number)).saturating_add(1);
        SyncNumber(self.record.syncs)
    }

    /// What a sync has made of its upstream.
    pub fn note_read(&mut self, outcome: Result<&Run, &RunError>) {
        if let Ok(run) = outcome {
            self.record.refused = run.refusals();
            self.record.withheld.clear();
            if run.verdict == Verdict::StoppedByGuard {
                self.record.objections = run.objections.iter().map(ToString::to_string).collect();
            } else if !run.verdict.is_stopped() {
                self.record.objections.clear();
                self.record.last_good_run = Some(Timestamp::now().as_second());
                self.note_totals(run.totals);
            }
        }
        let own_error = outcome.ok().and_then(Run::error);
        if let Some(RunError::Unpublished(_, losers)) = outcome.err().or(own_error.as_ref()) {
            self.record.withheld.clone_from(losers);
        }
    }

    /// After `note_read`. The cache is as old as the oldest source in it.
    pub fn note_sources(&mut self, mut sources: Vec<SourceNote>, run: Option<&Run>) {
        if run.is_none() && sources.is_empty() {
            return;
        }
        let is_live = run.is_some_and(|it| !it.verdict.is_stopped());
        for source in &mut sources {
            let earlier = self.record.sources.iter().find(|it| it.name == source.name);
            source.last_good = match is_live && !source.is_behind() {
                true => self.record.last_good_run,
                false => earlier.and_then(|it| it.last_good),
            };
        }
        if is_live && !sources.is_empty() {
            self.record.last_good_run = sources.iter().filter_map(|it| it.last_good).min();
            (self.record.objections).extend(sources.iter().flat_map(SourceNote::named_objections));
        }
        self.record.sources = sources;
    }

    /// One that a later sync has overtaken can only add a failure.
    pub fn note_end(
        &mut self,
        number: SyncNumber,
        began: Instant,
        outcome: Result<&Run, &RunError>,
    ) {
        let own_error = outcome.ok().and_then(Run::error);
        let error = (outcome.err().or(own_error.as_ref())).map(ToString::to_string);
        // To have left a failing target to another run is no success.
        let error = error.or_else(|| {
            outcome.ok()?.targets.iter().find_map(|it| {
                let standing = self.record.targets.get(it.name).filter(|_| it.is_busy)?;
                Some(it.scope.failure(it.name, standing.as_ref()?))
            })
        });
        self.count_failures(error.is_some().into());
        if number.0 < self.record.last_run_number {
            if let Some(later) = &mut self.record.last_run {
                later.error = later.error.take().or(error);
            }
            return;
        }
        if error.is_none() {
            self.record.failures_in_a_row = 0;
        }
        self.record.last_run_number = number.0;
        self.record.last_run = Some(LastRun {
            ended: Timestamp::now().as_second(),
            seconds: (began.elapsed().as_secs_f64() * 1e3).round() / 1e3,
            result: (outcome.map_or_else(RunError::word, |run| run.verdict.word())).into(),
            error,
        });
    }

    fn count_failures(&mut self, count: u64) {
        self.record.failures_in_a_row = self.record.failures_in_a_row.saturating_add(count);
    }

    pub fn note_snapshot(&mut self, stamp: Option<Stamp>) {
        self.record.snapshot = stamp;
    }

    pub fn note_publisher(&mut self, standstill: Option<Standstill>) {
        self.record.publisher_stuck = standstill;
    }

    pub fn note_totals(&mut self, totals: Counts) {
        self.record.totals = totals;
    }

    pub fn work(&self, target: &str) -> Option<&Work> {
        self.record.work.get(target)
    }

    pub fn note_begun(&mut self, target: &str, work: Work) {
        self.record.work.insert(target.into(), work);
    }

    pub fn note_ended(&mut self, target: &str) {
        self.record.work.remove(target);
    }

    /// What its last pass came to stands, unless this one is stuck.
    pub fn note_busy(&mut self, report: &TargetReport, work: Work) {
        self.record.work.insert(report.name.into(), work);
        if let Some(error) = report.error() {
            self.record.targets.insert(report.name.into(), Some(error));
        }
    }

    /// Once this is saved, the record says for each target whether it has yet to follow the list.
    pub fn note_overrides_handed_over(&mut self) {
        self.has_handed_overrides_over = true;
    }

    pub fn forget_targets(&mut self, is_gone: impl Fn(&str) -> bool) {
        self.record.work.retain(|name, _| !is_gone(name));
        self.record.targets.retain(|name, _| !is_gone(name));
        self.record.target_notes.retain(|name, _| !is_gone(name));
    }

    /// Tells a target that broke off whom it is behind on.
    pub fn note_target(&mut self, report: &mut TargetReport, plan: &Plan) {
        let notes = &mut self.record.target_notes;
        let earlier = notes.remove(report.name).unwrap_or_default();
        let mut names = mem::take(&mut report.behind_on);
        if report.has_broken_off() {
            names.extend(earlier.behind_on);
            names.extend(earlier.unrevoked.into_iter().map(|it| it.user));
            let gainers = plan.users.added.iter().chain(&plan.users.changed);
            for regained in gainers.filter(|it| it.raised_to.is_some()) {
                names.remove(regained.name.as_str());
            }
            names.extend(losers(plan).into_iter().map(String::from));
            for named in &report.unrevoked {
                names.remove(&named.user);
            }
            report.behind_on = names;
        }
        let own = TargetNotes {
            cautions: report.cautions.clone(),
            unrevoked: report.unrevoked.clone(),
            behind_on: report.behind_on.clone(),
        };
        notes.extend((own != TargetNotes::default()).then(|| (report.name.into(), own)));
        (self.record.targets).insert(report.name.into(), report.error());
        if report.published.is_some() {
            self.record.published.clone_from(&report.published);
        }
    }

    /// The exit status is about the cache, so nothing here changes it.
    pub fn save(mut self, writer: &Writer) {
        let written = self.engine.store.cache_written();
        if written.is_some() && written != self.cache_at_start {
            self.record.count_publication(written);
        }
        match writer.write_record(&self.record) {
            Ok(()) => {
                self.mark.into_iter().for_each(RunMark::end);
                if self.has_handed_overrides_over {
                    (writer.note_overrides_followed()).unwrap_or_else(|error| warn!("{error}"));
                }
            }
            Err(error) => warn!("`status` will not know how this run ended: {error}"),
        }
        // A first sync that is under way has not failed.
        if self.record.last_run.is_some() || self.record.work.is_empty() {
            (self.engine.observer)(&self.record, &self.engine.store);
        }
    }
}

impl Engine {
    /// For a sync whose configuration did not load. It makes no folder, and waits for no other sync.
    pub fn record_failure(&self, error: &RunError) {
        let record = || {
            let (_turn, writer) = (
                self.store.turn_to_read(Duration::ZERO)?,
                self.store.writer()?,
            );
            let _lock = writer.lock_within(Duration::ZERO)?;
            if let Ok(_writing) = self.shutdown.begin_writing() {
                let mut recorder = Recorder::open(self, None);
                let number = recorder.begin_sync(writer.mark_run());
                recorder.note_end(number, Instant::now(), Err(error));
                recorder.save(&writer);
            }
            Ok(())
        };
        if self.store.state_dir().is_dir() {
            record().unwrap_or_else(|why| self.note_locked_out(&why, error, None));
        }
    }

    /// Does what can be done without the lock. To meet another run is no failure, until no run has
    /// ended for so long that the lock's holder must be stuck.
    pub(crate) fn note_locked_out(
        &self,
        why: &RunError,
        error: &RunError,
        settings: Option<&Settings>,
    ) {
        // Whoever may not read the record has no say in the host's health.
        let Ok(Some(record)) = self.store.record() else {
            return;
        };
        let idle = |run: &LastRun| Timestamp::now().as_second().abs_diff(run.ended);
        let is_recent = |run| idle(run) < record.stuck_after().as_secs();
        if matches!(why, RunError::Store(StoreError::Busy(_)))
            && record.last_run.as_ref().is_some_and(is_recent)
        {
            return;
        }
        let mut recorder = Recorder::open(self, settings);
        recorder.count_failures(self.store.unrecorded().unwrap_or_default().failures);
        recorder.note_end(SyncNumber(u64::MAX), Instant::now(), Err(error));
        // A folder in which even this fails is one that `status` finds unwritable.
        let _ = self.store.count_locked_out();
        (self.observer)(&recorder.record, &self.store);
    }
}

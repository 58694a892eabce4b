//! Brings the record for `status` up to date once a run has ended.

use std::time::Instant;

use jiff::Timestamp;
use sup_cache::Counts;
use sup_model::stamp::Stamp;
use sup_model::standstill::Standstill;
use sup_policy::plan::Plan;
use sup_store::{LastRun, RunMark, RunRecord, StoreError, TargetNotes, Writer};
use tracing::warn;

use crate::context::Engine;
use crate::error::RunError;
use crate::losers::losers;
use crate::outcome::{Run, Verdict};
use crate::report::TargetReport;
use crate::settings::Settings;

pub struct Recorder<'a> {
    engine: &'a Engine,
    record: RunRecord,
    started: Instant,
    cache_at_start: Option<(i64, i64)>,
    /// Only a sync has one.
    mark: Option<RunMark>,
}

impl<'a> Recorder<'a> {
    /// Without settings, the metrics go where they went last time.
    pub fn start(engine: &'a Engine, settings: Option<&Settings>) -> Self {
        let mut record = engine.store.record_to_update();
        if let Some(settings) = settings {
            record.metrics_file.clone_from(&settings.metrics_file);
            record.stuck_after = Some(settings.stuck_after);
        }
        Self {
            engine,
            record,
            started: Instant::now(),
            cache_at_start: engine.store.cache_written(),
            mark: None,
        }
    }

    /// From here the sync counts as failed, until it is saved.
    pub fn start_sync(engine: &'a Engine, writer: &Writer, settings: Option<&Settings>) -> Self {
        let mark = writer.mark_run();
        let mut recorder = Self::start(engine, settings);
        recorder.count_failures(mark.earlier_failures);
        (engine.shutdown).withdraw_on_request(mark.clone(), recorder.record.stuck_after());
        recorder.mark = Some(mark);
        recorder
    }

    pub fn note_sync(&mut self, outcome: Result<&Run, &RunError>) {
        let now = Timestamp::now().as_second();
        if let Ok(run) = outcome {
            self.record.refused = run.refusals();
            self.record.withheld.clear();
            if run.verdict == Verdict::StoppedByGuard {
                self.record.objections = run.objections.iter().map(ToString::to_string).collect();
            } else if !run.verdict.is_stopped() {
                self.record.objections.clear();
                self.record.last_good_run = Some(now);
                self.note_totals(run.totals);
            }
        }
        let own_error = outcome.ok().and_then(Run::error);
        let error = outcome.err().or(own_error.as_ref());
        if let Some(RunError::Unpublished(_, losers)) = error {
            self.record.withheld.clone_from(losers);
        }
        match error {
            Some(_) => self.count_failures(1),
            None => self.record.failures_in_a_row = 0,
        }
        self.record.last_run = Some(LastRun {
            ended: now,
            seconds: (self.started.elapsed().as_secs_f64() * 1e3).round() / 1e3,
            result: (outcome.map_or_else(RunError::word, |run| run.verdict.word())).into(),
            error: error.map(ToString::to_string),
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

    /// Takes the reports of all targets, and tells each that broke off whom it is behind on.
    pub fn note_targets(&mut self, reports: &mut [TargetReport], plan: &Plan) {
        self.note_some_targets(|_| true, reports, plan);
    }

    /// As `note_targets`, where only some were due. The others stay as they are on record.
    pub fn note_some_targets(
        &mut self,
        was_due: impl Fn(&str) -> bool,
        reports: &mut [TargetReport],
        plan: &Plan,
    ) {
        let (errors, notes) = (&mut self.record.targets, &mut self.record.target_notes);
        for report in reports.iter_mut().filter(|it| it.has_broken_off()) {
            let earlier = notes.remove(report.name).unwrap_or_default();
            let mut names = earlier.behind_on;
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
        errors.retain(|name, _| !was_due(name));
        notes.retain(|name, _| !was_due(name));
        for report in reports {
            errors.insert(report.name.into(), report.error());
            if report.published.is_some() {
                self.record.published.clone_from(&report.published);
            }
            let own = TargetNotes {
                cautions: report.cautions.clone(),
                unrevoked: report.unrevoked.clone(),
                behind_on: report.behind_on.clone(),
            };
            notes.extend((own != TargetNotes::default()).then(|| (report.name.into(), own)));
        }
    }

    /// The exit status is about the cache, so nothing here changes it.
    pub fn save(mut self, writer: &Writer) {
        let written = self.engine.store.cache_written();
        if written.is_some() && written != self.cache_at_start {
            self.record.count_publication(written);
        }
        match writer.write_record(&self.record) {
            Ok(()) => self.mark.into_iter().for_each(RunMark::end),
            Err(error) => warn!("`status` will not know how this run ended: {error}"),
        }
        (self.engine.observer)(&self.record, &self.engine.store);
    }
}

impl Engine {
    /// For a sync whose configuration did not load. It makes no folder, and waits for no other run.
    pub fn record_failure(&self, error: &RunError) {
        if !self.store.state_dir().is_dir() {
            return;
        }
        match self.store.lock() {
            Ok(writer) if self.shutdown.begin_writing().is_ok() => {
                let mut recorder = Recorder::start_sync(self, &writer, None);
                recorder.note_sync(Err(error));
                recorder.save(&writer);
            }
            Ok(_) => {}
            Err(why) => self.note_locked_out(&why.into(), error, None),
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
        let mut recorder = Recorder::start(self, settings);
        recorder.count_failures(self.store.unrecorded().unwrap_or_default().failures);
        recorder.note_sync(Err(error));
        // A folder in which even this fails is one that `status` finds unwritable.
        let _ = self.store.count_locked_out();
        (self.observer)(&recorder.record, &self.store);
    }
}

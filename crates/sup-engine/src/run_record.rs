//! Brings the record for `status` up to date once a run has ended.

use std::time::Instant;

use jiff::Timestamp;
use sup_cache::Counts;
use sup_model::stamp::Stamp;
use sup_store::{LastRun, RunRecord, Writer};
use tracing::warn;

use crate::context::Engine;
use crate::error::RunError;
use crate::outcome::{Run, Verdict};
use crate::report::TargetReport;
use crate::settings::Settings;

pub struct Recorder<'a> {
    engine: &'a Engine,
    writer: &'a Writer,
    record: RunRecord,
    started: Instant,
    cache_at_start: Option<(i64, i64)>,
}

impl<'a> Recorder<'a> {
    /// Without settings, the metrics go where they went last time.
    pub fn start(engine: &'a Engine, writer: &'a Writer, settings: Option<&Settings>) -> Self {
        let mut record = engine.store.record_to_update();
        if let Some(settings) = settings {
            record.metrics_file.clone_from(&settings.metrics_file);
        }
        Self {
            engine,
            writer,
            record,
            started: Instant::now(),
            cache_at_start: engine.store.cache_written(),
        }
    }

    pub fn note_sync(&mut self, outcome: Result<&Run, &RunError>) {
        let now = Timestamp::now().as_second();
        if let Ok(run) = outcome {
            self.record.refused = run.refusals();
            if run.verdict == Verdict::StoppedByGuard {
                self.record.objections = run.objections.iter().map(ToString::to_string).collect();
            } else if !run.verdict.is_stopped() {
                self.record.objections.clear();
                self.record.last_good_run = Some(now);
                self.note_totals(run.totals);
                self.note_targets(&run.targets);
            }
        }
        let (result, error) = match outcome {
            Ok(run) => (run.verdict.word(), run.error().map(|it| it.to_string())),
            Err(error) => (error.word(), Some(error.to_string())),
        };
        self.record.failures_in_a_row = match error {
            Some(_) => self.record.failures_in_a_row.saturating_add(1),
            None => 0,
        };
        self.record.last_run = Some(LastRun {
            ended: now,
            seconds: (self.started.elapsed().as_secs_f64() * 1e3).round() / 1e3,
            result: result.into(),
            error,
        });
    }

    pub fn note_snapshot(&mut self, stamp: Option<Stamp>) {
        self.record.snapshot = stamp;
    }

    pub fn note_totals(&mut self, totals: Counts) {
        self.record.totals = totals;
    }

    pub fn note_targets(&mut self, targets: &[TargetReport]) {
        let states = targets.iter().map(|it| (it.name.into(), it.error()));
        self.record.targets = states.collect();
    }

    /// The exit status is about the cache, so nothing here changes it.
    pub fn save(mut self) {
        let written = self.engine.store.cache_written();
        if written.is_some() && written != self.cache_at_start {
            self.record.count_publication(written);
        }
        if let Err(error) = self.writer.write_record(&self.record) {
            warn!("`status` will not know of this run: {error}");
        }
        (self.engine.observer)(&self.record, &self.engine.store);
    }
}

impl Engine {
    /// For a sync whose configuration did not load. It makes no folder, and waits for no other run.
    pub fn record_failure(&self, error: &RunError) {
        if self.store.state_dir().is_dir()
            && let Ok(writer) = self.store.lock()
            && self.shutdown.begin_writing().is_ok()
        {
            let mut recorder = Recorder::start(self, &writer, None);
            recorder.note_sync(Err(error));
            recorder.save();
        }
    }
}

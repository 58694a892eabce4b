//! Brings the run record and the metrics up to date once a run has ended.

use std::time::Instant;

use jiff::Timestamp;
use sup_cache::Counts;

use crate::config::Config;
use crate::console::Console;
use crate::error::Error;
use crate::pipeline::{Run, Verdict};
use crate::snapshot::Stamp;
use crate::store::{LastRun, RunRecord, Store, Writer};
use crate::target::TargetReport;
use crate::{metrics, report, stop};

pub struct Recorder<'a> {
    store: &'a Store,
    writer: &'a Writer,
    record: RunRecord,
    started: Instant,
    cache_at_start: Option<(i64, i64)>,
}

impl<'a> Recorder<'a> {
    /// Without a configuration, the metrics go where they went last time.
    pub fn start(store: &'a Store, writer: &'a Writer, config: Option<&Config>) -> Self {
        let mut record = store.record_to_update();
        if let Some(config) = config {
            record.metrics_file.clone_from(&config.metrics_file);
        }
        Self {
            store,
            writer,
            record,
            started: Instant::now(),
            cache_at_start: store.cache_written(),
        }
    }

    pub fn note_sync(&mut self, outcome: Result<&Run, &Error>) {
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
            Err(error) => (report::failure_word(error), Some(error.to_string())),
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
    pub fn save(mut self, console: Console) {
        stop::defer();
        let written = self.store.cache_written();
        if written.is_some() && written != self.cache_at_start {
            self.record.count_publication(written);
        }
        if let Err(error) = self.writer.write_record(&self.record) {
            console.warn(format_args!("`status` will not know of this run: {error}"));
        }
        if let Some(path) = &self.record.metrics_file {
            let is_held = !matches!(self.store.hold(), Ok(None));
            if let Err(cause) = metrics::write(path, &self.record, is_held) {
                let path = path.display();
                console.warn(format_args!("cannot write the metrics to {path}: {cause}"));
            }
        }
    }
}

/// For a sync whose configuration did not load. It makes no folder, and waits for no other run.
pub fn record_failure(store: &Store, error: &Error, console: Console) {
    if store.state_dir().is_dir()
        && let Ok(writer) = store.lock(console)
    {
        let mut recorder = Recorder::start(store, &writer, None);
        recorder.note_sync(Err(error));
        recorder.save(console);
    }
}

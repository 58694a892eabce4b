//! The guard's memory of recent runs, for a source whose changes arrive one by one.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::console::Console;
use crate::guard::{Guard, Objection, Tally};
use crate::plan::Stakes;
use crate::store::{Store, Writer};

const NOTE: &str = "recent-losses.json";

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Recent {
    cache: Tally,
    directory: Tally,
    /// Nothing ages meanwhile, or a refused accident would be published once the window had passed.
    is_refusing: bool,
}

impl Recent {
    /// `None` where each run is weighed alone.
    pub fn load(config: &Config, store: &Store, console: Console) -> Option<Self> {
        if !config.source.is_pushed() {
            return None;
        }
        let mut recent: Self = store.note(NOTE).unwrap_or_else(|error| {
            console.warn(format_args!("the guard forgets the earlier runs: {error}"));
            Self::default()
        });
        if !recent.is_refusing {
            for tally in [&mut recent.cache, &mut recent.directory] {
                tally.forget_outside(config.guard.push_window, Timestamp::now().as_second());
            }
        }
        Some(recent)
    }

    /// `directory` is for a publisher.
    pub fn objections(
        &self,
        guard: &Guard,
        cache: &Stakes,
        directory: Option<&Stakes>,
    ) -> Vec<Objection> {
        match (guard.objections_over_window(cache, &self.cache), directory) {
            (none, Some(stakes)) if none.is_empty() => {
                guard.objections_over_window(stakes, &self.directory)
            }
            (objections, _) => objections,
        }
    }

    pub fn refused(self) -> Self {
        Self {
            is_refusing: true,
            ..self
        }
    }

    /// A refusal that ends without `--force` was mended at the provider, so the count starts again.
    pub fn passed(self, cache: &Stakes, directory: Option<&Stakes>) -> Self {
        let mut next = if self.is_refusing {
            Self::default()
        } else {
            self
        };
        let now = Timestamp::now().as_second();
        next.cache.add(cache, now);
        if let Some(stakes) = directory {
            next.directory.add(stakes, now);
        }
        next
    }

    /// The cache is settled by now, so this does not fail the run.
    pub fn keep(&self, writer: &Writer, console: Console) {
        if let Err(error) = writer.keep_note(NOTE, self) {
            console.error(format_args!("the guard will not know of this run: {error}"));
        }
    }
}

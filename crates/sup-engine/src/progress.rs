use std::fmt::Display;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tracing::{Level, warn};

/// A line that counts records while a source is read. It shows only on a terminal, and not
/// where warnings are silenced.
pub struct Progress {
    bar: ProgressBar,
    is_shown: bool,
}

impl Progress {
    pub fn start() -> Self {
        let bar = match tracing::enabled!(Level::WARN) {
            true => ProgressBar::new_spinner(),
            false => ProgressBar::hidden(),
        };
        if let Ok(style) = ProgressStyle::with_template("{spinner} {msg}: {human_pos} ({elapsed})")
        {
            bar.set_style(style);
        }
        let is_shown = !bar.is_hidden();
        Self { bar, is_shown }
    }

    pub fn begin(&self, activity: String) {
        if self.is_shown {
            self.bar.set_position(0);
            self.bar.set_message(activity);
            self.bar.enable_steady_tick(Duration::from_millis(100));
        }
    }

    pub fn advance(&self, records: usize) {
        if self.is_shown {
            self.bar.inc(records as u64);
        }
    }

    pub fn warn(&self, message: impl Display) {
        self.bar.suspend(|| warn!("{message}"));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

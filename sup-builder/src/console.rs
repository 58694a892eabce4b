//! Standard error: warnings, errors and progress.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

#[derive(Clone, Copy)]
pub struct Console {
    /// Nothing but errors.
    pub quiet: bool,
}

impl Console {
    pub fn warn(self, message: impl Display) {
        if !self.quiet {
            say("warning", message);
        }
    }

    pub fn error(self, message: impl Display) {
        say("error", message);
    }

    pub fn progress(self) -> Progress {
        let bar = if self.quiet {
            ProgressBar::hidden()
        } else {
            ProgressBar::new_spinner()
        };
        if let Ok(style) = ProgressStyle::with_template("{spinner} {msg}: {human_pos} ({elapsed})")
        {
            bar.set_style(style);
        }
        Progress { bar, console: self }
    }
}

fn say(level: &str, message: impl Display) {
    // A closed stderr is no reason to stop.
    let _ = io::stderr().write_all(format!("{level}: {message}\n").as_bytes());
}

/// A line that counts records while a source is read. It shows only on a terminal.
pub struct Progress {
    bar: ProgressBar,
    console: Console,
}

impl Progress {
    pub fn begin(&self, activity: String) {
        if !self.bar.is_hidden() {
            self.bar.set_position(0);
            self.bar.set_message(activity);
            self.bar.enable_steady_tick(Duration::from_millis(100));
        }
    }

    pub fn advance(&self, records: usize) {
        self.bar.inc(records as u64);
    }

    pub fn warn(&self, message: impl Display) {
        self.bar.suspend(|| self.console.warn(message));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

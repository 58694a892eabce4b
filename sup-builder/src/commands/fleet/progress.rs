//! What `--wait` shows meanwhile, on standard error.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use sup_io::text::Printable;

use crate::context::Context;

const CLEAR_LINE: &str = "\r\x1b[K";
/// So that the line is not wrapped, which would keep it from being cleared.
const WIDEST: usize = 79;
/// Between two lines in a log.
const LEAST_PAUSE: Duration = Duration::from_secs(2);

pub struct Progress {
    is_wanted: bool,
    is_terminal: bool,
    last: Option<(String, Instant)>,
}

impl Progress {
    pub fn new(patience: Duration, context: &Context) -> Self {
        Self {
            is_wanted: !patience.is_zero() && !context.is_quiet,
            is_terminal: io::stderr().is_terminal(),
            last: None,
        }
    }

    pub fn show(&mut self, news: &str) {
        let is_due = self.last.as_ref().is_none_or(|(last, when)| {
            last != news && (self.is_terminal || when.elapsed() >= LEAST_PAUSE)
        });
        if !(self.is_wanted && is_due) {
            return;
        }
        let line = format!("waiting: {}", Printable(news));
        let _ = match self.is_terminal {
            true => write!(io::stderr(), "{CLEAR_LINE}{line:.WIDEST$}"),
            false => writeln!(io::stderr(), "{line}"),
        };
        self.last = Some((news.into(), Instant::now()));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_terminal && self.last.is_some() {
            let _ = write!(io::stderr(), "{CLEAR_LINE}");
        }
    }
}

//! Standard error. Every crate reports through `tracing`, and this prints `warning: …` and `error: …`.

use std::collections::HashMap;
use std::os::fd::AsFd;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fmt, io};

use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::FmtContext;
use tracing_subscriber::fmt::format::{DefaultFields, FormatEvent, Writer};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use crate::escaping::safe_text;

/// The target of a warning that even `--quiet` shows.
pub const ALWAYS: &str = "always";

const REPEAT_AFTER: Duration = Duration::from_secs(3600);
/// Past so many different messages in that time, it forgets them.
const MOST_REMEMBERED: usize = 1000;

/// When each message was printed. `None` where all are.
static SAID: Mutex<Option<HashMap<String, Instant>>> = Mutex::new(None);

/// From now on, the same message is printed once an hour at most.
pub fn say_once() {
    *said() = Some(HashMap::new());
}

/// Forgets what has been printed.
pub fn say_again() {
    said().iter_mut().for_each(HashMap::clear);
}

fn said() -> MutexGuard<'static, Option<HashMap<String, Instant>>> {
    SAID.lock().unwrap_or_else(PoisonError::into_inner)
}

fn is_repeat(text: &str) -> bool {
    said().as_mut().is_some_and(|said| {
        if said.get(text).is_some_and(|at| at.elapsed() < REPEAT_AFTER) {
            return true;
        }
        if said.len() >= MOST_REMEMBERED {
            said.clear();
        }
        said.insert(text.into(), Instant::now());
        false
    })
}

pub fn start(is_quiet: bool) {
    let level = if is_quiet { Level::ERROR } else { Level::WARN };
    // Only SUP's own crates: a library's events may quote a URL or a header that holds a secret.
    let filter = Targets::new()
        .with_target("sup_", level)
        .with_target(ALWAYS, Level::WARN);
    let lines = tracing_subscriber::fmt::layer()
        .event_format(Lines)
        .with_writer(io::stderr)
        // A closed stderr is no reason to stop.
        .log_internal_errors(false);
    let _ = tracing_subscriber::registry()
        .with(filter)
        .with(lines)
        .try_init();
}

struct Lines;

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, DefaultFields> for Lines {
    fn format_event(
        &self,
        _: &FmtContext<'_, S, DefaultFields>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let (word, priority) = match *event.metadata().level() {
            Level::ERROR => ("error", "<3>"),
            _ => ("warning", "<4>"),
        };
        let mut text = format!("{word}: ");
        event.record(&mut |_: &Field, message: &dyn fmt::Debug| text += &format!("{message:?}"));
        if is_repeat(&text) {
            return Ok(());
        }
        let prefix = if is_journal() { priority } else { "" };
        (safe_text(&text).split('\n')).try_for_each(|line| writeln!(out, "{prefix}{line}"))
    }
}

/// Whether standard error leads to journald, which takes a line's level from its start. The variable
/// alone may be inherited by a program whose output goes elsewhere.
fn is_journal() -> bool {
    env::var("JOURNAL_STREAM").is_ok_and(|stream| {
        let stderr = rustix::fs::fstat(io::stderr().as_fd());
        stderr.is_ok_and(|it| stream == format!("{}:{}", it.st_dev, it.st_ino))
    })
}

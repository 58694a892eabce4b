//! `serve`: receives SCIM pushes on one thread, and runs the pipeline after them on this one.

use std::io::Write;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use super::every::{self, Narrator};
use super::{Context, print, sync};
use crate::error::Error;
use crate::pipeline::{self, Run};
use crate::receiver::{self, Database, ReceiverError};
use crate::source::Source;
use crate::stop;

/// A burst shares a run. It ends with so long a silence, or after `LONGEST_BURST`.
const SILENCE: Duration = Duration::from_millis(200);
const LONGEST_BURST: Duration = Duration::from_millis(750);
/// Doubles with each failure.
const WHEN_FAILED: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Arguments {
    /// Start with an empty database if there is none, although a cache exists
    #[arg(long)]
    new_database: bool,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    let Source::Pushed(source) = context.load_own_config()?.source else {
        return Err(Error::NotPushed);
    };
    let (changed, changes) = mpsc::sync_channel(1);
    every::listen(changed.clone())?;
    let mut is_blank = !context.store.cache_path().exists();
    let open = || {
        let database = open(arguments.new_database || is_blank, context)?;
        // Damage shows now, before anything is acknowledged.
        database.read_all(|_, _| is_blank = false)?;
        Ok(database)
    };
    let url = receiver::start(source.receiver, open, changed, context.console)?;
    if !context.console.quiet {
        print(|out| writeln!(out, "listening on {url}"))?;
    }

    // The last server may have died between a commit and its run.
    let mut retry = (!is_blank).then_some(Duration::ZERO);
    let (mut narrator, mut failures) = (Narrator::default(), 0_u32);
    loop {
        wait(&changes, retry);
        retry = match sync_once(&mut narrator, context) {
            Ok(()) => {
                failures = 0;
                None
            }
            Err(error) => {
                context.console.error(error);
                failures = failures.saturating_add(1);
                Some(every::pause(WHEN_FAILED, failures, fastrand::f64()))
            }
        };
        stop::allow();
    }
}

fn open(may_create: bool, context: &Context) -> Result<Database, Error> {
    match Database::open(&context.store) {
        Err(ReceiverError::Missing(_)) if may_create => {
            let _writer = context.store.wait_for_lock(context.console)?;
            Database::create(&context.store)?;
            Ok(Database::open(&context.store)?)
        }
        opened => Ok(opened?),
    }
}

/// Until a burst of changes is over, or it is time to try again.
fn wait(changes: &Receiver<()>, retry: Option<Duration>) {
    if changes.recv_timeout(retry.unwrap_or(Duration::MAX)).is_ok() {
        let began = Instant::now();
        while began.elapsed() < LONGEST_BURST && changes.recv_timeout(SILENCE).is_ok() {}
    }
}

/// The configuration is read each time. With an old one, this and a timer's `sync` would undo each
/// other's work.
fn sync_once(narrator: &mut Narrator, context: &Context) -> Result<(), Error> {
    let mut arguments = sync::Arguments::default();
    arguments.options.is_for_pushes = true;
    let config = sync::load_config(&arguments, context)?;
    let outcome = pipeline::run(&config, &context.store, arguments.options, context.console);
    if outcome.is_ok() {
        narrator.show(&outcome, &arguments, context.console);
    }
    outcome.and_then(Run::into_result)
}

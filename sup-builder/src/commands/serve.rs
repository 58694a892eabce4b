//! `serve`: receives SCIM pushes on one thread, and syncs after them on another.

use std::io::Write;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use sup_engine::{Locking, Options, Run, RunError};
use sup_io::failure::Failure;
use sup_scim::server::{self, Database, ServerError};
use tracing::error;

use super::every;
use super::sync_output::SyncOutput;
use crate::context::{Context, print};
use crate::error::Error;
use crate::signals;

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
    let (changed, changes) = mpsc::sync_channel(1);
    let (new_database, own, hangup) = (arguments.new_database, context.clone(), changed.clone());
    let work = move || serve(new_database, changed, &changes, &own);
    signals::run_until_stopped(&context.engine.shutdown, &hangup, work)
}

fn serve(
    new_database: bool,
    changed: SyncSender<()>,
    changes: &Receiver<()>,
    context: &Context,
) -> Result<(), Error> {
    let config = context.load_own_config()?;
    let settings = config.pushed().ok_or(Error::NotPushed)?.server.clone();
    let mut is_blank = !context.store.cache_path().exists();
    let open = || {
        let database = open(new_database || is_blank, context)?;
        // Damage shows now, before anything is acknowledged.
        database.read_all(|_, _| is_blank = false)?;
        Ok(database)
    };
    let url = server::start(settings, open, changed)?;
    if !context.is_quiet {
        print(|out| writeln!(out, "listening on {url}"))?;
    }

    // The last server may have died between a commit and its run.
    let mut retry = (!is_blank).then_some(Duration::ZERO);
    let (mut output, mut failures) = (SyncOutput::new(false, false, context), 0_u32);
    while !context.engine.shutdown.is_requested() {
        wait(changes, retry);
        retry = match sync_once(&mut output, context) {
            Err(Error::Run(RunError::Cancelled)) => break,
            Ok(()) => {
                failures = 0;
                None
            }
            Err(error) => {
                error!("{error}");
                failures = failures.saturating_add(1);
                Some(every::pause(WHEN_FAILED, failures))
            }
        };
        context.engine.shutdown.finish_run();
    }
    Ok(())
}

fn open(may_create: bool, context: &Context) -> Result<Database, Failure> {
    match Database::open(&context.store) {
        Err(ServerError::Missing(_)) if may_create => {
            let _writer = context.store.wait_for_lock()?;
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
fn sync_once(output: &mut SyncOutput, context: &Context) -> Result<(), Error> {
    let options = Options {
        locking: Locking::Wait,
        ..Options::default()
    };
    let outcome = context.sync(&output.load_config()?, options);
    if outcome.is_ok() {
        output.show(&outcome);
    }
    Ok(outcome.and_then(Run::into_result)?)
}

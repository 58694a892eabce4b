//! `serve`: receives SCIM pushes on one thread, and syncs after them on another.

use std::io::Write;
use std::iter;
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use sup_engine::{Locking, Options, Run};
use sup_io::failure::Failure;
use sup_scim::client::pushed::Mirror;
use sup_scim::server::{self, Database, Pushes, ServerError};
use tracing::error;

use super::every;
use super::runs::Runs;
use super::sync_output::SyncOutput;
use super::watch::supervisor::Supervisor;
use crate::context::Context;
use crate::error::Error;
use crate::signals;

/// Doubles with each failure.
const WHEN_FAILED: Duration = Duration::from_secs(1);
/// Whether a run whose targets were still at work has failed.
const LOOK_EVERY: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Arguments {
    /// Start with an empty database if there is none, although a cache exists
    #[arg(long)]
    new_database: bool,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    let (changed, changes) = mpsc::sync_channel(1);
    let (new_database, own, hangup) = (arguments.new_database, context.clone(), changed.clone());
    let work = move || serve(new_database, &Pushes::new(changed), &changes, &own);
    signals::run_until_stopped(&context.engine.shutdown, || _ = hangup.try_send(()), work)
}

fn serve(
    new_database: bool,
    pushes: &Pushes,
    changes: &Receiver<()>,
    context: &Context,
) -> Result<(), Error> {
    let config = context.load_own_config()?;
    let settings = config.pushed().ok_or(Error::NotPushed)?.server.clone();
    let mut is_blank = !context.store.cache_path().exists();
    let open = || {
        let database = open(new_database || is_blank, context)?;
        // Damage shows now, before anything is acknowledged.
        database.scan(|_| {
            is_blank = false;
            Ok(())
        })?;
        Ok(database)
    };
    let url = server::start(settings, open, pushes.clone())?;
    Supervisor::start().ready();
    context.say(|out| writeln!(out, "listening on {url}"))?;

    // The last server may have died between a commit and its run.
    let mut retry = (!is_blank).then(Instant::now);
    let mut runs = Runs::new(SyncOutput::new(false, false, context), context);
    let (mirror, mut failures) = (Rc::default(), 0_u32);
    while !context.engine.shutdown.is_requested() {
        let mut successes = Vec::new();
        let patience = (retry.map(|it| it.saturating_duration_since(Instant::now())))
            .or((!runs.have_all_ended()).then_some(LOOK_EVERY));
        if pushes.wait(changes, patience) || retry.is_some() {
            retry = None;
            if let Err(error) = start(&mut runs, &mirror) {
                error!("{error}");
                successes.push(false);
            }
        }
        successes.extend(iter::from_fn(|| runs.next_ending(Duration::ZERO)).map(|it| it.is_ok()));
        for has_succeeded in successes {
            failures = if has_succeeded {
                0
            } else {
                failures.saturating_add(1)
            };
            if !has_succeeded {
                retry = Some(Instant::now() + every::pause(WHEN_FAILED, failures));
            }
        }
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

/// The configuration is read each time. With an old one, this and a timer's `sync` would undo each
/// other's work.
fn start(runs: &mut Runs, mirror: &Rc<Mirror>) -> Result<(), Error> {
    let options = Options {
        locking: Locking::Wait,
        ..Options::default()
    };
    let config = runs.output().load_config()?;
    if let Some(source) = config.pushed() {
        source.read_through(mirror);
    }
    runs.start(&config, options, |output, outcome| {
        if outcome.is_ok() {
            output.show(&outcome);
        }
        (outcome.and_then(Run::into_result)).inspect_err(|error| error!("{error}"))
    });
    Ok(())
}

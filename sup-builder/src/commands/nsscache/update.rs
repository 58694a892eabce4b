use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use sup_engine::{Options, RunError, Verdict};
use sup_store::StoreError;
use tracing::{error, warn};

use super::exit_status::FAILED;
use super::job::Job;
use crate::commands::sync_output;
use crate::context::print;
use crate::error::Error;
use crate::report;

#[derive(Default, clap::Args)]
pub struct Arguments {
    /// Read the whole source, even if its change marker says that nothing has changed
    #[arg(short, long)]
    full: bool,
    /// Wait this long first
    #[arg(short, long, value_name = "SECONDS", default_value_t = 0)]
    sleep: u32,
    /// Pass the guard, which refuses an empty result or a large loss
    #[arg(long)]
    force_write: bool,
    /// Changes nothing: the lock ends with its holder, which SUP does not signal
    #[arg(long)]
    force_lock: bool,
}

pub fn run(arguments: &Arguments, job: &Job) -> Result<u8, Error> {
    thread::sleep(Duration::from_secs(arguments.sleep.into()));
    let options = Options {
        force: arguments.force_write,
        full: arguments.full,
        ..Options::default()
    };
    // Taken before the fetch, so that an nsscache that is put back misses no change.
    let started = Timestamp::now();
    let ordered = options.force.then(|| job.context.because(None));
    let outcome = (ordered.as_ref().unwrap_or(&job.context)).sync(&job.config, options);
    if arguments.force_lock && matches!(outcome, Err(RunError::Store(StoreError::Busy(_)))) {
        warn!("--force-lock does not end the other run, which has a deadline of its own");
    }
    let run = outcome?;
    sync_output::warn_of(&run);
    if job.is_verbose {
        print(|out| report::write_text(&run, false, out)).unwrap_or_else(|error| error!("{error}"));
    }
    let verdict = run.verdict;
    if verdict == Verdict::StoppedByGuard {
        warn!("under the name nsscache, `update --force-write` passes the guard");
        if job.config.bookkeeping.is_some() {
            let drop_ins = job.context.config_file.with_file_name("sup.d");
            warn!(
                "SUP's own settings, such as [accounts] min_id, go in {}/*.toml",
                drop_ins.display()
            );
        }
    }
    run.into_result()?;
    if let Err(cause) = job
        .timestamps
        .record(started, verdict == Verdict::Published)
    {
        let dir = job.timestamps.dir.display();
        error!("the maps are up to date, but the timestamps in {dir} are not: {cause}");
        return Ok(FAILED);
    }
    Ok(0)
}

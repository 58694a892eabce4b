use std::time::Duration;

use sup_engine::Options;
use sup_model::checked::StatedReason;

use super::{every, sync_output, watch};
use crate::context::{Context, parse_duration};
use crate::error::Error;

#[derive(clap::Args)]
pub struct Arguments {
    /// List what would change, and change nothing
    ///
    /// It marks each refused record with !, each warning with ?, and each step of a target with >.
    /// If the guard refuses, the steps are those that --force would take. Past 20 changes, a real
    /// sync prints only a summary.
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Pass the guard this once, and lift the hold of a rollback
    ///
    /// It also overwrites another publisher's snapshot, and makes a node download its snapshot
    /// again. It accepts an LDAP replica that lags, a pushed.db that has lost changes, and a map
    /// that seems cut short. Read --dry-run first.
    #[arg(long)]
    force: bool,
    /// Why it is forced, for the log
    #[arg(long, value_name = "TEXT", requires = "force")]
    reason: Option<StatedReason>,
    /// Read the whole source, even if its change marker says that nothing has changed
    #[arg(long)]
    full: bool,
    /// Publish nothing if any record is refused
    #[arg(long)]
    strict: bool,
    /// Keep running, with about this pause between runs, such as 60s. SIGHUP reloads
    ///
    /// After each failure the pause doubles, up to 5 minutes. If SIGHUP finds a broken
    /// configuration, the old one stays. On SIGTERM or SIGINT, a run that has begun to write
    /// finishes, and the exit status is 0. --watch treats signals in the same way.
    #[arg(long, value_name = "TIME", value_parser = parse_duration, conflicts_with_all = ["force", "dry_run"])]
    every: Option<Duration>,
    /// Keep running, and sync as soon as the source has news. SIGHUP reloads
    #[arg(long, conflicts_with_all = ["force", "dry_run", "full", "every", "while_busy"])]
    watch: bool,
    /// Sync again at this interval, such as 60s, for as long as a target is still being updated
    ///
    /// This is for a timer that starts no second sync meanwhile, such as systemd's. The exit status
    /// is that of the first run.
    #[arg(long, value_name = "TIME", value_parser = parse_duration, conflicts_with_all = ["force", "dry_run", "every"])]
    while_busy: Option<Duration>,
    /// Print the outcome as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    let &Arguments {
        dry_run,
        force,
        ref reason,
        full,
        strict,
        every,
        watch,
        while_busy,
        json,
    } = arguments;
    let options = Options {
        dry_run,
        force,
        full,
        strict,
        ..Options::default()
    };
    let mut output = sync_output::SyncOutput::new(dry_run, json, context);
    if watch {
        return watch::run(options, output, context);
    }
    if let Some(interval) = every {
        return every::run(interval, options, output, context);
    }
    if let Some(interval) = while_busy {
        return every::while_busy(interval, options, output, context);
    }
    let ordered = force.then(|| context.because(reason.clone()));
    let outcome = (ordered.as_ref().unwrap_or(context)).sync(&output.load_config()?, options);
    output.show(&outcome);
    Ok(outcome?.into_result()?)
}

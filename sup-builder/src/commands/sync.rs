use std::io::Write;
use std::time::Duration;

use super::{Context, every, parse_duration, print};
use crate::config::Config;
use crate::console::Console;
use crate::error::Error;
use crate::pipeline::{self, Options, Run};
use crate::{findings, recorder, report};

#[derive(Default, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub options: Options,
    /// Keep running, with about this pause between runs, such as 60s. SIGHUP reloads
    #[arg(long, value_name = "TIME", value_parser = parse_duration, conflicts_with_all = ["force", "dry_run"])]
    every: Option<Duration>,
    /// Print the outcome as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    if let Some(interval) = arguments.every {
        return every::run(interval, arguments, context);
    }
    let config = load_config(arguments, context)?;
    let outcome = pipeline::run(&config, &context.store, arguments.options, context.console);
    show(&outcome, arguments, true, context.console);
    outcome?.into_result()
}

/// A configuration that does not load is a failed run, which `status` must know of.
pub fn load_config(arguments: &Arguments, context: &Context) -> Result<Config, Error> {
    context.load_own_config().inspect_err(|error| {
        if !arguments.options.dry_run {
            recorder::record_failure(&context.store, error, context.console);
        }
        if arguments.json {
            print(|out| writeln!(out, "{}", report::failure_json(error)))
                .unwrap_or_else(|error| context.console.error(error));
        }
    })
}

/// All of a run's output but its error. One that is no news shows only as JSON.
pub fn show(outcome: &Result<Run, Error>, arguments: &Arguments, is_news: bool, console: Console) {
    if is_news && let Ok(run) = outcome {
        warn(run, console);
    }
    let printed = print(|out| match (outcome, arguments.json) {
        (Ok(run), true) => writeln!(out, "{}", report::json(run)),
        (Err(error), true) => writeln!(out, "{}", report::failure_json(error)),
        (Ok(run), false) if is_news && !console.quiet => {
            report::write_text(run, arguments.options.dry_run, out)
        }
        (_, false) => Ok(()),
    });
    // The exit status is about the cache, and a lost summary does not change what became of it.
    printed.unwrap_or_else(|error| console.error(error));
}

pub fn warn(run: &Run, console: Console) {
    // When the run fails, the warnings are its explanation, so even -q shows them.
    let has_failed = run.verdict.is_stopped();
    let quiet = console.quiet && !has_failed;
    for warning in findings::warnings(&run.findings) {
        Console { quiet }.warn(warning);
    }
    report::warn_of_targets(&run.targets, console);
    for objection in run.objections.iter().filter(|_| !has_failed) {
        console.warn(format_args!(
            "--force passes the guard, although {objection}"
        ));
    }
}

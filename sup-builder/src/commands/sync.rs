use std::io::Write;

use super::{Context, print};
use crate::console::Console;
use crate::error::Error;
use crate::pipeline::{self, Options, Run};
use crate::{findings, report};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: Options,
    /// Print the outcome as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    let (options, console) = (arguments.options, context.console);
    let outcome = (context.load_config())
        .and_then(|config| pipeline::run(&config, &context.store, options, console));
    if let Ok(run) = &outcome {
        warn(run, console);
    }
    let printed = print(|out| match (&outcome, arguments.json) {
        (Ok(run), true) => writeln!(out, "{}", report::json(run)),
        (Err(error), true) => writeln!(out, "{}", report::failure_json(error)),
        (Ok(run), false) if !console.quiet => report::write_text(run, options.dry_run, out),
        (_, false) => Ok(()),
    });
    // The exit status is about the cache, and a lost summary does not change what became of it.
    printed.unwrap_or_else(|error| console.error(error));

    outcome?.into_result()
}

pub fn warn(run: &Run, console: Console) {
    // When the run fails, the warnings are its explanation, so even -q shows them.
    let has_failed = run.verdict.is_stopped();
    let quiet = console.quiet && !has_failed;
    for warning in findings::warnings(&run.findings) {
        Console { quiet }.warn(warning);
    }
    for objection in run.objections.iter().filter(|_| !has_failed) {
        console.warn(format_args!(
            "--force passes the guard, although {objection}"
        ));
    }
}

//! `setup` and `teardown`.

use std::io::{self, Write};

use similar::{ChangeTag, TextDiff};

use super::{Context, print, sync};
use crate::build::build;
use crate::config::Config;
use crate::error::Error;
use crate::node::Switches;
use crate::node::setup::{self, Edit, Outcome};
use crate::pipeline::{self, Options, Run};
use crate::text::Printable;
use crate::{doctor, report};

#[derive(clap::Args)]
pub struct Arguments {
    /// List what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

pub fn setup(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    let (config, console) = (context.load_config()?, context.console);
    let lacks_defaults =
        config.source.is_snapshot() && config.kept_defaults(&context.store).is_none();
    let built = lacks_defaults.then(|| build(&config, None, &context.store, None, console));
    let received = built.transpose()?.and_then(|built| built.received);
    let switches = received.map_or(config.node.switches, |it| it.config.node.switches);
    apply(Some(switches), arguments, context)?;
    if !context.store.is_the_default() {
        console.warn("sshd and sudo ignore SUP_DIR, so they will not see this cache");
    }
    if switches.users
        && let Err(why) = doctor::load_module()
    {
        console.warn(format_args!(
            "{why}. Install libnss-sup, or run `make install`"
        ));
    }
    if !arguments.dry_run && (lacks_defaults || !context.store.cache_path().exists()) {
        first_sync(&config, context).unwrap_or_else(|error| {
            console.error(format_args!(
                "the host is set up, but its first sync failed: {error}"
            ));
        });
    }
    Ok(())
}

pub fn teardown(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    apply(None, arguments, context)
}

fn apply(
    switches: Option<Switches>,
    arguments: &Arguments,
    context: &Context,
) -> Result<(), Error> {
    let console = context.console;
    let outcome = setup::run(switches, &context.store, arguments.dry_run, console)?;
    report::warn_of_targets(std::slice::from_ref(&outcome.report), console);
    let printed = print(|out| {
        if !console.quiet {
            write_changes(&outcome, arguments.dry_run, out)?;
        }
        (outcome.advice.iter()).try_for_each(|advice| writeln!(out, "{advice}"))
    });
    printed.unwrap_or_else(|error| console.error(error));
    outcome
        .report
        .error()
        .map_or(Ok(()), |error| Err(Error::KeyFiles(error)))
}

fn first_sync(config: &Config, context: &Context) -> Result<(), Error> {
    let run = pipeline::run(config, &context.store, Options::default(), context.console)?;
    sync::warn(&run, context.console);
    if !context.console.quiet {
        print(|out| report::write_text(&run, false, out))?;
    }
    Run::into_result(run)
}

fn write_changes(outcome: &Outcome, is_dry_run: bool, out: &mut impl Write) -> io::Result<()> {
    outcome
        .edits
        .iter()
        .try_for_each(|edit| write_edit(edit, out))?;
    report::write_targets(std::slice::from_ref(&outcome.report), is_dry_run, out)?;
    match (
        outcome.edits.is_empty() && outcome.report.changes.is_empty(),
        is_dry_run,
    ) {
        (true, _) => writeln!(out, "No file needs a change."),
        (false, true) => writeln!(out, "Dry run: nothing was changed."),
        (false, false) => Ok(()),
    }
}

fn write_edit(edit: &Edit, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{} {}", edit.verb(), edit.path.display())?;
    let Some(after) = edit.after.as_deref() else {
        return Ok(());
    };
    let diff = TextDiff::from_lines(edit.before.as_deref().unwrap_or_default(), after);
    for change in diff
        .iter_all_changes()
        .filter(|it| it.tag() != ChangeTag::Equal)
    {
        let line = change.value().trim_ascii_end().replace('\t', " ");
        writeln!(out, "  {} {}", change.tag(), Printable(&line))?;
    }
    Ok(())
}

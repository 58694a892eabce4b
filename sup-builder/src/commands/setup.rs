//! `setup` and `teardown`.

use std::io::{self, Write};

use similar::{ChangeTag, TextDiff};
use sup_engine::Options;
use sup_io::text::Printable;
use sup_node::setup::{self, Edit, Outcome};
use sup_node::{NodeSettings, Switches, automount, subids};
use tracing::{error, warn};

use super::sync_output;
use crate::config::Config;
use crate::context::{Context, print};
use crate::error::Error;
use crate::{doctor, report};

#[derive(clap::Args)]
pub struct Arguments {
    /// List what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct SetupArguments {
    #[command(flatten)]
    common: Arguments,
    /// In a node image's chroot: set up only NSS, and leave the rest to each node's first sync
    #[arg(long)]
    image: bool,
}

pub fn setup(arguments: &SetupArguments, context: &Context) -> Result<(), Error> {
    match arguments.image {
        true => setup_image(&arguments.common, context),
        false => setup_host(&arguments.common, context),
    }
}

/// Only nsswitch.conf cannot wait for the boot: before glibc 2.33, a process reads it once.
fn setup_image(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    if context.store.cache_path().exists() {
        return Err(Error::CacheInImage(context.store.folder()));
    }
    apply(Some(Switches::HAND_MADE), arguments, context)
}

fn setup_host(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    let config = context.load_config()?;
    let lacks_defaults =
        config.follows_snapshots() && config.kept_defaults(&context.store).is_none();
    let next = lacks_defaults
        .then(|| context.build(&config).map(|it| it.0))
        .transpose()?;
    let with_defaults =
        next.and_then(|it| Some(it.settings.targets.find::<NodeSettings>()?.switches));
    let switches = with_defaults.unwrap_or(config.node.switches);
    apply(Some(switches), arguments, context)?;
    if !context.store.is_the_default() {
        warn!("sshd and sudo ignore SUP_DIR, so they will not see this cache");
    }
    if switches.users
        && let Err(why) = doctor::load_module(doctor::MODULE)
    {
        warn!("{why}. Install libnss-sup, or run `make install`");
    }
    // It is the sync that writes the automount maps and the sudo rules.
    let needs_sync = lacks_defaults || switches.automount || switches.sudo_rules;
    if !arguments.dry_run && (needs_sync || !context.store.cache_path().exists()) {
        first_sync(&config, context).unwrap_or_else(|error| {
            error!("the host is set up, but its first sync failed: {error}");
        });
    }
    // A sync may replace the cache between two lookups, so a fault has to show twice.
    if switches.users
        && !arguments.dry_run
        && let Some(fault) = unresolved(context).and_then(|_| unresolved(context))
    {
        return Err(Error::Unresolved(fault));
    }
    Ok(())
}

fn unresolved(context: &Context) -> Option<String> {
    let live = context.store.served().ok()?;
    let checked = doctor::unresolved(&live.cache().ok()?);
    checked.unwrap_or_else(|error| {
        warn!("cannot tell whether the cache's users resolve: {error}");
        None
    })
}

pub fn teardown(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    apply(None, arguments, context)
}

fn apply(
    switches: Option<Switches>,
    arguments: &Arguments,
    context: &Context,
) -> Result<(), Error> {
    let (store, is_dry_run) = (&context.store, arguments.dry_run);
    let mut outcome = setup::run(switches, store, is_dry_run)?;
    let wanted = switches.unwrap_or_default();
    let maps = match wanted.automount {
        true => Ok(()),
        false => automount::remove(store, is_dry_run, &mut outcome.report),
    };
    let subids = subids::set_up(wanted.subids, store, is_dry_run, &mut outcome.report);
    report::warn_of_targets(std::slice::from_ref(&outcome.report));
    let printed = print(|out| {
        if !context.is_quiet {
            write_changes(&outcome, arguments.dry_run, out)?;
        }
        (outcome.advice.iter()).try_for_each(|advice| writeln!(out, "{advice}"))
    });
    printed.unwrap_or_else(|error| error!("{error}"));
    subids.map_err(|error| Error::AllBut("subordinate ids", error.to_string()))?;
    maps.map_err(|error| Error::AllBut("automount maps", error.to_string()))?;
    outcome
        .report
        .error()
        .map_or(Ok(()), |error| Err(Error::KeyFiles(error)))
}

fn first_sync(config: &Config, context: &Context) -> Result<(), Error> {
    let run = context.sync(config, Options::default())?;
    sync_output::warn_of(&run);
    context.say(|out| report::write_text(&run, false, out))?;
    Ok(run.into_result()?)
}

fn write_changes(outcome: &Outcome, is_dry_run: bool, out: &mut impl Write) -> io::Result<()> {
    outcome
        .edits
        .iter()
        .try_for_each(|edit| write_edit(edit, out))?;
    if let Some(selection) = &outcome.selection {
        writeln!(out, "run {selection}")?;
    }
    report::write_targets(std::slice::from_ref(&outcome.report), is_dry_run, out)?;
    match (
        outcome.edits.is_empty()
            && outcome.selection.is_none()
            && outcome.report.changes.is_empty(),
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
    let before = edit.before.as_deref().or(edit.model.as_deref());
    let diff = TextDiff::from_lines(before.unwrap_or_default(), after);
    for change in diff
        .iter_all_changes()
        .filter(|it| it.tag() != ChangeTag::Equal)
    {
        let line = change.value().trim_ascii_end().replace('\t', " ");
        writeln!(out, "  {} {}", change.tag(), Printable(&line))?;
    }
    Ok(())
}

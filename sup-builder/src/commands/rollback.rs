use std::io::{self, Write};

use sup_engine::{Rollback, target_failure};
use sup_io::text::counted;
use sup_policy::plan::Plan;
use tracing::{error, warn};

use crate::config::Config;
use crate::context::Context;
use crate::error::Error;
use crate::report;
use crate::why::Why;

#[derive(clap::Args)]
pub struct Arguments {
    /// List what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    #[command(flatten)]
    why: Why,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    match arguments.dry_run {
        true => roll_back(true, context),
        false => context.ordered(&arguments.why, |context| roll_back(false, context)),
    }
}

fn roll_back(dry_run: bool, context: &Context) -> Result<(), Error> {
    let config = context.load_config();
    let done = context
        .engine
        .rollback(config.as_ref().ok().map(Config::setup), dry_run)?;
    if let Err(error) = config {
        warn!("no target follows the rollback until a sync can load the configuration: {error}");
    }
    report::warn_of_targets(&done.targets);
    context
        .say(|out| write_text(&done, dry_run, out))
        .unwrap_or_else(|error| error!("{error}"));
    target_failure(&done.targets).map_or(Ok(()), |error| Err(error.into()))
}

fn write_text(done: &Rollback, is_dry_run: bool, out: &mut impl Write) -> io::Result<()> {
    report::write_plan(&done.plan, out)?;
    report::write_targets(&done.targets, true, out)?;
    // Last, so that it is still on the screen after a long list.
    match &regained(&done.plan)[..] {
        [] => writeln!(out, "Nobody regains access.")?,
        lines => writeln!(out, "These regain access:\n  {}", lines.join("\n  "))?,
    }
    let totals = report::describe(&done.totals);
    if is_dry_run {
        return writeln!(out, "Dry run: would roll back to {totals}.");
    }
    writeln!(
        out,
        "Rolled back to {totals}.\nNo change, and no revocation, is published until `sync --force`."
    )
}

/// A line for each user who gets back a grant, a key or a membership.
fn regained(plan: &Plan) -> Vec<String> {
    let mut gains = std::collections::BTreeMap::<&str, Vec<String>>::new();
    for user in plan.users.added.iter().chain(&plan.users.changed) {
        let keys = user.keys_gained().len();
        let keys = (keys > 0).then(|| counted(keys, "key"));
        for gain in user.raised_to.map(String::from).into_iter().chain(keys) {
            gains.entry(&user.name).or_default().push(gain);
        }
    }
    for group in plan.groups.added.iter().chain(&plan.groups.changed) {
        for member in group.members_gained.iter() {
            let gain = format!("group {}", group.name);
            gains.entry(member).or_default().push(gain);
        }
    }
    let lines = gains
        .iter()
        .map(|(name, gains)| format!("{name}: {}", gains.join(", ")));
    lines.collect()
}

//! `fleet`: which nodes have applied the newest change.

mod backlog;
mod fresh_read;
mod output;
mod progress;

use std::io::Write;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use sup_fleet::publisher::{self, Newest};
use sup_fleet::receipts::{self, Applied, Collector, Goal, Survey};
use sup_model::checked::HostList;
use sup_policy::audit::Cause;
use sup_store::Store;

use crate::config::Config;
use crate::context::{Context, parse_duration, print_json};
use crate::error::Error;
use crate::why::{Why, as_remark};
use backlog::Backlog;
use fresh_read::FreshRead;
use output::Summary;
use progress::Progress;

/// A look that takes longer is followed by a pause as long as itself.
const LOOK_EVERY: Duration = Duration::from_millis(50);
/// Even without `--wait`, for a sync that happens to be publishing.
const GRACE: Duration = Duration::from_secs(5);
const NOTHING_PUBLISHED: &str = "this host has signed no snapshot yet, or none since an upgrade or a restore. Run `sup-builder sync`";

#[derive(clap::Args)]
pub struct Arguments {
    /// Look again until all have it, for at most this long, such as 30s
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    wait: Option<Duration>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Also write the result to this .prom file, for node_exporter
    #[arg(long, value_name = "FILE")]
    metrics: Option<PathBuf>,
    /// Forget the keys of nodes that were reinstalled or retired, such as gpu[001-004]
    #[arg(long, value_name = "HOSTLIST", conflicts_with_all = ["wait", "json", "metrics"])]
    forget: Option<HostList>,
}

/// What the nodes are to have.
#[derive(Clone, Copy, PartialEq)]
enum Awaited {
    Newest,
    /// The list of locks and grants as it is now, whatever else comes or is held back.
    Overrides,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    if let Some(nodes) = &arguments.forget {
        return context.ordered(&Why { reason: None }, |it| forget(nodes, it));
    }
    let (patience, mut has_summary) = (arguments.wait.unwrap_or_default(), false);
    let outcome = survey(Awaited::Newest, patience, context, |summary| {
        has_summary = true;
        match arguments.json {
            true => print_json(|out| writeln!(out, "{}", summary.to_json()))?,
            false => show(summary, context)?,
        }
        (arguments.metrics.iter()).try_for_each(|path| output::write_metrics(Some(summary), path))
    });
    // Or the last good news would stay.
    if let Some(path) = arguments.metrics.as_ref().filter(|_| !has_summary) {
        output::write_metrics(None, path).unwrap_or_else(|error| tracing::error!("{error}"));
    }
    outcome
}

/// For `--wait` after a lock, an unlock or a grant.
pub fn await_overrides(patience: Duration, context: &Context) -> Result<(), Error> {
    survey(Awaited::Overrides, patience, context, |it| {
        show(it, context)
    })
    .map_err(|error| Error::Unconfirmed(error.into()))
}

fn show(summary: &Summary<'_>, context: &Context) -> Result<(), Error> {
    summary.warn();
    context.say(|out| summary.write_text(out))
}

fn collector(config: &Config) -> Result<&Collector, Error> {
    let publisher = config.publisher().ok_or(Error::NoFleet(
        "this host has no [target.snapshot]. Only the publisher knows of the nodes",
    ))?;
    publisher.collector.as_ref().ok_or(Error::NoFleet(
        "no receipts are collected. Set receipts_url under [target.snapshot], and under [source] on each node",
    ))
}

fn goal(newest: Newest) -> Goal {
    Goal {
        newest_change: Applied::new(&newest.stamp.cluster, newest.changed, Some(newest.state)),
        last_signed: newest.stamp.serial,
        wanted: newest.changed,
    }
}

fn survey(
    awaited: Awaited,
    patience: Duration,
    context: &Context,
    show: impl FnOnce(&Summary<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    let (config, began) = (context.load_own_config()?, Instant::now());
    let collector = collector(&config)?;
    if context.store.is_state_closed() {
        return Err(Error::Behind(
            "only root can read the nodes' keys. Run it as root".into(),
        ));
    }
    let mut survey = Survey::new(collector, &context.store)?;
    let awaits_source = awaited == Awaited::Newest && !patience.is_zero();
    let mut fresh_read =
        (awaits_source.then(|| FreshRead::from_now(&context.store))).transpose()?;
    let (mut progress, mut wanted) = (Progress::new(patience, context), None);
    loop {
        let (look_began, read) = (Instant::now(), survey.read());
        // After the receipts, so that none can be of a later serial.
        let store = Store::at(context.store.folder());
        let is_unread = (fresh_read.as_mut()).map_or(Ok(false), |it| it.is_to_come(&store))?;
        let (mut backlog, goal) = (
            Backlog::of(&store, awaited == Awaited::Newest, is_unread)?,
            publisher::newest(&store).map(goal),
        );
        // The lock has gone out, whatever becomes of later changes.
        backlog.unsent.take_if(|_| wanted.is_some());
        let limit = if backlog.is_sending {
            patience.max(GRACE)
        } else {
            patience
        };
        let is_last = began.elapsed() >= limit;
        match (read, goal) {
            (Ok(()), Some(mut goal)) => {
                if awaited == Awaited::Overrides && backlog.unsent.is_none() {
                    goal.wanted = *wanted.get_or_insert(goal.wanted);
                }
                let summary = Summary {
                    census: survey.census(&goal),
                    goal: &goal,
                    backlog: &backlog,
                };
                if is_last || summary.shortfall().is_none() {
                    drop(progress);
                    let (shown, shortfall) = (show(&summary), summary.shortfall());
                    survey.save(&context.store)?;
                    return shown.and(shortfall.map_or(Ok(()), |it| Err(Error::Behind(it))));
                }
                progress.show(&summary.headline());
            }
            (Err(failure), _) if is_last => return Err(failure.into()),
            (Err(failure), _) => progress.show(&failure.to_string()),
            (_, None) if is_last => return Err(Error::Behind(NOTHING_PUBLISHED.into())),
            (_, None) => progress.show(NOTHING_PUBLISHED),
        }
        // The wait may be interrupted.
        if survey.has_new_nodes() {
            survey.save(&context.store)?;
        }
        let pause = look_began.elapsed().max(LOOK_EVERY);
        thread::sleep(pause.min(limit.saturating_sub(began.elapsed())));
    }
}

fn forget(nodes: &HostList, context: &Context) -> Result<(), Error> {
    collector(&context.load_own_config()?)?;
    let writer = context.store.writer()?;
    let _lock = writer.lock_briefly()?;
    let names = receipts::forget(nodes, &context.store, &writer)?;
    if names.is_empty() {
        return Err(Error::NotKnown(nodes.to_string()));
    }
    let done = format!(
        "Forgot the key of {}.",
        HostList::compress(names.iter().map(|it| it.as_str()))
    );
    (context.engine).log_command(&writer, Cause::StateReset, vec![as_remark(&done)], &[]);
    context.say(|out| writeln!(out, "{done} The next receipt brings a new one."))
}

use std::io::{self, Write};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use sup_io::text::{Printable, counted};
use tracing::warn;

use crate::context::{Context, parse_duration, print};
use crate::error::Error;
use crate::escaping::SafeJson;
use crate::health::{self, Health};
use crate::report;

#[derive(clap::Args)]
pub struct Arguments {
    /// Fail if the last good run is longer ago than this, such as 10m
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    max_age: Option<Duration>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    let health = Health::examine(&context.store, arguments.max_age);
    print(|out| match (arguments.json, context.is_quiet) {
        (true, _) => writeln!(SafeJson(out), "{}", to_json(&health)),
        (false, false) => write_text(&health, context.store.is_watched(), out),
        (false, true) => Ok(()),
    })?;
    health.warnings().for_each(|warning| warn!("{warning}"));
    match Vec::from_iter(health.problems.into_iter().map(|problem| problem.message)) {
        problems if problems.is_empty() => Ok(()),
        problems => Err(Error::Unhealthy(problems)),
    }
}

fn write_text(health: &Health, is_watched: bool, out: &mut impl Write) -> io::Result<()> {
    let record = &health.record;
    let when = |time: Option<i64>| {
        time.map_or("unknown".into(), |then| {
            let age = health.now.saturating_sub(then);
            let span = humantime::format_duration(Duration::from_secs(age.unsigned_abs()));
            let side = if age < 0 { "ahead" } else { "ago" };
            format!("{}, {span} {side}", date(then))
        })
    };
    let verdict = if health.problems.is_empty() {
        "healthy"
    } else {
        "NOT healthy"
    };
    let contents = health.totals.as_ref().map(report::describe);
    let last_run =
        (record.last_run.as_ref()).map(|run| format!("{}: {}", when(Some(run.ended)), run.result));
    for (label, value) in [
        ("status", verdict.into()),
        ("generation", record.generation.to_string()),
        ("cache", contents.unwrap_or("none usable".into())),
        (
            "last changed",
            when(record.cache_written.map(|time| time.0)),
        ),
        ("last good run", when(record.last_good_run)),
        ("last run", last_run.unwrap_or("unknown".into())),
        ("refused", counted(record.refused, "record")),
    ] {
        writeln!(out, "{:15}{value}", format!("{label}:"))?;
    }
    for source in &record.sources {
        let (name, word, good) = (&source.name, source.word(), when(source.last_good));
        writeln!(out, "{:15}{name}: {word}, last good {good}", "source:")?;
    }
    if is_watched {
        writeln!(out, "{:15}running", "watch:")?;
    }
    if let Some(it) = health::snapshot(record) {
        let (cluster, signed) = (Printable(&it.cluster), when(Some(it.signed_at)));
        let (label, serial) = ("snapshot:", it.serial);
        writeln!(
            out,
            "{label:15}serial {serial} of {cluster}, signed {signed}"
        )?;
    }
    record.publisher_stuck.iter().try_for_each(|it| {
        let (label, cause, since) = ("publisher:", it.cause.word(), when(Some(it.since)));
        writeln!(out, "{label:15}stuck ({cause}) since {since}")
    })
}

fn to_json(health: &Health) -> Value {
    let record = &health.record;
    let targets =
        (record.targets.iter()).map(|(name, error)| json!({ "name": name, "error": error }));
    json!({
        "healthy": health.problems.is_empty(),
        "problems": health.problems,
        "warnings": Vec::from_iter(health.warnings()),
        "unrevoked": (!health.hides_unrevoked).then(|| health::waiting(record)),
        "running_since": health.unrecorded.running_since.map(date),
        "generation": record.generation,
        "age_seconds": health.age(),
        "last_good_run": record.last_good_run.map(date),
        "last_change": record.cache_written.map(|time| date(time.0)),
        "last_run": record.last_run.as_ref().map(|run| json!({
            "time": date(run.ended),
            "seconds": run.seconds,
            "result": run.result,
            "error": run.error,
        })),
        "consecutive_failures": record.failures_in_a_row,
        "totals": health.totals.as_ref().map(report::totals_json),
        "refused": record.refused,
        "guard": record.objections,
        "sources": Vec::from_iter(record.sources.iter().map(|it| json!({
            "name": it.name,
            "result": it.word(),
            "error": it.error,
            "guard": it.objections,
            "last_good": it.last_good.map(date),
        }))),
        "targets": Vec::from_iter(targets),
        "snapshot": health::snapshot(record).map(|it| json!({
            "cluster": it.cluster,
            "serial": it.serial,
            "signed_at": date(it.signed_at),
            "age_seconds": health.now.saturating_sub(it.signed_at),
        })),
        "publisher_stuck": record.publisher_stuck.as_ref().map(|it| json!({
            "cause": it.cause.word(),
            "since": date(it.since),
            "detail": it.detail(),
        })),
        "held_since": health.held_since.map(|since| since.to_string()),
    })
}

fn date(second: i64) -> String {
    Timestamp::from_second(second)
        .unwrap_or_default()
        .to_string()
}

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use sup_cache::Record;
use sup_engine::Options;
use sup_io::text::{self, Printable, counted, lossy};
use sup_node::setup::nsswitch::{FILE as NSSWITCH, Line, SERVICE};
use tracing::{error, warn};

use super::job::Job;
use crate::error::Error;

/// Returns the number of problems.
pub fn run(job: &Job) -> u8 {
    let mut problems = check_nsswitch(job);
    let mut count = |outcome: Result<u8, Error>| {
        problems = problems.saturating_add(outcome.unwrap_or_else(|error| {
            error!("{error}");
            1
        }));
    };
    count(check_source(job).map(|()| 0));
    count(
        job.context
            .store
            .check()
            .map_err(Error::from)
            .and_then(|_| check_visibility(job)),
    );
    problems
}

/// Returns the number of maps that nsswitch.conf does not look up in a cache.
pub fn check_nsswitch(job: &Job) -> u8 {
    let nsswitch = text::read(Path::new(NSSWITCH)).unwrap_or_default();
    let mut problems = 0;
    for map in ["passwd", "group", "shadow", "netgroup"] {
        let line = Line::find(&nsswitch, map);
        // libnss-cache has no netgroups: glibc reads that text map itself.
        let reader = if map == "netgroup" { "files" } else { "cache" };
        let place = line.and_then(|it| it.place_of(SERVICE).or(it.place_of(reader)));
        if job.maps.iter().any(|it| it == map) && place.is_none() {
            warn!("{NSSWITCH} names neither `sup` nor `{reader}` for {map}");
            problems += 1;
        }
    }
    problems
}

fn check_source(job: &Job) -> Result<(), Error> {
    let options = Options {
        dry_run: true,
        ..Options::default()
    };
    Ok(job.context.sync(&job.config, options)?.into_result()?)
}

/// Returns the number of maps with entries that the system does not list.
fn check_visibility(job: &Job) -> Result<u8, Error> {
    let live = job.context.store.served()?;
    let cache = live.cache()?;
    let users: Result<Vec<_>, _> = cache
        .users()
        .iter()
        .map(|it| it.map(|user| user.name()))
        .collect();
    let groups: Result<Vec<_>, _> = cache
        .groups()
        .iter()
        .map(|it| it.map(|group| group.name()))
        .collect();
    let mut problems = 0;
    for (map, names) in [("passwd", users), ("group", groups)] {
        if !job.maps.iter().any(|it| it == map) {
            continue;
        }
        let listing = Command::new("getent")
            .arg(map)
            .output()
            .map(|it| it.stdout)
            .unwrap_or_default();
        let lines = listing.split(|&byte| byte == b'\n');
        let listed: HashSet<_> = lines
            .filter_map(|line| line.split(|&byte| byte == b':').next())
            .collect();
        let mut missing = names.map_err(|error| live.flawed(error))?;
        missing.retain(|name| !listed.contains(name));
        if let Some(first) = missing.first() {
            let (how_many, first) = (counted(missing.len(), "cached name"), lossy(first));
            warn!(
                "`getent {map}` lacks {how_many}, such as {}",
                Printable(&first)
            );
            problems += 1;
        }
    }
    Ok(problems)
}

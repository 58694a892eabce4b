//! `lock`, `unlock` and `grant`.

mod listing;
mod outcome;

use std::time::Duration;

use jiff::Timestamp;
use sup_engine::{Request, RunError};
use sup_model::checked::HostList;
use sup_model::overrides::Effect;
use tracing::error;

use super::fleet;
use crate::context::{Context, parse_duration};
use crate::error::Error;
use crate::why::Why;

const MOST_SECONDS: i64 = 3653 * 86_400;
const USUAL_WAIT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
struct Wait {
    /// Wait until every node has applied it, as `fleet --wait` does. Default: 60s
    #[arg(long, value_name = "TIME")]
    wait: Option<Option<String>>,
}

#[derive(clap::Args)]
pub struct Lock {
    /// Whom to lock
    #[arg(required_unless_present_any = ["list", "wait"])]
    name: Option<String>,
    #[command(flatten)]
    why: Why,
    /// When the lock runs out, such as 24h or 2030-01-31T17:00:00Z. Default: never
    #[arg(long, value_name = "TIME", value_parser = parse_until)]
    until: Option<i64>,
    /// Also end their processes and jobs, on every node
    #[arg(long)]
    end: bool,
    #[command(flatten)]
    wait: Wait,
    /// List the locks
    #[arg(long, conflicts_with_all = ["name", "reason", "until", "end", "wait"])]
    list: bool,
    /// With --list, print one JSON array
    #[arg(long, conflicts_with_all = ["name", "wait"])]
    json: bool,
}

#[derive(clap::Args)]
pub struct Unlock {
    /// Whose lock to lift
    #[arg(required_unless_present = "wait")]
    name: Option<String>,
    #[command(flatten)]
    why: Why,
    #[command(flatten)]
    wait: Wait,
}

#[derive(clap::Args)]
pub struct Grant {
    /// Whom to let in
    #[arg(required_unless_present_any = ["list", "remove", "wait"])]
    name: Option<String>,
    /// When the grant runs out, such as 24h or 2030-01-31T17:00:00Z
    #[arg(long, value_name = "TIME", value_parser = parse_until, required_unless_present_any = ["list", "remove"])]
    until: Option<i64>,
    /// Give sudo as well as login
    #[arg(long)]
    sudo: bool,
    /// Only on these hosts, such as login1,gpu[001-004]. Default: on all
    #[arg(long, value_name = "HOSTLIST")]
    nodes: Option<HostList>,
    #[command(flatten)]
    why: Why,
    #[command(flatten)]
    wait: Wait,
    /// List the grants
    #[arg(long, conflicts_with_all = ["name", "until", "sudo", "nodes", "reason", "remove", "wait"])]
    list: bool,
    /// With --list, print one JSON array
    #[arg(long, conflicts_with_all = ["name", "remove", "wait"])]
    json: bool,
    /// Take this person's grant back
    #[arg(long, value_name = "NAME", conflicts_with_all = ["name", "until", "sudo", "nodes"])]
    remove: Option<String>,
}

pub fn lock(arguments: &Lock, context: &Context) -> Result<(), Error> {
    if arguments.list {
        return listing::list(|it| !it.is_grant(), arguments.json, context);
    }
    let (ends_work, until) = (arguments.end, arguments.until);
    let effect = Effect::Lock { ends_work };
    let (name, request) = (arguments.name.as_deref(), Request::Place { effect, until });
    carry_out(name, request, &arguments.why, &arguments.wait, context)
}

pub fn unlock(arguments: &Unlock, context: &Context) -> Result<(), Error> {
    let Unlock { name, why, wait } = arguments;
    carry_out(name.as_deref(), Request::Unlock, why, wait, context)
}

pub fn grant(arguments: &Grant, context: &Context) -> Result<(), Error> {
    if arguments.list {
        return listing::list(Effect::is_grant, arguments.json, context);
    }
    let (sudo, nodes, until) = (arguments.sudo, arguments.nodes.clone(), arguments.until);
    let effect = Effect::Grant { sudo, nodes };
    let (name, request) = match &arguments.remove {
        Some(name) => (Some(&**name), Request::RemoveGrant),
        None => (arguments.name.as_deref(), Request::Place { effect, until }),
    };
    carry_out(name, request, &arguments.why, &arguments.wait, context)
}

fn carry_out(
    name: Option<&str>,
    request: Request,
    why: &Why,
    Wait { wait }: &Wait,
    context: &Context,
) -> Result<(), Error> {
    let (name, patience) = match (name, wait) {
        (Some(name), Some(Some(time))) => {
            let wrong = |why| Error::Usage(format!("--wait {why}. Nothing was changed"));
            (name, Some(parse_duration(time).map_err(wrong)?))
        }
        (Some(name), wait) => (name, wait.is_some().then_some(USUAL_WAIT)),
        // As in `lock --wait alice`.
        (None, Some(Some(name))) => (&**name, Some(USUAL_WAIT)),
        (None, _) => return Err(Error::Usage("a NAME is required. See --help".into())),
    };
    let done = context.ordered(why, |context| outcome::carry_out(name, request, context));
    match (&done, patience) {
        (Ok(()), Some(patience)) => fleet::await_overrides(patience, context),
        // The nodes need not wait for Slurm.
        (Err(Error::Run(RunError::Targets(_))), Some(patience)) => {
            fleet::await_overrides(patience, context).unwrap_or_else(|error| error!("{error}"));
            done
        }
        _ => done,
    }
}

fn parse_until(text: &str) -> Result<i64, String> {
    until(text.trim(), Timestamp::now())
}

/// Part of a second counts as a whole one, so that `5s` is never less.
fn until(text: &str, now: Timestamp) -> Result<i64, String> {
    let end = match humantime::parse_duration(text) {
        Ok(length) => Ok(now.saturating_add(length).unwrap_or(Timestamp::MAX)),
        Err(_) => text.parse::<Timestamp>(),
    };
    let end = end.map_err(|_| {
        "must be a length with its unit, such as 24h, or a time with its zone, such as \
         2030-01-31T17:00:00Z or 2030-01-31T18:00:00+01:00"
    })?;
    if end <= now {
        return Err(format!("must be in the future, and it is now {now:.0}"));
    }
    if end.as_second() - now.as_second() > MOST_SECONDS {
        return Err("must be within ten years".into());
    }
    Ok(end.as_second() + i64::from(end.subsec_nanosecond() > 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_a_length_or_an_instant_with_its_zone() {
        let now: Timestamp = "2030-01-01T00:00:00.5Z".parse().unwrap();
        for (text, seconds) in [
            ("5s", 6),
            ("1h 30m", 5401),
            ("2days", 172_801),
            ("2030-01-01T01:00:00Z", 3600),
            ("2030-01-01t02:00:00+01:00", 3600),
            ("2030-01-01 01:00:00z", 3600),
        ] {
            assert_eq!(until(text, now), Ok(now.as_second() + seconds), "{text}");
        }
        for (text, fault) in [
            ("24", "its unit"),
            ("2030-02-01", "its zone"),
            ("2030-02-01T10:00:00", "its zone"),
            ("-1h", "its unit"),
            ("0s", "in the future"),
            ("2029-12-31T23:00:00Z", "in the future"),
            ("11y", "ten years"),
            ("99999999999y", "ten years"),
        ] {
            assert!(until(text, now).unwrap_err().contains(fault), "{text}");
        }
    }
}

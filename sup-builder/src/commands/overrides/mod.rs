//! `lock`, `unlock` and `grant`.

mod listing;
mod outcome;

use jiff::Timestamp;
use sup_engine::Request;
use sup_model::checked::HostList;
use sup_model::overrides::Effect;

use crate::context::Context;
use crate::error::Error;
use crate::why::Why;

const MOST_SECONDS: i64 = 3653 * 86_400;

#[derive(clap::Args)]
pub struct Lock {
    /// Whom to lock
    #[arg(required_unless_present = "list")]
    name: Option<String>,
    #[command(flatten)]
    why: Why,
    /// When the lock runs out, such as 24h or 2030-01-31T17:00:00Z. Default: never
    #[arg(long, value_name = "TIME", value_parser = parse_until)]
    until: Option<i64>,
    /// Also end their processes and jobs, on every node
    #[arg(long)]
    end: bool,
    /// List the locks
    #[arg(long, conflicts_with_all = ["name", "reason", "until", "end"])]
    list: bool,
    /// With --list, print one JSON array
    #[arg(long, conflicts_with = "name")]
    json: bool,
}

#[derive(clap::Args)]
pub struct Unlock {
    /// Whose lock to lift
    name: String,
    #[command(flatten)]
    why: Why,
}

#[derive(clap::Args)]
pub struct Grant {
    /// Whom to let in
    #[arg(required_unless_present_any = ["list", "remove"])]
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
    /// List the grants
    #[arg(long, conflicts_with_all = ["name", "until", "sudo", "nodes", "reason", "remove"])]
    list: bool,
    /// With --list, print one JSON array
    #[arg(long, conflicts_with_all = ["name", "remove"])]
    json: bool,
    /// Take this person's grant back
    #[arg(long, value_name = "NAME", conflicts_with_all = ["name", "until", "sudo", "nodes"])]
    remove: Option<String>,
}

pub fn lock(arguments: &Lock, context: &Context) -> Result<(), Error> {
    let Some(name) = &arguments.name else {
        return listing::list(|it| !it.is_grant(), arguments.json, context);
    };
    let (ends_work, until) = (arguments.end, arguments.until);
    let effect = Effect::Lock { ends_work };
    carry_out(
        name,
        Request::Place { effect, until },
        &arguments.why,
        context,
    )
}

pub fn unlock(arguments: &Unlock, context: &Context) -> Result<(), Error> {
    carry_out(&arguments.name, Request::Unlock, &arguments.why, context)
}

pub fn grant(arguments: &Grant, context: &Context) -> Result<(), Error> {
    let (why, until) = (&arguments.why, arguments.until);
    match (&arguments.name, &arguments.remove) {
        (Some(name), _) => {
            let (sudo, nodes) = (arguments.sudo, arguments.nodes.clone());
            let effect = Effect::Grant { sudo, nodes };
            carry_out(name, Request::Place { effect, until }, why, context)
        }
        (None, Some(name)) => carry_out(name, Request::RemoveGrant, why, context),
        (None, None) => listing::list(Effect::is_grant, arguments.json, context),
    }
}

fn carry_out(name: &str, request: Request, why: &Why, context: &Context) -> Result<(), Error> {
    context.ordered(why, |context| outcome::carry_out(name, request, context))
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

use std::io::{self, Write};
use std::time::Duration;

use serde_json::json;
use sup_engine::{Level, Observation};

use crate::context::{Context, parse_duration, print};
use crate::doctor;
use crate::error::Error;
use crate::escaping::{SafeJson, safe_text};

#[derive(clap::Args)]
pub struct Arguments {
    /// How long ago the last good run may be
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "1h")]
    max_age: Duration,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    let found = doctor::examine(context, arguments.max_age);
    let problems = found.iter().filter(|it| it.level == Level::Problem).count();
    print(|out| {
        if arguments.json {
            return writeln!(
                SafeJson(out),
                "{}",
                json!({ "healthy": problems == 0, "checks": found })
            );
        }
        let mut shown = found
            .iter()
            .filter(|it| !context.is_quiet || it.level == Level::Problem);
        shown.try_for_each(|observation| write_text(observation, out))
    })?;
    if problems > 0 {
        Err(Error::Problems(problems))
    } else {
        Ok(())
    }
}

fn write_text(observation: &Observation, out: &mut impl Write) -> io::Result<()> {
    let level = match observation.level {
        Level::Ok => "ok",
        Level::Warning => "warning",
        Level::Problem => "PROBLEM",
    };
    writeln!(
        out,
        "{level:8} {}: {}",
        observation.check,
        safe_text(&observation.message)
    )?;
    (observation.remedy.as_deref().map(safe_text).iter())
        .try_for_each(|remedy| writeln!(out, "{:8} remedy: {remedy}", ""))
}

use std::io::Write;

use sup_policy::audit::Entry;

use crate::context::{Context, print};
use crate::error::Error;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only what concerns this user or group
    name: Option<String>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    let lines = context.store.log_lines()?;
    let mut failure = None;
    print(|out| {
        for line in lines.map_while(|line| line.map_err(|error| failure = Some(error)).ok()) {
            // A line that does not parse was torn by a crash, and has been written again.
            let entry = serde_json::from_slice::<Entry>(&line).ok();
            let entry = match &arguments.name {
                Some(name) => entry.and_then(|entry| entry.about(name)),
                None => entry,
            };
            match entry {
                Some(entry) if arguments.json => {
                    writeln!(out, "{}", serde_json::to_string(&entry)?)?;
                }
                Some(entry) => writeln!(out, "{entry}")?,
                None => {}
            }
        }
        Ok(())
    })?;
    failure.map_or(Ok(()), |error| Err(error.into()))
}

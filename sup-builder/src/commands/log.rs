use std::io::Write;

use sup_policy::audit::Entry;

use crate::context::{Context, print};
use crate::error::Error;
use crate::escaping::SafeJson;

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
            let entries = serde_json::from_slice::<Entry>(&line).into_iter();
            let entries = entries.flat_map(Entry::unfold);
            for entry in entries.filter_map(|entry| match &arguments.name {
                Some(name) => entry.about(name),
                None => Some(entry),
            }) {
                match arguments.json {
                    true => writeln!(SafeJson(&mut *out), "{}", serde_json::to_string(&entry)?)?,
                    false => writeln!(out, "{entry}")?,
                }
            }
        }
        Ok(())
    })?;
    failure.map_or(Ok(()), |error| Err(error.into()))
}

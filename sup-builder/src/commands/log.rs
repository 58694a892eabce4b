use std::io::Write;

use sup_policy::audit::{Entry, with_serials};

use crate::context::{Context, print};
use crate::error::Error;
use crate::escaping::{SafeJson, safe_text};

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
        let lines = lines.map_while(|line| line.map_err(|error| failure = Some(error)).ok());
        let entries = with_serials(lines.filter_map(|line| Some(((), Entry::parse(&line)?))));
        let entries = entries.flat_map(|(_, entry)| entry.unfold());
        for entry in entries.filter_map(|entry| match &arguments.name {
            Some(name) => entry.about(name),
            None => Some(entry),
        }) {
            match arguments.json {
                true => writeln!(SafeJson(&mut *out), "{}", serde_json::to_string(&entry)?)?,
                false => writeln!(out, "{}", safe_text(&entry.to_string()))?,
            }
        }
        Ok(())
    })?;
    failure.map_or(Ok(()), |error| Err(error.into()))
}

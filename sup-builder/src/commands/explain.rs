use std::io::Write;

use crate::context::{Context, print, print_json};
use crate::error::Error;
use crate::escaping::safe_text;
use crate::explain;

#[derive(clap::Args)]
pub struct Arguments {
    /// A user's or a group's name, an id, or a path that may be automounted
    name: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    let report = explain::explain(&arguments.name, context)?;
    match arguments.json {
        true => print_json(|out| writeln!(out, "{}", report.to_json())),
        false => print(|out| out.write_all(safe_text(&report.to_string()).as_bytes())),
    }
}

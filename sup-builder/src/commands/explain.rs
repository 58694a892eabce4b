use std::io::Write;

use crate::context::{Context, print};
use crate::error::Error;
use crate::explain;

#[derive(clap::Args)]
pub struct Arguments {
    /// A user's or a group's name, or an id
    name: String,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    let config = context.load_config()?;
    let text = explain::explain(&arguments.name, &config, context)?;
    print(|out| out.write_all(text.as_bytes()))
}

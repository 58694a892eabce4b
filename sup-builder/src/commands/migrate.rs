use std::path::PathBuf;

use super::{Context, print};
use crate::config::{self, Config, ConfigError, Place};
use crate::console::Console;
use crate::error::Error;
use crate::foreign::{Format, Weight};

#[derive(clap::Args)]
pub struct Arguments {
    /// The file to convert. Its content tells which kind it is
    file: PathBuf,
}

pub fn run(Arguments { file }: &Arguments, context: &Context) -> Result<(), Error> {
    let text = config::read_file(file)?;
    let format = Format::of(&text).ok_or_else(|| ConfigError::Malformed {
        place: Place::new(&file.as_path().into(), None),
        why: "this is not an nsscache.conf with [DEFAULT], an sssd.conf with [domain/NAME], \
              or Helm values with `nsscache:`"
            .into(),
    })?;
    let mut translation = format.translate(file, &text)?;
    translation.redact();
    Config::check(file, translation.table.clone())?;
    for remark in &translation.remarks {
        let quiet = context.console.quiet && remark.weight != Weight::AccessGap;
        Console { quiet }.warn(format_args!("{}: {remark}", remark.weight.heading()));
    }
    print(|out| translation.render(format, out))
}

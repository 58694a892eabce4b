use std::path::PathBuf;

use sup_config::{ConfigError, Place};
use sup_migrate::{Format, Weight};
use tracing::warn;

use crate::config::Config;
use crate::context::print;
use crate::diagnostics::ALWAYS;
use crate::error::Error;

#[derive(clap::Args)]
pub struct Arguments {
    /// The file to convert. Its content tells which kind it is
    file: PathBuf,
}

pub fn run(Arguments { file }: &Arguments) -> Result<(), Error> {
    let text = sup_config::read_file(file)?;
    let format = Format::of(&text).ok_or_else(|| ConfigError::Malformed {
        place: Place::new(&file.as_path().into(), None),
        why: "this is not an nsscache.conf with [DEFAULT], an sssd.conf with [domain/NAME], \
              or Helm values with `nsscache:`"
            .into(),
    })?;
    let mut translation = format.translate(file, &text)?;
    let translate = |text: &str| format.translate(file, text).map(|it| it.table);
    sup_config::warn_of_latin1(&text, &translation.table, translate);
    translation.redact();
    Config::check(file, translation.table.clone())?;
    for remark in &translation.remarks {
        match remark.weight {
            Weight::AccessGap => warn!(target: ALWAYS, "{}: {remark}", remark.weight.heading()),
            _ => warn!("{}: {remark}", remark.weight.heading()),
        }
    }
    print(|out| translation.render(format, out))
}

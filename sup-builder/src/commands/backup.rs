//! `backup` and `restore`.

use std::io::Write;
use std::path::PathBuf;

use sup_backup::{Host, Restore};
use sup_config::ConfigError;
use sup_io::failure::Failure;
use tracing::warn;

use crate::context::Context;
use crate::error::Error;
use crate::why::Why;

#[derive(clap::Args)]
pub struct BackupArguments {
    /// It gets mode 0600, and replaces an earlier backup in one step
    file: PathBuf,
}

#[derive(clap::Args)]
pub struct RestoreArguments {
    file: PathBuf,
    /// The key that the nodes trust, if the publisher's signing key is lost too
    #[arg(long, value_name = "KEY")]
    public_key: Option<String>,
    /// If no copy of the published snapshot is left. Later locks and ids are then lost
    #[arg(long, conflicts_with = "public_key")]
    without_snapshot: bool,
    #[command(flatten)]
    why: Why,
}

pub fn backup(BackupArguments { file }: &BackupArguments, context: &Context) -> Result<(), Error> {
    let parts = sup_backup::back_up(&context.store, file).map_err(Failure::from)?;
    context.say(|out| writeln!(out, "Wrote {}: {}.", file.display(), parts.join(", ")))
}

pub fn restore(arguments: &RestoreArguments, context: &Context) -> Result<(), Error> {
    context.ordered(&arguments.why, |context| {
        restore_and_tell(arguments, context)
    })
}

fn restore_and_tell(arguments: &RestoreArguments, context: &Context) -> Result<(), Error> {
    let config = match context.load_own_config() {
        Err(Error::Config(ConfigError::NoFile(_))) => None,
        config => Some(config?),
    };
    let restore = Restore {
        engine: &context.engine,
        host: config.as_ref().map(|config| Host {
            config,
            upstream: config.input.upstream(),
            takes_pushes: config.pushed().is_some(),
        }),
        without_snapshot: arguments.without_snapshot,
        public_key: arguments.public_key.as_deref(),
    };
    let done = restore.run(&arguments.file).map_err(Failure::from)?;
    done.warnings.iter().for_each(|it| warn!("{it}"));
    context.say(|out| {
        for (first, rest) in done.remarks.iter().filter_map(|it| it.split_at_checked(1)) {
            writeln!(out, "{}{rest}.", first.to_uppercase())?;
        }
        if let Some(aside) = &done.aside {
            writeln!(out, "What it replaced is in {}.", aside.display())?;
        }
        writeln!(out, "Nothing is published yet. Run `sup-builder sync`.")
    })
}

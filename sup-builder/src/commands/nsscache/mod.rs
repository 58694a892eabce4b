//! The command line under the name `nsscache`, for the cron jobs and scripts that call it.

mod exit_status;
mod job;
mod status;
mod timestamps;
mod update;
mod verify;

use std::env;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{Parser, Subcommand};
use sup_io::text::Printable;
use tracing::error;

use crate::context::Context;
use crate::error::Error;
use exit_status::{
    FAILED, NO_COMMAND, SOURCE_UNAVAILABLE, UNKNOWN_COMMAND, WRONG_USAGE, exit_status,
};
use job::Job;
use timestamps::Timestamps;

const CONFIG_VARIABLE: &str = "NSSCACHE_CONFIG";
const USUAL_CONFIG: &str = "/etc/nsscache.conf";
/// Those of a sup.toml.
const USUAL_MAPS: [&str; 4] = ["passwd", "group", "shadow", "sshkey"];

/// SUP, standing in for nsscache. It publishes its own cache and nsscache's text maps.
#[derive(Parser)]
#[command(name = "nsscache", version = concat!("(SUP) ", env!("CARGO_PKG_VERSION")))]
struct Cli {
    /// An nsscache.conf or a sup.toml [default: $NSSCACHE_CONFIG, /etc/nsscache.conf, /etc/sup/sup.toml]
    #[arg(short, long, global = true, value_name = "FILE")]
    config_file: Option<PathBuf>,
    /// Print what an update changed
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
    /// The same as --verbose
    #[arg(short, long, global = true)]
    debug: bool,
    /// Print no warnings, unless the run fails
    #[arg(short, long, global = true)]
    quiet: bool,
    /// A map of the configuration; may be repeated. An update always writes all of them
    #[arg(short, long = "map", global = true, value_name = "MAP")]
    maps: Vec<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Fetch from the source and publish every map
    Update(update::Arguments),
    /// Check nsswitch.conf, the source and the caches. The exit status counts the problems
    Verify,
    /// Print when each map was last changed and updated
    Status(status::Arguments),
    /// Check nsswitch.conf, and then update
    Repair,
}

pub fn is_invoked() -> bool {
    (env::args_os().next()).is_some_and(|name| Path::new(&name).ends_with("nsscache"))
}

/// Returns the exit status.
pub fn main() -> u8 {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return report_usage(&error),
    };
    let context = Context::start(cli.config_file.unwrap_or_else(default_config), cli.quiet);
    let fail = |error: Error| {
        error!("{error}");
        exit_status(&error)
    };
    let config = match context.load_config() {
        Ok(config) => config,
        Err(error) => return fail(error),
    };
    let bookkeeping = config.bookkeeping.as_ref();
    let known =
        bookkeeping.map_or_else(|| USUAL_MAPS.map(String::from).into(), |it| it.maps.clone());
    if let Some(unknown) = cli.maps.iter().find(|map| !known.contains(map)) {
        let (unknown, known) = (Printable(unknown), known.join(", "));
        error!("`{unknown}` is not among the configured maps: {known}");
        return FAILED;
    }
    let dir = bookkeeping.and_then(|it| it.timestamp_dir.clone());
    let job = Job {
        maps: if cli.maps.is_empty() {
            known.clone()
        } else {
            cli.maps
        },
        timestamps: Timestamps {
            dir: dir.unwrap_or_else(|| context.store.cache_path().with_file_name("timestamps")),
            maps: known,
            automount_master: bookkeeping.and_then(|it| it.automount_master.clone()),
        },
        is_verbose: cli.verbose > 0 || cli.debug,
        context,
        config,
    };
    match cli.command {
        Command::Update(arguments) => update::run(&arguments, &job).unwrap_or_else(fail),
        Command::Verify => verify::run(&job),
        Command::Status(arguments) => status::run(&arguments, &job).unwrap_or_else(fail),
        Command::Repair => {
            verify::check_nsswitch(&job);
            // nsscache's repair has no status of its own for a source that is down.
            match update::run(&update::Arguments::default(), &job).unwrap_or_else(fail) {
                SOURCE_UNAVAILABLE => FAILED,
                status => status,
            }
        }
    }
}

fn report_usage(error: &clap::Error) -> u8 {
    // A closed stream is no reason for another status.
    let _ = error.print();
    match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => 0,
        ErrorKind::MissingSubcommand | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            NO_COMMAND
        }
        ErrorKind::InvalidSubcommand => UNKNOWN_COMMAND,
        _ => WRONG_USAGE,
    }
}

fn default_config() -> PathBuf {
    let named = env::var_os(CONFIG_VARIABLE).filter(|it| !it.is_empty());
    let has_moved =
        || !Path::new(USUAL_CONFIG).exists() && Path::new(crate::config::DEFAULT_FILE).exists();
    named.map_or_else(
        || {
            if has_moved() {
                crate::config::DEFAULT_FILE
            } else {
                USUAL_CONFIG
            }
            .into()
        },
        PathBuf::from,
    )
}

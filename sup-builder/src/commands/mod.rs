//! The command line, with a file for each command.

mod ask_pam;
mod backup;
mod check;
mod config;
mod doctor;
mod every;
mod explain;
mod first_login;
mod fleet;
mod generate;
mod id_lists;
mod ids;
mod keygen;
mod keys;
mod kyverno;
mod log;
mod migrate;
mod nsscache;
mod overrides;
mod rollback;
mod runs;
mod serve;
mod setup;
mod show;
mod state;
mod status;
mod sync;
mod sync_output;
mod verify;
mod watch;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use sup_node::homes::worker;
use tracing::error;

use crate::config::DEFAULT_FILE;
use crate::context::Context;
use crate::error::Error;
use crate::{receipts, watchdog};

/// Fetches an organisation's users and groups, and publishes the cache that libnss_sup.so.2
/// answers from.
#[derive(Parser)]
#[command(
    version,
    after_help = "The cache is in /var/lib/sup, or in the folder that SUP_DIR names."
)]
struct Cli {
    /// The configuration, a sup.toml or an nsscache.conf; sup.d/*.toml beside it is read too
    #[arg(short, long, global = true, value_name = "FILE", default_value = DEFAULT_FILE)]
    config: PathBuf,
    /// Print nothing but errors, as for cron
    #[arg(short, long, global = true)]
    quiet: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Fetch from the source and publish the cache
    #[command(
        after_help = "Exit status: 0 done or nothing to do, 1 failed with the cache untouched, \
                            2 wrong usage or configuration, 3 refused by the guard or held by a rollback, \
                            4 published but a target failed."
    )]
    Sync(sync::Arguments),
    /// Receive users and groups that a provider pushes over SCIM, and sync after each change
    Serve(serve::Arguments),
    /// Say whether all is well. Exit status 1 if not, so that it serves as a probe
    ///
    /// It needs no configuration, and anybody may run it. Only root sees names, the text of errors,
    /// and a lock or grant that was interrupted.
    Status(status::Arguments),
    /// Say which nodes have applied the newest change, and which lag, fail or are silent
    #[command(
        after_help = "Exit status: 0 all have it, 1 not all, 2 wrong usage or configuration."
    )]
    Fleet(fleet::Arguments),
    /// Park one person now, whatever the source says
    #[command(
        after_help = "Exit status: 0 done, 1 failed, 2 wrong usage or no such person, \
                            4 locked on this host, but a target failed or --wait ran out."
    )]
    Lock(overrides::Lock),
    /// Lift a lock
    Unlock(overrides::Unlock),
    /// Let one person in for a time
    Grant(overrides::Grant),
    /// Print who gained or lost what, when, and who ordered it
    Log(log::Arguments),
    /// Go back to the previous generation, and stay there until `sync --force`
    ///
    /// Locks and grants stay as they are, and no id is freed. Only one earlier generation is kept,
    /// so a second rollback exits 1. If it is interrupted, run it again.
    Rollback(rollback::Arguments),
    /// Print entries from the cache, as getent would
    ///
    /// It works whether or not NSS is set up. It shows no password hash, and does not expand nested
    /// netgroups.
    Show(show::Arguments),
    /// Print a user's SSH keys, for sshd's AuthorizedKeysCommand
    Keys(keys::Arguments),
    /// Check the whole cache: mode, owner, checksum, records and indexes
    Verify,
    /// Check the configuration, and print each effective setting with where it came from
    ///
    /// It reads no secret and asks no server. The output is itself a sup.toml, with REPLACE-ME in
    /// place of anything that may be secret.
    Config(config::Arguments),
    /// Say whether somebody may log in here, and why. It asks no source
    ///
    /// Yes means that the account resolves, is neither parked nor expired, and has a shell that
    /// starts. They still need a key or a password. Only `explain` also looks at sshd's rules, such
    /// as AllowGroups.
    ///
    /// It cannot tell for a local account, for a name that another NSS service answers, or once the
    /// snapshot is past max_age. On a host with password hashes, it needs root.
    #[command(after_help = "Exit status: 0 yes, 1 no, 2 cannot tell.")]
    Check(check::Arguments),
    /// Say why a name does or does not resolve, and what stops its login
    ///
    /// Run it as root, on the host where the login fails. On the host that reads the source, NAME
    /// may also be the name there, a SCIM userName or a DN. It does not see PAM modules such as
    /// pam_access, or sshd's rules for a client's address.
    Explain(explain::Arguments),
    /// List, release, export or import the ledger's ids
    #[command(subcommand)]
    Ids(ids::Command),
    /// List, print or reset what SUP remembers between runs
    #[command(subcommand)]
    State(state::Command),
    /// Write all that no sync could make again into one file, which holds no secret
    ///
    /// The file has the ledger, the locks and grants, the log, the pushed records, the hook's
    /// events, the record of what SUP made in Slurm, and the cache for the guard to compare with.
    /// It leaves out password hashes, pushed attributes that look like secrets, the previous
    /// generation, and the records of `setup` and of key files.
    Backup(backup::BackupArguments),
    /// Bring back a backup, with the later locks and ids of the published snapshot
    ///
    /// A lock stands if the backup, the snapshot or this host has it, so check the locks that it
    /// names. If this host still has a sound and newer ledger, pushed records or record of Slurm,
    /// those stay: `state reset` them first to get the backup's.
    ///
    /// It publishes nothing. If it is interrupted, run it again.
    Restore(backup::RestoreArguments),
    /// Wire this host up as [node] says: nsswitch.conf, PAM, sshd and sudoers
    Setup(setup::SetupArguments),
    /// Undo all that `setup` did. Homes, the cache and the ledger stay
    Teardown(setup::Arguments),
    /// Check this host's effective state, and give a remedy for each finding
    ///
    /// It asks glibc, sshd, PAM, sudo, the source and the targets. Some checks need root. It exits
    /// 1 for a problem, but not for a warning.
    Doctor(doctor::Arguments),
    #[command(hide = true, name = crate::doctor::ASK_PAM)]
    AskPam(ask_pam::Arguments),
    #[command(hide = true)]
    FirstLogin,
    #[command(hide = true, name = worker::COMMAND)]
    VisitHomes,
    #[command(hide = true)]
    Watchdog(watchdog::Arguments),
    /// Make a key for signing snapshots, and print its public half
    Keygen(keygen::Arguments),
    /// Print the sup.toml for an nsscache.conf, an sssd.conf or SUNK Helm values
    Migrate(migrate::Arguments),
    /// Print the rules of [target.kubernetes] as Kyverno policies
    Kyverno(kyverno::Arguments),
    /// Print the man page or a shell's completions
    #[command(hide = true)]
    Generate(generate::Arguments),
}

pub fn main() -> ExitCode {
    if nsscache::is_invoked() {
        return nsscache::main().into();
    }
    let cli = Cli::parse();
    let context = Context::start(cli.config, cli.quiet);
    let outcome = match &cli.command {
        Command::Sync(arguments) => sync::run(arguments, &context),
        Command::Serve(arguments) => serve::run(arguments, &context),
        Command::Status(arguments) => status::run(arguments, &context),
        Command::Fleet(arguments) => fleet::run(arguments, &context),
        Command::Lock(arguments) => overrides::lock(arguments, &context),
        Command::Unlock(arguments) => overrides::unlock(arguments, &context),
        Command::Grant(arguments) => overrides::grant(arguments, &context),
        Command::Log(arguments) => log::run(arguments, &context),
        Command::Rollback(arguments) => rollback::run(arguments, &context),
        Command::Show(arguments) => show::run(arguments, &context),
        Command::Keys(arguments) => keys::run(arguments, &context),
        Command::Verify => verify::run(&context),
        Command::Config(arguments) => config::run(arguments, &context),
        Command::Check(arguments) => return check::run(arguments, &context),
        Command::Explain(arguments) => explain::run(arguments, &context),
        Command::Ids(command) => ids::run(command, &context),
        Command::State(command) => state::run(command, &context),
        Command::Backup(arguments) => backup::backup(arguments, &context),
        Command::Restore(arguments) => backup::restore(arguments, &context),
        Command::Setup(arguments) => setup::setup(arguments, &context),
        Command::Teardown(arguments) => setup::teardown(arguments, &context),
        Command::Doctor(arguments) => doctor::run(arguments, &context),
        Command::AskPam(arguments) => ask_pam::run(arguments),
        Command::FirstLogin => first_login::run(&context),
        Command::Watchdog(arguments) => {
            watchdog::run(arguments, &context.store);
            Ok(())
        }
        Command::VisitHomes => worker::serve().map_err(Error::Output),
        Command::Keygen(arguments) => keygen::run(arguments),
        Command::Migrate(arguments) => migrate::run(arguments),
        Command::Kyverno(arguments) => kyverno::run(arguments, &context),
        Command::Generate(arguments) => generate::run(arguments, &Cli::command()),
    };
    receipts::settle();
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    if !matches!(error, Error::NoSuchKey) {
        error!("{error}");
    }
    error.exit_status().into()
}

//! `state`: what SUP remembers between runs.

use std::io::Write;
use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::Value;
use sup_io::text::{Printable, counted};
use sup_node::homes::key_files;
use sup_policy::audit::Cause;
use sup_scim::server::Database;
use sup_store::{Key, Ledger, Store, StoreError, Writer};
use sup_targets::command;

use crate::context::{Context, print, print_json};
use crate::error::Error;
use crate::why::{Why, as_remark};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the entries of state.db, and say which are damaged
    List,
    /// Print one entry as JSON. Exit status 2 if there is none
    Show {
        #[arg(value_parser = key_parser())]
        entry: Key,
    },
    /// Forget an entry, move a database aside, or drop the older files of the log
    ///
    /// Some resets let people back in, so first read reference/state.md in the manual. `ledger`,
    /// `pushed` and `overrides` are renamed, not deleted. Stop `serve` before you reset `pushed`.
    /// `old-logs` keeps the entries of locks, grants and commands.
    Reset {
        #[arg(value_parser = part_parser())]
        part: Part,
        #[command(flatten)]
        why: Why,
    },
    /// Stop waiting to take revoked keys out of homes that are gone for good
    ForgetHome {
        /// The owners, as `status` names them
        #[arg(required = true)]
        user: Vec<String>,
        #[command(flatten)]
        why: Why,
    },
}

#[derive(Clone, Copy)]
pub enum Part {
    Entry(Key),
    Ledger,
    Pushed,
    Overrides,
    OldLogs,
    Command,
}

/// Besides the entries.
const PARTS: [(&str, Part); 5] = [
    ("ledger", Part::Ledger),
    ("pushed", Part::Pushed),
    ("overrides", Part::Overrides),
    ("old-logs", Part::OldLogs),
    ("command", Part::Command),
];

fn key_parser() -> impl TypedValueParser<Value = Key> {
    PossibleValuesParser::new(Key::ALL.map(Key::name))
        .try_map(|name| Key::named(&name).ok_or("no such entry"))
}

fn part_parser() -> impl TypedValueParser<Value = Part> {
    let entries = Key::ALL.map(|key| (key.name(), Part::Entry(key)));
    let parts = [&entries[..], &PARTS].concat();
    PossibleValuesParser::new(parts.iter().map(|it| it.0)).try_map(move |name| {
        parts
            .iter()
            .find(|it| it.0 == name)
            .map(|it| it.1)
            .ok_or("no such part")
    })
}

pub fn run(command: &Command, context: &Context) -> Result<(), Error> {
    let store = &context.store;
    match *command {
        Command::List => list(store),
        Command::Show { entry } => {
            let value = store.get::<Option<Value>>(entry)?.ok_or(Error::NoSuchKey)?;
            print_json(|out| writeln!(out, "{value:#}"))
        }
        Command::ForgetHome { ref user, ref why } => {
            context.ordered(why, |it| forget_homes(user, it))
        }
        Command::Reset { part, ref why } => context.ordered(why, |it| reset_and_log(part, it)),
    }
}

fn reset_and_log(part: Part, context: &Context) -> Result<(), Error> {
    let (store, mut done) = (&context.store, None);
    // Without a state folder there is nothing to reset, and no reason to make one.
    if store.state_dir().try_exists().unwrap_or(true) {
        let writer = store.wait_for_lock()?;
        done = reset(part, store, &writer)?;
        let remarks = Vec::from_iter(done.as_deref().map(as_remark));
        (context.engine).log_command(&writer, Cause::StateReset, remarks, &[]);
    }
    let done = done.as_deref().unwrap_or("There was nothing to reset.");
    context.say(|out| writeln!(out, "{done}"))
}

fn forget_homes(owners: &[String], context: &Context) -> Result<(), Error> {
    let writer = context.store.wait_for_lock()?;
    let homes = key_files::forget(owners, &context.store, &writer)?;
    let remarks = Vec::from_iter(homes.iter().map(|it| format!("forgot {}", Printable(it))));
    (context.engine).log_command(&writer, Cause::StateForgetHome, remarks, &[]);
    context.say(|out| {
        homes
            .iter()
            .try_for_each(|home| writeln!(out, "Forgot {}.", Printable(home)))
    })
}

fn list(store: &Store) -> Result<(), Error> {
    let mut lines = Vec::new();
    for key in Key::ALL {
        match store.get::<Option<Value>>(key) {
            Ok(None) => {}
            Ok(Some(_)) => lines.push(format!("{:18}ok", key.name())),
            Err(error) if error.is_damaged_entry() => {
                lines.push(format!("{:18}damaged", key.name()))
            }
            Err(error) => return Err(error.into()),
        }
    }
    print(|out| lines.iter().try_for_each(|line| writeln!(out, "{line}")))
}

/// Says what it did, if anything.
fn reset(part: Part, store: &Store, writer: &Writer) -> Result<Option<String>, StoreError> {
    let set_aside = |path: &Path| {
        let moved =
            |aside: std::path::PathBuf| format!("Moved {} to {}.", path.display(), aside.display());
        Ok(writer.set_aside(path)?.map(moved))
    };
    match part {
        Part::Entry(key) => {
            // Where the floor's entry is lost, the record of the snapshot's age stands in for it.
            let was_there = store.has(key) || key == Key::SerialFloor && store.validity().is_some();
            writer.remove(key)?;
            Ok(was_there.then(|| format!("Removed the entry {key}.")))
        }
        Part::Ledger => set_aside(&Ledger::path(store)),
        Part::Pushed => set_aside(&Database::path(store)),
        Part::Overrides => Ok(writer.set_overrides_aside()?.then(|| {
            "Moved the list of locks and grants aside. Those in the cache still stand.".into()
        })),
        Part::Command => Ok(command::Record::reset(store, writer)?.then(|| {
            "Dropped the events of [target.command]. The next sync sends a join for everybody."
                .into()
        })),
        Part::OldLogs => {
            let count = writer.remove_old_logs()?;
            Ok(
                (count > 0)
                    .then(|| format!("Removed {} of the log.", counted(count, "older file"))),
            )
        }
    }
}

//! Sends the log on to the journal and to syslog.
//!
//! It reads the log's own files once a command has done its work, and notes how far it got. So a
//! crash or a dead socket only delays an entry. The crates for these protocols wait for ever on a
//! full socket, or do not say what they have dropped.

mod message;
mod sender;
mod settings;

use std::fs::{File, TryLockError};
use std::io::{self, Read};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sup_io::atomic_file::overwrite_open;
use sup_store::Store;
use tracing::warn;

use crate::diagnostics::ALWAYS;
use message::Destination;
use sender::{Allowance, Progress, Sender, Stop};

pub use settings::{LogKeys, Sockets};

pub const AFTER_A_SYNC: Allowance = Allowance {
    waiting: Duration::from_secs(2),
    changes: u32::MAX,
};
/// Somebody is waiting, perhaps to see a lock take effect.
pub const AFTER_A_COMMAND: Allowance = Allowance {
    waiting: Duration::from_millis(15),
    changes: 200,
};

/// `state/log-sent`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Sent {
    /// For a command that runs while the configuration does not load.
    sockets: Sockets,
    journal: Progress,
    syslog: Progress,
}

/// Without `sockets`, the entries go where they went last time. It only ever warns.
pub fn forward(store: &Store, sockets: Option<&Sockets>, allowance: Allowance) {
    let is_wanted = sockets.is_some_and(|it| *it != Sockets::default());
    let run = || match store.log_sent(is_wanted)? {
        Some(file) => forward_with(file, store, sockets, allowance),
        None => Ok(()),
    };
    if store.log_path().exists()
        && let Err(cause) = run()
    {
        warn!(
            target: ALWAYS,
            "cannot keep log-sent in {}, so the journal or syslog may get entries late or twice: {cause}",
            store.state_dir().display()
        );
    }
}

fn forward_with(
    mut file: File,
    store: &Store,
    sockets: Option<&Sockets>,
    allowance: Allowance,
) -> io::Result<()> {
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        warn!("another command is sending the log on. The next sync sends what that one misses");
        return Ok(());
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let before: Sent = serde_json::from_slice(&bytes).unwrap_or_else(|_| {
        if !bytes.is_empty() {
            warn!(target: ALWAYS, "log-sent is damaged, so the whole log is sent on again");
        }
        Sent::default()
    });
    let mut sent = Sent {
        sockets: sockets.unwrap_or(&before.sockets).clone(),
        ..before.clone()
    };
    for (destination, path, progress) in [
        (
            Destination::Journal,
            &sent.sockets.journal,
            &mut sent.journal,
        ),
        (Destination::Syslog, &sent.sockets.syslog, &mut sent.syslog),
    ] {
        let Some(path) = path else { continue };
        let sender = Sender {
            destination,
            path,
            store,
            allowance,
        };
        (sender.catch_up(progress)).unwrap_or_else(|stop| warn_of(&stop, &sender));
    }
    if sent != before || bytes.is_empty() {
        // In place, which keeps the lock and needs no free space.
        overwrite_open(&file, &serde_json::to_vec(&sent)?)?;
    }
    Ok(())
}

fn warn_of(stop: &Stop, sender: &Sender<'_>) {
    let (name, path) = (sender.destination.name(), sender.path.display());
    let why = match stop {
        Stop::Paced => {
            return warn!("{name} gets the rest of the log's entries from the next syncs");
        }
        Stop::Socket(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
            format!("{path} is full. Check the daemon that reads it")
        }
        Stop::Socket(cause) => format!("{path}: {cause}. Check its daemon, and [log]"),
        Stop::Log(cause) => format!("cannot read the log: {cause}"),
    };
    warn!(target: ALWAYS, "entries of the log wait for {name}, and the next sync tries again: {why}");
}

//! `[log]`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sup_config::{ConfigError, FilePath, Lazy, Section};

/// What fits in the address of a Unix socket.
const LONGEST_PATH: usize = 107;

sup_config::keys! {
    /// Where else the entries of [the log](../operations/log.md) go.
    pub struct LogKeys {
        /// Send each entry to the systemd journal, with its fields.
        journal: bool = false,
        /// Send each entry to syslog as one line, with the facility `authpriv`.
        syslog: bool = false,
        /// The journal's socket.
        journal_socket: Lazy<FilePath> = "/run/systemd/journal/socket",
        /// The syslog daemon's socket, which must take datagrams.
        syslog_socket: Lazy<FilePath> = "/dev/log",
    }
}

/// Those that are switched on.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sockets {
    pub journal: Option<PathBuf>,
    pub syslog: Option<PathBuf>,
}

impl Sockets {
    pub fn read(root: &Section) -> Result<Self, ConfigError> {
        let keys: LogKeys = root.table("log")?;
        let socket = |is_on: bool, key: &Lazy<FilePath>| {
            let FilePath(path) = key.get()?;
            // It is remembered for commands that start in another folder.
            let path = std::path::absolute(&path).unwrap_or(path);
            if path.as_os_str().len() > LONGEST_PATH {
                return Err(key.invalid("must be at most 107 bytes as a full path"));
            }
            Ok(is_on.then_some(path))
        };
        Ok(Self {
            journal: socket(keys.journal, &keys.journal_socket)?,
            syslog: socket(keys.syslog, &keys.syslog_socket)?,
        })
    }
}

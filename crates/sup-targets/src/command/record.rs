//! The roster and the events that wait, in one file so that no crash can part them. Whoever changes
//! it has the lock from their read.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use sup_io::atomic_file::if_there;
use sup_io::failure::Classified;
use sup_store::{Store, StoreError, Writer, checked_text};

use super::event::{Event, Step};
use super::roster::Roster;

const FILE: &str = "command";
/// The id of the last event that the program has taken. It is also the sign that `FILE` should exist.
const DELIVERED: &str = "command-delivered";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub(super) roster: Roster,
    pub(super) waiting: Vec<Event>,
}

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error(
        "{} is lost or damaged, so SUP cannot tell which events [target.command] is owed. Restore a \
         backup, or run `sup-builder state reset command`, which sends a join for everybody and no \
         rename or leave that was missed",
        .0.display()
    )]
    Lost(PathBuf),
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
}

impl Classified for RecordError {}

impl Record {
    /// Whether this host has had one, even if it is lost.
    pub(super) fn is_expected(store: &Store) -> bool {
        ([FILE, DELIVERED].iter()).any(|name| store.state_dir().join(name).exists())
    }

    /// `None` if there has never been one.
    pub fn load(store: &Store) -> Result<Option<Self>, RecordError> {
        let read = |name| {
            let path = store.state_dir().join(name);
            if_there(fs::read(&path)).map_err(|cause| RecordError::Unreadable(path, cause))
        };
        let (delivered, bytes) = (read(DELIVERED)?, read(FILE)?);
        if delivered.is_none() && bytes.is_none() {
            return Ok(None);
        }
        let decode = |bytes: Vec<u8>| {
            serde_json::from_str::<Self>(checked_text::open(str::from_utf8(&bytes).ok()?)?).ok()
        };
        let lost = || RecordError::Lost(store.state_dir().join(FILE));
        let mut record = bytes.and_then(decode).ok_or_else(lost)?;
        let is_last = |it: &Event| Some(it.id.as_bytes()) == delivered.as_deref();
        if let Some(last) = record.waiting.iter().position(is_last) {
            record.waiting.drain(..=last);
        }
        Ok(Some(record))
    }

    pub fn save(&self, writer: &Writer) -> Result<(), StoreError> {
        // Plain strings and numbers always serialise.
        let json = serde_json::to_string(self).unwrap_or_default();
        writer.write_file(FILE, checked_text::seal(&json).as_bytes())?;
        Self::expect(writer)
    }

    /// From now on, to have none is to have lost it.
    pub(super) fn expect(writer: &Writer) -> Result<(), StoreError> {
        writer.write_file(DELIVERED, b"")
    }

    pub(super) fn note_delivered(last: &Event, writer: &Writer) -> Result<(), StoreError> {
        writer.write_file(DELIVERED, last.id.as_bytes())
    }

    /// Gives whether there was one.
    pub fn reset(store: &Store, writer: &Writer) -> Result<bool, StoreError> {
        let was_there = Self::is_expected(store);
        // An empty one, so that a new state folder is not taken for a lost one again.
        was_there
            .then(|| Self::default().save(writer))
            .transpose()?;
        Ok(was_there)
    }

    pub(super) fn add(&mut self, steps: Vec<Step>) {
        let now = SystemTime::now();
        let nanos = now
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_nanos();
        let time = humantime::format_rfc3339_seconds(now.max(UNIX_EPOCH)).to_string();
        let events = steps
            .into_iter()
            .zip(1..)
            .map(|(step, number): (_, u64)| Event {
                id: format!("{nanos}-{number}"),
                time: time.clone(),
                step,
            });
        self.waiting.extend(events);
    }
}

//! The list of locks and grants. It is kept twice, and the cache has a row for each that holds here,
//! so that no damage lifts a lock.

use std::{fs, io};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sup_io::atomic_file::sync_folder;
use sup_model::checked::Moment;
use sup_model::overrides::{Override, Overrides};
use tracing::warn;

use crate::checked_text;
use crate::error::{StoreError, failed};
use crate::folder::Store;
use crate::live::LiveCache;
use crate::writer::Writer;

pub(crate) const FILES: [&str; 2] = ["overrides", "overrides-copy"];
/// Exists from a change to the list until every target has been handed it, and while a service fails at it.
const PENDING: &str = "overrides-pending";
/// Exists while the list has a lock, so that the loss of both files is noticed without a cache.
const LOCKS_MARK: &str = "locks-stand";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    overrides: T,
}

enum Found {
    Sound(Overrides),
    /// Or closed to this user.
    Missing,
    Damaged,
}

impl Store {
    /// Whoever may not enter the state folder gets what the cache says of them.
    pub fn overrides(&self) -> Result<Overrides, StoreError> {
        Ok(self.find_overrides()?.0)
    }

    /// Whether a file still has them, so that the list is whole.
    pub fn has_list_of_overrides(&self) -> bool {
        (FILES.iter()).any(|name| matches!(self.read_overrides(name), Ok(Found::Sound(_))))
    }

    /// Whether some target may not have followed the last change to them.
    pub fn are_overrides_pending(&self) -> bool {
        self.state_dir().join(PENDING).exists()
    }

    /// With whether both files have them.
    fn find_overrides(&self) -> Result<(Overrides, bool), StoreError> {
        let [first, copy] = FILES.map(|name| self.read_overrides(name));
        let (mut list, has_traces) = match (first?, copy?) {
            (Found::Sound(list), Found::Sound(_)) => return Ok((list, true)),
            (Found::Sound(list), _) => return Ok((list, false)),
            (_, Found::Sound(list)) => (list, false),
            (first, copy) => {
                let are_missing = matches!((first, copy), (Found::Missing, Found::Missing));
                let is_marked = self.state_dir().join(LOCKS_MARK).exists();
                (Overrides::default(), !are_missing || is_marked)
            }
        };
        let live = self.live().ok().flatten();
        if has_traces && live.as_ref().is_none_or(|it| it.verify().is_err()) {
            return Err(StoreError::BadOverrides(self.state_dir().join(FILES[0])));
        }
        for found in live.as_ref().and_then(in_cache).unwrap_or_default() {
            if !list.iter().any(|it| it.is_like(&found)) {
                list.place(found);
            }
        }
        let is_whole = list.is_empty()
            && !has_traces
            && !FILES.iter().any(|it| self.state_dir().join(it).exists());
        Ok((list, is_whole))
    }

    fn read_overrides(&self, name: &str) -> Result<Found, StoreError> {
        use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
        let path = self.state_dir().join(name);
        let text = match fs::read_to_string(&path).map_err(|it| it.kind()) {
            Ok(text) => text,
            Err(NotFound | NotADirectory | PermissionDenied) => return Ok(Found::Missing),
            Err(_) => return Ok(Found::Damaged),
        };
        let Some(json) = checked_text::open(&text) else {
            return Ok(Found::Damaged);
        };
        let stored = serde_json::from_str::<Stored<Overrides>>(json).ok();
        let stored = stored.filter(|it| it.version == VERSION);
        (stored.map(|it| Found::Sound(it.overrides))).ok_or(StoreError::LaterState(path))
    }
}

fn in_cache(live: &LiveCache) -> Option<Vec<Override>> {
    let now = Moment::of_second(Timestamp::now().as_second());
    Some(Override::in_cache(
        &live.cache().ok()?,
        &sup_io::host::node_name(),
        now,
    ))
}

impl Writer {
    /// As the store's, but a list that was damaged or lost is written anew.
    pub fn overrides(&self) -> Result<Overrides, StoreError> {
        let (list, is_whole) = self.store.find_overrides()?;
        if !is_whole {
            warn!(
                "{} or its copy was damaged or lost, so it is made again from what is left. Every \
                 lock in the cache stands. Check `lock --list` and `grant --list`",
                self.state_dir().join(FILES[0]).display()
            );
            (self.save_overrides(&list)).unwrap_or_else(|error| warn!("{error}"));
        }
        Ok(list)
    }

    /// They are on disk when this returns, and pending.
    pub fn save_overrides(&self, overrides: &Overrides) -> Result<(), StoreError> {
        let (state, version) = (self.state_dir(), VERSION);
        let json = serde_json::to_string_pretty(&Stored { version, overrides });
        let json = json.map_err(|it| failed("write in", &state)(it.into()))? + "\n";
        let text = checked_text::seal(&json);
        self.note_overrides_pending()?;
        (FILES.iter()).try_for_each(|name| self.write_file(name, text.as_bytes()))?;
        match overrides
            .iter()
            .any(|it| it.effect.is_lock() && !it.is_inherited)
        {
            true => fs::write(state.join(LOCKS_MARK), "").map_err(failed("write in", &state))?,
            false => self.remove_file(LOCKS_MARK)?,
        }
        sync_folder(&state).map_err(failed("write", &state))
    }

    pub fn note_overrides_pending(&self) -> Result<(), StoreError> {
        let state = self.state_dir();
        fs::write(state.join(PENDING), "").map_err(failed("write in", &state))
    }

    pub fn note_overrides_followed(&self) -> Result<(), StoreError> {
        self.remove_file(PENDING)
    }

    /// Keeps the files under other names, and goes on with what the cache says. Gives whether there were any.
    pub fn set_overrides_aside(&self) -> Result<bool, StoreError> {
        self.remove_file(LOCKS_MARK)?;
        let moved = FILES.map(|name| self.set_aside(&self.state_dir().join(name)));
        (moved.into_iter()).try_fold(false, |any, it| Ok(it?.is_some() || any))
    }
}

//! Putting a restored state in place, all or nothing.
//!
//! It is made in a store of its own, `state/incoming`. Renaming that to `state/restoring` commits it:
//! whoever takes the lock next moves its files in, and what they replace into a folder beside them.

use std::fs;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sup_io::atomic_file::{if_there, make_dir, sync_folder};

use crate::error::{StoreError, failed};
use crate::folder::{STATE, Store};
use crate::sqlite::ENDINGS;
use crate::staging::remove_folder;

pub const RESTORING: &str = "restoring";
pub const TICKET: &str = "ticket";
/// They belong to the processes that have them open.
const LOCK_FILES: [&str; 2] = ["lock", "turns"];

#[derive(Serialize, Deserialize)]
pub struct Ticket {
    /// The folder for what is replaced.
    pub aside: String,
    /// They go there although nothing takes their place.
    pub retired: Vec<String>,
}

impl Store {
    /// Whether a restore was interrupted while it put its files in place.
    pub fn is_half_restored(&self) -> bool {
        self.state_dir().join(RESTORING).join(TICKET).exists()
    }
}

/// Completes a restore that was committed. Each step can be repeated.
pub(crate) fn finish(store: &Store) -> Result<(), StoreError> {
    let state = store.state_dir();
    let restoring = state.join(RESTORING);
    if !restoring.exists() {
        return Ok(());
    }
    let moved = move_in(&restoring, &state).and_then(|()| remove_folder(&restoring));
    store.state.expire();
    moved.map_err(failed("complete the restore from", &restoring))
}

fn move_in(restoring: &Path, state: &Path) -> io::Result<()> {
    let Some(ticket) = if_there(fs::read(restoring.join(TICKET)))? else {
        return Ok(());
    };
    let Ticket { aside, retired } = serde_json::from_slice(&ticket)?;
    let (new, aside) = (restoring.join(STATE), state.join(aside));
    let mut incoming = names_in(&new)?;
    incoming.retain(|name| !LOCK_FILES.contains(&name.as_str()));
    // While a name is still to come, the file that bears it is the old one.
    for name in incoming.iter().chain(&retired) {
        for name in ENDINGS.map(|ending| format!("{name}{ending}")) {
            if state.join(&name).symlink_metadata().is_ok() {
                make_dir(&aside, 0o700)?;
                fs::rename(state.join(&name), aside.join(&name))?;
            }
        }
    }
    if_there(sync_folder(&aside))?;
    (incoming.iter()).try_for_each(|name| fs::rename(new.join(name), state.join(name)))?;
    sync_folder(state)?;
    fs::remove_file(restoring.join(TICKET))
}

pub fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let names = fs::read_dir(folder)?.map(|it| Ok(it?.file_name().to_string_lossy().into()));
    names.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_writer_completes_it_from_any_step_and_the_old_files_are_kept() {
        let steps = [
            ("a.db", "aside/a.db"),
            ("a.db-wal", "aside/a.db-wal"),
            ("b", "aside/b"),
            ("gone", "aside/gone"),
            ("restoring/state/a.db", "a.db"),
            ("restoring/state/b", "b"),
        ];
        for done in 0..=steps.len() {
            let dir = tempfile::tempdir().unwrap();
            let store = Store::at(dir.path().into());
            let at = |name: &str| store.state_dir().join(name);
            for folder in ["restoring/state", "aside"] {
                fs::create_dir_all(at(folder)).unwrap();
            }
            let ticket = r#"{"aside": "aside", "retired": ["gone"]}"#;
            fs::write(at("restoring/ticket"), ticket).unwrap();
            (steps.iter()).for_each(|(from, _)| fs::write(at(from), from).unwrap());
            for (from, to) in &steps[..done] {
                fs::rename(at(from), at(to)).unwrap();
            }
            assert!(store.is_half_restored());
            drop(store.wait_for_lock().unwrap());
            for (from, to) in steps {
                assert_eq!(fs::read_to_string(at(to)).unwrap(), from);
            }
            assert!(!at("restoring").exists() && !at("a.db-wal").exists());
        }
    }
}

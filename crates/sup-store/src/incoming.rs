//! The store in which a restored state is made, before `restoring` puts it in place.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use sup_io::atomic_file::{Draft, sync_folder};

use crate::error::{StoreError, failed};
use crate::folder::Store;
use crate::log;
use crate::restoring::{RESTORING, TICKET, Ticket, finish, names_in};
use crate::staging::{self, LOG_LINES, remove_folder};
use crate::state::{database, loose_files};
use crate::writer::Writer;

const INCOMING: &str = "incoming";

/// An empty store, whose state is to take the place of the real one's. Dropping it discards it.
pub struct Incoming<'a> {
    pub store: Store,
    owner: &'a Writer,
}

impl Writer {
    /// The last step for an incoming store. What it has logged will follow `lines` or, if there are
    /// none, the real store's log.
    pub fn put_log_back(&self, lines: &[u8]) -> Result<(), StoreError> {
        let state = self.state_dir();
        let waiting = fs::rename(log::path(&state, 0), state.join(LOG_LINES));
        (waiting.and_then(|()| log::append(&state, lines))).map_err(failed("write in", &state))
    }

    pub fn begin_restore(&self) -> Result<Incoming<'_>, StoreError> {
        let dir = self.state_dir().join(INCOMING);
        remove_folder(&dir).map_err(failed("remove", &dir))?;
        let mut store = Store::at(dir);
        if let Some(order) = self.store.order() {
            store = store.on_behalf_of(order.clone());
        }
        Ok(Incoming { store, owner: self })
    }
}

impl Incoming<'_> {
    /// Its own writer must have been dropped. Gives the folder with what it has replaced, if anything.
    pub fn commit(self) -> Result<Option<PathBuf>, StoreError> {
        let state = self.owner.state_dir();
        let aside = Timestamp::now().strftime("before-restore-%Y%m%dT%H%M%S%.3fZ");
        let aside = aside.to_string();
        let announce = || {
            let (new, mut retired) = (self.store.state_dir(), names_in(&state)?);
            retired.retain(|name| is_retired(name, &new) && !new.join(name).exists());
            let aside = aside.clone();
            let ticket = serde_json::to_vec(&Ticket { aside, retired })?;
            Draft::write(&self.store.dir.join(TICKET), &ticket, 0o600)?.commit_durably()?;
            sync_folder(&new)?;
            fs::rename(&self.store.dir, state.join(RESTORING))?;
            sync_folder(&state)
        };
        announce().map_err(failed("write in", &state))?;
        finish(&self.owner.store)?;
        (self.owner).warn_if_unfiled(staging::finish(&self.owner.store.dir));
        Ok(Some(state.join(aside)).filter(|it| it.exists()))
    }
}

/// It would mix with the restored log or entries, so it goes even if no file takes its place.
fn is_retired(name: &str, new: &Path) -> bool {
    name == database::FILE_NAME
        || (name.starts_with("log.") || name == "log-sent") && log::path(new, 0).exists()
        || loose_files::holds_an_entry(name)
}

impl Drop for Incoming<'_> {
    fn drop(&mut self) {
        let _ = remove_folder(&self.store.dir);
    }
}

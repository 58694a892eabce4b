//! The directory that a publisher's nodes have, with which its guard and its log compare the next.

use std::cell::OnceCell;

use sup_model::directory::Directory;
use sup_store::Store;

use crate::settings::Settings;

/// A run reads it once, since that takes a tenth of its time.
#[derive(Default)]
pub struct LastPublished {
    directory: OnceCell<Option<Directory>>,
    /// It is also the last that was accepted.
    is_accepted: OnceCell<bool>,
}

impl LastPublished {
    /// For another thread, beside the admission. While an upload is on its way, it is too early.
    pub fn ahead_of_time(settings: &Settings, store: &Store) -> Self {
        let last = Self::default();
        if settings.targets.reach_fleet() && store.have_targets_followed() {
            last.get(settings, store);
        }
        last
    }

    pub(crate) fn get(&self, settings: &Settings, store: &Store) -> Option<&Directory> {
        let read = || {
            settings
                .targets
                .iter()
                .find_map(|it| it.last_published(store))
        };
        self.is_accepted
            .get_or_init(|| store.have_targets_followed());
        self.directory.get_or_init(read).as_ref()
    }

    pub(crate) fn as_accepted(&self) -> Option<&Directory> {
        let is_accepted = self.is_accepted.get() == Some(&true);
        self.directory.get()?.as_ref().filter(|_| is_accepted)
    }
}

//! A sync reads and builds without the lock, so a `lock`, `unlock` or `grant` may come in between.

use sup_model::generation::Generation;
use sup_policy::guard::Parking;
use sup_store::Store;

use super::{Next, list_for};
use crate::baseline::Baseline;
use crate::error::RunError;
use crate::host::{now, rows_here};

impl Next {
    pub(crate) fn is_reused(&self) -> bool {
        self.generation.is_none()
    }

    /// Whether the list and the live cache are those that it goes by.
    pub(crate) fn is_current(&mut self, store: &Store) -> Result<bool, RunError> {
        if self.baseline().is_none() {
            self.baseline = Baseline::verify(store);
        }
        let is_live = self.baseline().is_none_or(|it| it.cache.is_in_place());
        Ok(is_live && self.standing == store.overrides()?)
    }

    /// Takes those of now. The findings stay.
    pub(crate) fn refresh(&mut self, store: &Store) -> Result<(), RunError> {
        self.baseline = Baseline::verify(store);
        let standing = store.overrides()?;
        if standing == self.standing {
            return Ok(());
        }
        let Some(((local, inherited), directory)) =
            self.made_with.as_ref().zip(self.directory.as_ref())
        else {
            (self.overrides, self.standing) = (standing.clone(), standing);
            return Ok(());
        };
        self.overrides = list_for(&standing, inherited.as_ref(), directory, &self.settings);
        let (rows, now) = (rows_here(&self.overrides), now());
        let contents = (self.settings).view(local, directory, &rows, now, &mut Vec::new())?;
        self.generation = Some(Generation::encode(&contents, directory)?);
        self.parking = Parking::of(directory, &contents, now);
        self.current_users = contents.users.len() - self.parking.leavers();
        self.standing = standing;
        drop(contents);
        self.view_cluster(store)
    }
}

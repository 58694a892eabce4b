//! Publishing. Whenever the process dies, the live cache is the whole old one or the whole new
//! one, and the next run finishes the job.

use std::fs;

use sup_cache::file::{CACHE_NAME, PASSWORDS_NAME};
use sup_io::atomic_file::{Draft, remove_if_there};
use sup_model::generation::Generation;
use sup_policy::audit::RunLog;
use sup_policy::guard::Approved;
use sup_policy::overrides::Amended;

use crate::accepted;
use crate::cluster_view;
use crate::error::{StoreError, failed};
use crate::hold::Kept;
use crate::settle::{UNSETTLED, settle};
use crate::staging::{self, Publication, Staged};
use crate::writer::Writer;

/// A generation that is on disk but not yet live. Dropping it removes its files.
pub struct Drafts {
    cache: Draft,
    passwords: Option<Draft>,
    staged: Staged,
}

impl Writer {
    /// The only way for a new generation to reach the disk. `None` if the live one was kept.
    pub fn draft_approved(
        &self,
        approved: &Approved<'_>,
        publication: &Publication<'_>,
    ) -> Result<Option<Drafts>, StoreError> {
        let draft = |next| self.write_drafts(next, publication);
        approved.generation().map(draft).transpose()
    }

    /// For a generation that was live before, and so has had its approval.
    pub fn draft_kept(
        &self,
        kept: &Kept,
        publication: &Publication<'_>,
    ) -> Result<Drafts, StoreError> {
        self.write_drafts(kept.generation(), publication)
    }

    /// For a generation that differs from one of those only by locks and grants.
    pub fn draft_amended(
        &self,
        amended: &Amended,
        publication: &Publication<'_>,
    ) -> Result<Drafts, StoreError> {
        self.write_drafts(amended.generation(), publication)
    }

    /// Writes `next` beside the live files. This is the step that fails on a full disk.
    fn write_drafts(
        &self,
        next: &Generation,
        publication: &Publication<'_>,
    ) -> Result<Drafts, StoreError> {
        let write = |name, bytes, mode| {
            let path = self.store.dir.join(name);
            Draft::write(&path, bytes, mode).map_err(failed("write", &Draft::path_for(&path)))
        };
        let sources = [&accepted::FILES[..], &cluster_view::FILES].concat();
        let folder = self.store.accepted_folder();
        let sources = Vec::from_iter(sources.iter().map(|name| folder.join(name)));
        Ok(Drafts {
            cache: write(CACHE_NAME, &next.cache, 0o644)?,
            passwords: (next.passwords.as_ref())
                .map(|bytes| write(PASSWORDS_NAME, bytes, 0o600))
                .transpose()?,
            staged: Staged::write(&self.store.dir, &sources, publication)
                .map_err(failed("write in", &self.state_dir()))?,
        })
    }

    /// When this returns, every lookup that reaches the module sees what was drafted.
    pub fn put_in_place(&self, drafts: Drafts) -> Result<(), StoreError> {
        let [cache, passwords, unsettled] =
            [CACHE_NAME, PASSWORDS_NAME, UNSETTLED].map(|name| self.store.dir.join(name));
        let was_settled = !unsettled.exists();
        let replace = || {
            fs::write(&unsettled, "").map_err(failed("write", &unsettled))?;
            // Hashes first: they are tied to name and uid, so they are safe beside the old cache.
            let replaced = drafts
                .passwords
                .map_or_else(|| remove_if_there(&passwords), Draft::commit);
            replaced.map_err(failed("replace", &passwords))?;
            drafts.cache.commit().map_err(failed("replace", &cache))
        };
        replace().inspect_err(|_| {
            if was_settled {
                let _ = fs::remove_file(&unsettled);
            }
        })?;
        settle(&self.store.dir);
        self.warn_if_unfiled(drafts.staged.finish());
        Ok(())
    }

    /// For what is worth logging though nothing is published.
    pub fn log(&self, run: &RunLog<'_>) {
        let (_lock, mut lines) = (self.lock_briefly(), Vec::new());
        let written = run.write(&mut lines);
        self.warn_if_unfiled(written.and_then(|()| staging::add_to_log(&self.state_dir(), &lines)));
    }
}

//! What a generation was made from, for amending it.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::sync::Arc;

use sup_cache::OverrideRow;
use sup_model::accepted::Accepted;
use sup_model::findings::IdField;
use sup_model::generation::{Generation, View};
use sup_model::overrides::Overrides;
use sup_policy::access::Access;
use sup_policy::local_accounts::LocalAccounts;
use sup_policy::overrides::{Amended, Amendment};
use sup_store::{
    Store, expects_cluster_view, has_accepted_in, read_accepted_access, read_cluster_view,
};

use crate::cluster_view::{ClusterView, LostView};
use crate::error::RunError;
use crate::host::{local_accounts, now, rows_here};
use crate::live::Fetched;
use crate::settings::{Audience, Settings};
use crate::upstream::{ReadAccepted, Upstream};

/// What a configuration gives. Taking access away needs none.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub upstream: &'a dyn Upstream,
    pub settings: &'a Arc<Settings>,
}

impl Setup<'_> {
    /// The one that goes with the live cache.
    pub fn cluster_view(
        self,
        list: &Overrides,
        store: &Store,
    ) -> Result<Option<ClusterView>, LostView> {
        Basis::new(Some(self), store.accepted_folder()).cluster_view(list)
    }
}

pub struct Basis<'a> {
    pub setup: Option<Setup<'a>>,
    reading: Option<(ReadAccepted, &'a Settings)>,
    folder: PathBuf,
    /// A lock does without it, which saves half its time.
    accepted: OnceCell<Option<Accepted>>,
}

impl<'a> Basis<'a> {
    pub fn new(setup: Option<Setup<'a>>, folder: PathBuf) -> Self {
        let accepted = OnceCell::new();
        Self {
            setup,
            reading: setup.map(|it| (it.upstream.accepted_reader(), &**it.settings)),
            folder,
            accepted,
        }
    }

    /// For a target's thread, which has no upstream.
    pub fn reading(reader: ReadAccepted, settings: &'a Settings, folder: PathBuf) -> Self {
        Self {
            reading: Some((reader, settings)),
            ..Self::new(None, folder)
        }
    }

    pub fn accepted(&self) -> Option<&Accepted> {
        let read = || {
            self.reading
                .and_then(|(read, settings)| read(&self.folder, settings))
        };
        self.accepted.get_or_init(read).as_ref()
    }

    /// Only if it has been read already.
    pub fn at_hand(&self) -> Option<&Accepted> {
        self.accepted.get()?.as_ref()
    }

    /// Likewise.
    pub fn fetched(&self) -> Option<Fetched<'_>> {
        Some(Fetched::of(self.at_hand()?, &self.setup?.settings.access))
    }

    /// Likewise.
    pub fn take_accepted(&mut self) -> Option<Accepted> {
        self.accepted.take()?
    }

    /// This host's view of the accepted directory, if there is one.
    pub fn generation(&self, rows: &[OverrideRow]) -> Result<Option<Generation>, RunError> {
        self.generation_under(None, rows)
    }

    /// With `access`, the cluster's view.
    fn generation_under(
        &self,
        access: Option<&Access>,
        rows: &[OverrideRow],
    ) -> Result<Option<Generation>, RunError> {
        let Some((accepted, (_, settings))) = self.accepted().zip(self.reading) else {
            return Ok(None);
        };
        let (local, directory) = (local_accounts()?, &accepted.directory);
        // The configuration's may be the very change that the guard refuses.
        let approved = read_accepted_access(&self.folder);
        let approved = approved.and_then(|it| Access::of_own(&it).ok());
        let (access, rest) = match access {
            Some(access) => (access, settings.cluster_audience()),
            None => (
                approved.as_ref().unwrap_or(&settings.access),
                settings.host_audience(),
            ),
        };
        let audience = Audience { access, ..rest };
        let contents =
            settings.view_for(audience, &local, directory, rows, now(), &mut Vec::new())?;
        Ok(Some(Generation::encode(&contents, directory)?))
    }

    /// `None` if there is nothing to change, or nothing that can be changed.
    pub fn amend(&self, view: &View<'_>, list: &Overrides) -> Result<Option<Amended>, RunError> {
        self.amend_under(None, view, list, &rows_here(list))
    }

    /// The cluster's view as the guard approved it, under the overrides of `list`.
    pub fn cluster_view(&self, list: &Overrides) -> Result<Option<ClusterView>, LostView> {
        if !expects_cluster_view(&self.folder) {
            // Only a directory that was approved without one shows that none is missing.
            let is_configured = self.reading.is_some_and(|it| it.1.cluster.is_some());
            let is_unknown = is_configured && !has_accepted_in(&self.folder);
            return (!is_unknown).then_some(None).ok_or(LostView);
        }
        let mut kept = read_cluster_view(&self.folder).ok_or(LostView)?;
        let access = Access::of_defaults(&kept.notes.settings).map_err(|_| LostView)?;
        let view = kept.generation.open().map_err(|_| LostView)?;
        let amended = self.amend_under(Some(&access), &view, list, &list.rows(None, now()));
        let amended = amended.inspect_err(|error| tracing::error!("{error}"));
        if let Some(amended) = amended.map_err(|_| LostView)? {
            kept.generation = amended.into_generation();
        }
        let plan = None;
        Ok(Some(ClusterView { kept, plan, access }))
    }

    fn amend_under(
        &self,
        access: Option<&Access>,
        view: &View<'_>,
        list: &Overrides,
        rows: &[OverrideRow],
    ) -> Result<Option<Amended>, RunError> {
        let Some(amendment) = Amendment::of(&view.cache, rows)? else {
            return Ok(None);
        };
        // Whatever goes wrong with giving must not hold up a lock.
        let fresh = amendment
            .wants_directory()
            .then(|| self.generation_under(access, rows));
        let fresh = fresh.and_then(|it| it.inspect_err(|error| tracing::error!("{error}")).ok()?);
        let fresh = fresh.as_ref().map(Generation::open).transpose()?;
        let local = local_accounts().unwrap_or_else(|_| LocalAccounts::parse("", ""));
        let shared_as = |uid| {
            view.cache.user_by_uid(uid).ok()?.is_none().then_some(())?;
            let listed = list.iter().find(|it| it.is_about(uid));
            let name = listed.map(|it| &*it.name).or_else(|| {
                let mut users = self.at_hand()?.directory.users.iter();
                Some(users.find(|it| it.uid.get() == uid)?.name.as_str())
            });
            local.id_of(IdField::Uid, name?)
        };
        let amended = amendment.apply(view, fresh.as_ref(), shared_as)?;
        Ok((!view.is_of(amended.generation())).then_some(amended))
    }
}

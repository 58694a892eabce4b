//! `lock`, `unlock` and `grant`. They ask no source.

use sup_cache::Record;
use sup_io::text::lossy;
use sup_model::checked::fold_case;
use sup_model::findings::IdField;
use sup_model::overrides::{Effect, Override, Overrides};
use sup_policy::audit::Cause;
use sup_policy::ledger::State;
use sup_policy::overrides::following;
use sup_policy::plan::Plan;
use sup_store::{Ledger, Store, StoreError};
use tracing::warn;

use super::enforce::Enforcer;
use super::list::log_if_idle;
use crate::basis::{Basis, Setup};
use crate::context::Engine;
use crate::error::{RequestError, RunError};
use crate::host::{local_accounts, now};
use crate::report::{Scope, TargetReport};
use crate::run_record::Recorder;

pub enum Request {
    Place {
        effect: Effect,
        /// In seconds since 1970.
        until: Option<i64>,
    },
    Unlock,
    RemoveGrant,
}

/// What a request came to.
pub struct Overridden {
    pub name: String,
    pub uid: u32,
    /// The one that was placed or lifted. `None` if there was none to lift.
    pub changed: Option<Override>,
    /// All that are in force now.
    pub list: Overrides,
    /// False if the cache waits for the next sync.
    pub is_in_effect: bool,
    pub plan: Plan,
    pub targets: Vec<TargetReport>,
}

impl Engine {
    /// Without a setup, no target follows, and access is only taken away.
    pub fn change_overrides(
        &self,
        name: &str,
        request: Request,
        setup: Option<Setup<'_>>,
    ) -> Result<Overridden, RunError> {
        let store = &self.store;
        if !store.state_dir().try_exists().unwrap_or(true) && !store.cache_path().exists() {
            return Err(StoreError::NoCache(store.cache_path()).into());
        }
        let writer = store.writer()?;
        let lock = writer.lock()?;
        let by = request.cause();
        let mut enforcer = Enforcer::open(store, &writer, setup, by)?;
        if let Some(setup) = setup {
            enforcer.inherit(setup.upstream);
        }
        let mut list = enforcer.list.clone();
        let (name, uid, changed) = match request {
            Request::Place { effect, until } => {
                let (name, uid) = find_person(name, &enforcer.basis, store)?;
                let reason = store.order().and_then(|it| it.reason.as_ref());
                let new = Override {
                    until,
                    by: store
                        .order()
                        .map(|it| it.actor.to_string())
                        .unwrap_or_default(),
                    reason: reason.map_or("", |it| it.as_str()).into(),
                    ..Override::new(&name, uid, effect, now())
                };
                let placed = place(new, &mut list, &enforcer.basis)?;
                (name, uid, Some(placed))
            }
            Request::Unlock => lift(name, Effect::is_lock, &mut list, &enforcer.basis, store)?,
            Request::RemoveGrant => {
                lift(name, Effect::is_grant, &mut list, &enforcer.basis, store)?
            }
        };

        let mut recorder = Recorder::open(self, setup.map(|it| &**it.settings));
        log_if_idle(
            [&enforcer.list, &list],
            (&name, changed.as_ref()),
            by,
            store,
            &writer,
        );
        enforcer.replace_list(list)?;
        enforcer
            .amend()
            .map_err(|it| RunError::NotAmended(it.into()))?;
        let following = enforcer.hand_over(true, None, self, &mut recorder, &lock);
        recorder.save(&writer);
        // A restored publisher lets nobody in yet, so what it takes away is in effect once it is sent.
        let is_for_nodes_alone = matches!(by, Cause::Lock | Cause::GrantRemoval)
            && !store.cache_path().exists()
            && following.has_work();
        let mut all = setup.iter().flat_map(|it| it.settings.targets.iter());
        if is_for_nodes_alone && all.any(|it| it.scope() == Scope::Service) {
            warn!(
                "this host has no cache yet, so only the nodes follow. Its other targets wait \
                 for a sync that gets through"
            );
        }
        let is_in_effect = is_for_nodes_alone || enforcer.has_reached(uid);
        drop(lock);
        let targets = following.finish(&enforcer.plan);
        Ok(Overridden {
            is_in_effect,
            name,
            uid,
            changed,
            list: enforcer.list,
            plan: enforcer.plan,
            targets,
        })
    }
}

impl Request {
    fn cause(&self) -> Cause {
        match self {
            Self::Place { effect, .. } if effect.is_grant() => Cause::Grant,
            Self::Place { .. } => Cause::Lock,
            Self::Unlock => Cause::Unlock,
            Self::RemoveGrant => Cause::GrantRemoval,
        }
    }
}

/// Their name and uid. The cache lacks those without login here, and the directory the leavers.
fn find_person(name: &str, basis: &Basis<'_>, store: &Store) -> Result<(String, u32), RunError> {
    if local_accounts().is_ok_and(|it| it.id_of(IdField::Uid, name).is_some()) {
        return Err(RequestError::Local(name.into()).into());
    }
    let is_meant = |other: &str| fold_case(other) == fold_case(name);
    let in_cache = || {
        let live = store.live().ok()??;
        let users = live.cache().ok()?;
        let exact = users.users().by_name(name.as_bytes()).ok()?;
        let user = exact.or_else(|| {
            users
                .users()
                .iter()
                .flatten()
                .find(|it| is_meant(&lossy(it.name())))
        })?;
        Some((lossy(user.name()).into(), user.uid()))
    };
    let in_directory = || {
        let mut users = basis.accepted()?.directory.users.iter();
        let user = users.find(|it| is_meant(it.name.as_str()))?;
        Some((user.name.as_str().into(), user.uid.get()))
    };
    let in_ledger = || {
        let ledger = Ledger::open(store).ok()?;
        let holders = ledger.book.users.iter().filter(|it| it.is_called(name));
        let holder = holders.max_by_key(|it| (it.state != State::Left, it.since))?;
        Some((holder.name.as_str().into(), holder.id))
    };
    let found = in_cache().or_else(in_directory).or_else(in_ledger);
    Ok(found.ok_or_else(|| RequestError::Unknown(name.into()))?)
}

fn place(
    mut new: Override,
    list: &mut Overrides,
    basis: &Basis<'_>,
) -> Result<Override, RequestError> {
    let ends_work = Effect::Lock { ends_work: true };
    match list.iter().find(|it| it.is_like(&new)) {
        Some(old) if old.effect.is_lock() => {
            new.other_uids
                .extend(old.uids().filter(|&it| it != new.uid));
            if new.reason.is_empty() {
                new.reason.clone_from(&old.reason);
            }
            // A node that was off has yet to end their work.
            if old.effect == ends_work {
                new.effect = ends_work.clone();
            }
        }
        None if list.iter().filter(|it| !it.is_inherited).count() >= Overrides::MOST => {
            return Err(RequestError::TooMany);
        }
        _ => {}
    }
    // They may have processes under an earlier uid.
    if let Some(setup) = basis.setup.filter(|_| new.effect == ends_work)
        && let Some(accepted) = basis.accepted()
    {
        let alone = Overrides::from_iter([new.clone()]);
        let followed = following(&alone, &accepted.directory, setup.settings.identity());
        new = followed.iter().next().cloned().unwrap_or(new);
    }
    list.place(new.clone());
    Ok(new)
}

fn lift(
    name: &str,
    is_of_kind: fn(&Effect) -> bool,
    list: &mut Overrides,
    basis: &Basis<'_>,
    store: &Store,
) -> Result<(String, u32, Option<Override>), RunError> {
    let person = find_person(name, basis, store);
    let of_kind = || list.iter().filter(|it| is_of_kind(&it.effect));
    // The name may have passed to somebody else since, or be unknown after damage to the list.
    let by_person = |it: &&Override| person.as_ref().is_ok_and(|(_, uid)| it.is_about(*uid));
    let by_name =
        |it: &&Override| fold_case(&it.name) == fold_case(name) || name.parse() == Ok(it.uid);
    let own_first = |it: &&Override| it.is_inherited;
    let found = (of_kind().filter(by_person).min_by_key(own_first))
        .or_else(|| of_kind().filter(by_name).min_by_key(own_first));
    match found.cloned() {
        Some(it) if it.is_inherited => Err(RequestError::Inherited(it.into()).into()),
        Some(it) => {
            list.retain(|other| !other.is_like(&it));
            Ok((it.name.clone(), it.uid, Some(it)))
        }
        None => person.map(|(name, uid)| (name, uid, None)),
    }
}

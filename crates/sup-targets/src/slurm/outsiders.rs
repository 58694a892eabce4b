//! Which of Slurm's users are people without login. All others that SUP does not know, such as
//! local and service accounts, are none of its business.

use std::collections::{BTreeMap, HashMap};

use sup_engine::Live;
use sup_policy::ledger::State as Holding;
use sup_policy::local_accounts::LocalAccounts;
use sup_store::Ledger;

use super::claims::Claims;
use super::desired::{Desired, Outsider};
use super::error::SlurmError;
use super::names::stump;
use super::state::{Level, State};

pub fn find(
    desired: &Desired,
    state: &State,
    claims: &Claims,
    local: &LocalAccounts,
    live: Live<'_>,
) -> Result<BTreeMap<String, Outsider>, SlurmError> {
    let (cache, directory) = (&live.wanted.cache, live.fetched().map(|it| it.directory));
    let (mut uids, mut strangers) = (Vec::new(), Vec::new());
    let locked =
        HashMap::<_, _>::from_iter(desired.locks.iter().map(|(uid, it)| (&*it.name, *uid)));
    for (name, user) in &state.users {
        let claimed = claims.users.get(name).and_then(|it| it.uid);
        let locked = locked.get(name.as_str()).copied();
        let has_nothing =
            user.has_no_association() && user.level == Level::None && locked.is_none();
        if claimed.is_some_and(|uid| desired.names_by_uid.contains_key(&uid))
            || has_nothing && stump(name).is_none()
        {
            continue;
        }
        let cached = cache.users().by_name(name.as_bytes())?.map(|it| it.uid());
        if cached.is_none() && local.has_user(name) {
            continue;
        }
        let listed = || Some(directory?.user(name)?.uid.get());
        match claimed.or(cached).or_else(listed).or(locked) {
            Some(uid) => uids.push((name, uid)),
            None => strangers.push(name),
        }
    }
    // A ledger that cannot be read fails the sync itself, and must not stop a rollback.
    if !strangers.is_empty()
        && let Ok(ledger) = Ledger::open(live.store)
    {
        let known = ledger.book.users.iter();
        let known = known.filter(|it| it.state != Holding::Imported || claims.is_doubted(&it.name));
        let known = HashMap::<_, _>::from_iter(known.map(|it| (&*it.name, it.id)));
        uids.extend((strangers.into_iter()).filter_map(|it| Some((it, *known.get(&**it)?))));
    }
    uids.retain(|(_, uid)| !desired.names_by_uid.contains_key(uid));

    let (now, mut outsiders) = (sup_engine::now(), BTreeMap::new());
    let users = directory
        .filter(|_| !uids.is_empty())
        .map(|it| HashMap::<_, _>::from_iter(it.users.iter().map(|user| (user.uid.get(), user))));
    for (name, uid) in uids {
        let has_ended = live.overrides.parks(uid)
            || (users.as_ref())
                .is_some_and(|all| all.get(&uid).is_none_or(|it| it.is_parked_at(now)));
        outsiders.insert(name.clone(), Outsider { uid, has_ended });
    }
    Ok(outsiders)
}

//! Who is in a generation, and why others are parked or gone.

use std::cell::LazyCell;
use std::collections::HashMap;

use sup_cache::{Grant, Record as _};
use sup_engine::{Fetched, Live, TargetError, local_accounts, now};
use sup_io::text::lossy;
use sup_model::checked::fold_case;
use sup_model::directory::{Directory, Standing, User};
use sup_policy::refusals::LostGrant;

use super::event::{Account, Reason};
use super::roster::{Advance, Present, Roster};

/// Brings the roster to the generation.
pub fn advance(roster: &mut Roster, live: Live<'_>) -> Result<Advance, TargetError> {
    // A local account that the source shares is not SUP's to move or end.
    let (cache, local) = (&live.wanted.cache, local_accounts()?);
    let mut present = Vec::new();
    for user in cache.users().iter() {
        let user = user?;
        let account = Account {
            name: lossy(user.name()).into(),
            uid: user.uid(),
            gid: user.gid(),
            home: lossy(user.home()).into(),
        };
        let is_parked = cache.account(&user)?.grant == Grant::Parked;
        present.extend((!local.has_user(&account.name)).then_some(Present { account, is_parked }));
    }

    let fetched = live.fetched();
    let by_uid = LazyCell::new(|| {
        let users = fetched.iter().flat_map(|it| &it.directory.users);
        HashMap::<u32, &User>::from_iter(users.map(|it| (it.uid.get(), it)))
    });
    let refusals = LazyCell::new(|| fetched.map(Fetched::refusals));
    let refused_grants = LazyCell::new(|| {
        let grants = refusals.as_ref()?.under(fetched?.access);
        Some((grants.groups_in_doubt(), grants))
    });
    let is_deferred = |account: &Account| {
        refused_grants.as_ref().is_some_and(|(groups, grants)| {
            let lost = LostGrant {
                uid: account.uid,
                name: &account.name,
                groups,
                had: Grant::Login,
            };
            grants.deferral(&lost).is_some()
        })
    };
    let why = |account: &Account, is_present: bool| {
        let user = by_uid.get(&account.uid).copied();
        let by_source = fetched.and_then(|it| by_source(it.directory, user, account));
        match by_source {
            _ if local.has_user(&account.name) => None,
            Some(Reason::Left) => by_source,
            _ if is_present && live.overrides.lock_of(account.uid).is_some() => {
                Some(Reason::Locked)
            }
            _ if is_present && live.overrides.parks(account.uid) => Some(Reason::Disabled),
            Some(Reason::NoAccess) if is_deferred(account) => None,
            _ => by_source,
        }
    };
    if let Some(fetched) = fetched {
        roster.lineage.clone_from(&fetched.directory.lineage);
    }
    Ok(roster.advance(present, why))
}

/// `None` for a refused record, which is no departure.
fn by_source(directory: &Directory, user: Option<&User>, account: &Account) -> Option<Reason> {
    let (name, lineage) = (&account.name, &directory.lineage);
    let is_theirs = |it: &&User| {
        it.name.as_str() == name.as_str() || !lineage.has_given_up(account.uid, name.as_bytes())
    };
    let Some(user) = user.filter(is_theirs) else {
        // Without a ledger, it leaves nothing but its name.
        return (!directory.refused.users.contains(&*fold_case(name))).then_some(Reason::Left);
    };
    match user.standing {
        Standing::Refused => None,
        Standing::Left => Some(Reason::Left),
        Standing::Inactive => Some(Reason::Disabled),
        Standing::Active if user.is_parked_at(now()) => Some(Reason::Expired),
        Standing::Active => Some(Reason::NoAccess),
    }
}

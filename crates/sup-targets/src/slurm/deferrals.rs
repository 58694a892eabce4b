//! A refused record holds back only what it can have cost.

use std::cell::LazyCell;

use sup_cache::Grant;
use sup_engine::Fetched;
use sup_model::checked::fold_case;
use sup_policy::refusals::{Deferral, LostGrant, Refusals};

use super::claims::Claims;
use super::desired::Desired;
use super::state::Level;

/// Fills `Desired::narrowed`, and gives those of `refused_people` who are admins their level.
pub fn narrow(
    desired: &mut Desired,
    claims: &Claims,
    refusals: &Refusals<'_>,
    fetched: Fetched<'_>,
) {
    let grants = LazyCell::new(|| refusals.under(fetched.access));
    let unnested = &fetched.directory.refused.plain.unnested_groups;
    for (name, claim) in &claims.users {
        let (uid, groups) = (claim.uid.unwrap_or(0), &claim.lost_groups[..]);
        let Some(deferral) = refusals.deferral(uid, name, groups) else {
            continue;
        };
        if desired.names_by_uid.contains_key(&uid) {
            // A group that is in no other gives no account but its own.
            if let Deferral::Group(first) = &deferral
                && (groups.iter().chain([first])).all(|it| unnested.contains(&*fold_case(it)))
            {
                desired.narrowed.insert(name.clone(), None);
            }
            continue;
        }
        let of = |had| {
            grants.deferral(&LostGrant {
                uid,
                name,
                groups,
                had,
            })
        };
        match of(Grant::Login) {
            None => _ = desired.narrowed.insert(name.clone(), None),
            Some(Deferral::Group(group)) => _ = desired.narrowed.insert(name.clone(), Some(group)),
            Some(_) => {}
        }
        if let Some(person) = desired.refused_people.get_mut(name)
            && of(Grant::Admin) == Some(Deferral::OwnRecord)
        {
            person.level = Level::Administrator;
        }
    }
}

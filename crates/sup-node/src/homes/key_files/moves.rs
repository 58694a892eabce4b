//! A home that has moved to another path takes SUP's keys along.

use std::collections::HashMap;

use sup_cache::{Cache, Record as _};
use sup_io::text::lossy;

use super::home::Home;
use super::record::new_home;
use super::wanted::Stop;
use crate::homes::identity::Identity;
use crate::homes::visit::{Sight, Visit};

/// The present homes, not yet on record, of those whose keys were written at another path. Such an
/// owner may have no keys any more, and so no other reason for a visit.
pub fn destinations(homes: &[Home], cache: &Cache<'_>) -> Result<Vec<Home>, sup_cache::Error> {
    let mut found = HashMap::new();
    for home in homes {
        let owner = cache.user_by_uid(home.identity.uid)?;
        if let Some(user) = owner.filter(|it| it.home() != home.path.as_bytes())
            && !home.written().is_empty()
        {
            let identity = Identity::of(&user, cache)?;
            found.insert(
                user.uid(),
                new_home(&lossy(user.name()), &lossy(user.home()), identity),
            );
        }
    }
    for home in homes {
        if found
            .get(&home.identity.uid)
            .is_some_and(|it| it.path == home.path)
        {
            found.remove(&home.identity.uid);
        }
    }
    Ok(found.into_values().collect())
}

/// Strikes off the keys of each former home that is missing, if its owner's other one held them.
/// The three lists are in the same order.
pub fn strike_off(homes: &mut [Home], stops: &[Stop], visits: &[Option<Visit>]) {
    let sights = stops.iter().zip(visits).zip(0..);
    let sights =
        sights.filter_map(|((stop, visit), place)| Some((stop, &visit.as_ref()?.sight, place)));
    let mut missing = HashMap::<u32, Vec<usize>>::new();
    for (stop, sight, place) in sights.clone() {
        if !stop.is_current && matches!(sight, Sight::NoHome { .. }) {
            missing
                .entry(homes[place].identity.uid)
                .or_default()
                .push(place);
        }
    }
    for (_, sight, place) in sights {
        if let Sight::Folder(contents) = sight {
            for &former in missing
                .get(&homes[place].identity.uid)
                .into_iter()
                .flatten()
            {
                (homes[former].folders).retain(|it| it.1.is_disjoint(&contents.before));
            }
        }
    }
}

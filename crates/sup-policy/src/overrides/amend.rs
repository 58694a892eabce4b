//! Bringing a generation in line with the overrides. Only the records of those whose overrides
//! differ are touched, so nothing that the guard holds back comes in this way.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use sup_cache::{Cache, Contents, Grant, OverrideRow, UserEntry, WriteError};
use sup_model::checked::Moment;
use sup_model::generation::{Generation, View};
use sup_model::overrides::rows_of;

use super::{entries, splice};

/// The store publishes one without the guard's approval.
pub struct Amended(Generation);

impl Amended {
    /// The view of a directory that the guard has approved, in place of a cache that is lost.
    pub fn rebuilt(generation: Generation) -> Self {
        Self(generation)
    }

    pub fn generation(&self) -> &Generation {
        &self.0
    }

    pub fn into_generation(self) -> Generation {
        self.0
    }
}

#[derive(Debug, thiserror::Error)]
pub enum AmendError {
    #[error(transparent)]
    Read(#[from] sup_cache::Error),
    #[error(transparent)]
    Write(#[from] WriteError),
}

/// How the overrides in force differ from those of a generation.
pub struct Amendment {
    /// For each uid that differs, the rows that it has and those that it should have.
    differences: BTreeMap<u32, [Vec<OverrideRow>; 2]>,
}

impl Amendment {
    /// `None` if the cache was made under these rows.
    pub fn of(cache: &Cache<'_>, rows: &[OverrideRow]) -> Result<Option<Self>, sup_cache::Error> {
        let mut differences = BTreeMap::<_, [Vec<_>; 2]>::new();
        for row in cache.overrides() {
            let row = row?;
            differences.entry(row.uid).or_default()[0].push(row);
        }
        (rows.iter()).for_each(|it| differences.entry(it.uid).or_default()[1].push(*it));
        differences.retain(|_, [has, wants]| !has.iter().map(bare).eq(wants.iter().map(bare)));
        Ok((!differences.is_empty()).then_some(Self { differences }))
    }

    pub fn concerns(&self, uid: u32) -> bool {
        self.differences.contains_key(&uid)
    }

    /// Whether a `fresh` view would make any difference.
    pub fn wants_directory(&self) -> bool {
        self.differences
            .values()
            .any(|[has, wants]| !only_parks(has, wants))
    }

    /// `fresh` is a view of the accepted directory under the overrides in force. Without it, nobody
    /// gains anything, and their rows say so, which lets a later amendment find them again.
    ///
    /// `shared_as` gives the uid of the local account that stands for a uid, under `share_local`.
    pub fn apply<'a>(
        &self,
        live: &View<'a>,
        fresh: Option<&View<'a>>,
        shared_as: impl Fn(u32) -> Option<u32>,
    ) -> Result<Amended, AmendError> {
        let mut contents = entries::contents(live)?;
        let given = fresh.map(entries::contents).transpose()?;
        let (mut from_fresh, mut dropped) = (HashSet::default(), HashSet::default());
        let mut most = HashMap::default();
        (contents.overrides).retain(|it| !self.differences.contains_key(&it.uid));
        for (&uid, [has, wants]) in &self.differences {
            let shared = shared_as(uid);
            if let Some(given) = given.as_ref().filter(|_| !only_parks(has, wants)) {
                contents.overrides.extend(rows_of(uid, &given.overrides));
                from_fresh.insert(shared.unwrap_or(uid));
                continue;
            }
            let (rows, grant) = without_gains(has, wants);
            contents.overrides.extend(rows);
            most.insert(shared.unwrap_or(uid), grant);
            // A local account is not SUP's to park. It only loses what the source gave it.
            dropped.extend(shared.filter(|_| grant == Grant::Parked));
        }
        splice::lower(&mut contents, &most);
        splice::replace(&mut contents, &dropped, Contents::default());
        splice::replace(&mut contents, &from_fresh, given.unwrap_or_default());
        contents.overrides.sort_unstable();
        let second_of_day = |user: &UserEntry<'_>| {
            user.account.expiry?;
            let view = fresh.filter(|_| from_fresh.contains(&user.uid));
            let cache = &view.unwrap_or(live).cache;
            let end = cache.end(&cache.user_by_uid(user.uid).ok()??).ok()??;
            (user.account.grant != Grant::Parked).then(|| Moment::from(end).second_of_day())
        };
        Ok(Amended(Generation {
            cache: contents.encode_with_times(|user| second_of_day(user).unwrap_or(0))?,
            passwords: contents.encode_passwords()?,
        }))
    }
}

fn bare(row: &OverrideRow) -> OverrideRow {
    OverrideRow {
        besides: Grant::Parked,
        ..*row
    }
}

fn parks(rows: &[OverrideRow]) -> bool {
    rows.iter().any(OverrideRow::parks)
}

fn only_parks(has: &[OverrideRow], wants: &[OverrideRow]) -> bool {
    let [has_grants, wants_grants] =
        [has, wants].map(|it| it.iter().filter(|it| !it.parks()).map(bare));
    parks(wants) && has_grants.eq(wants_grants)
}

/// The rows that can be reached by taking away alone, and the most that their user then has.
fn without_gains(has: &[OverrideRow], wants: &[OverrideRow]) -> (Vec<OverrideRow>, Grant) {
    let known = |row: &OverrideRow| *has.iter().find(|it| bare(it) == *row).unwrap_or(row);
    let is_wanted = |row: &OverrideRow| wants.contains(&bare(row));
    if parks(wants) {
        (wants.iter().map(known).collect(), Grant::Parked)
    } else if parks(has) {
        (has.into(), Grant::Parked)
    } else if let Some(lost) = has.iter().find(|it| !is_wanted(it)) {
        (Vec::new(), lost.besides)
    } else {
        (has.into(), Grant::Admin)
    }
}

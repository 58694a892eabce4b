//! Which ranges this host gives, and which it withholds.

use std::collections::{BTreeMap, BTreeSet};

use sup_cache::Cache;
use sup_engine::TargetError;
use sup_io::text::Printable;
use sup_model::findings::IdField;
use sup_model::generation::View;
use sup_model::tables::subids::{Owners, SubidRange};
use sup_policy::local_subids::FILES;

use super::file::SubidFile;

pub const FIELDS: [IdField; 2] = [IdField::Uid, IdField::Gid];

#[derive(Default)]
pub struct Wanted {
    pub ranges: Vec<SubidRange>,
    /// By the place of each range that meets something of this host's, what that is.
    pub clashes: BTreeMap<usize, String>,
    /// Those that a local line gives to their owner already.
    repeated: BTreeSet<(IdField, usize)>,
    /// For each range whose owner is active here, what its lines call them.
    pub owners: Vec<Option<String>>,
}

impl Wanted {
    pub fn of(view: &View<'_>, files: &[SubidFile; 2]) -> Result<Self, TargetError> {
        let (ranges, cache) = (view.tables().rows::<SubidRange>()?, &view.cache);
        let (by_id, mut clashes, mut repeated) =
            (Owners::of(&ranges), BTreeMap::new(), BTreeSet::new());
        for ((field, file), path) in FIELDS.into_iter().zip(files).zip(FILES) {
            for local in file.local_ranges() {
                for place in by_id.within(field, local.ids.clone()) {
                    let range = &ranges[place];
                    let is_theirs =
                        local.owner == range.name || local.owner.parse() == Ok(range.uid);
                    if is_theirs && local.ids == range.span(field).ids() {
                        repeated.insert((field, place));
                    } else {
                        let what = || format!("the line for {} in {path}", Printable(&local.owner));
                        clashes.entry(place).or_insert_with(what);
                    }
                }
            }
        }
        // This host's own settings may give ids that the publisher never saw.
        let users = cache
            .users()
            .iter()
            .flatten()
            .flat_map(|it| [it.uid(), it.gid()]);
        let groups = cache.groups().iter().flatten().map(|it| it.gid());
        let mut local_ids = Vec::from_iter(sup_engine::local_accounts()?.ids());
        local_ids.sort_unstable();
        for id in local_ids.into_iter().chain(users).chain(groups) {
            if let Some(place) = by_id.of_id(id) {
                clashes
                    .entry(place)
                    .or_insert_with(|| format!("this host's uid or gid {id}"));
            }
        }
        let now = sup_engine::now().second();
        let owners = ranges
            .iter()
            .map(|it| owner(it, cache, now))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            ranges,
            clashes,
            repeated,
            owners,
        })
    }

    pub fn lines(&self, field: IdField) -> String {
        let lines = self.ranges.iter().zip(&self.owners).enumerate();
        let lines = lines.filter_map(|(place, (range, owner))| {
            let is_left_out =
                self.clashes.contains_key(&place) || self.repeated.contains(&(field, place));
            let (owner, span) = (owner.as_ref().filter(|_| !is_left_out)?, range.span(field));
            Some(format!("{owner}:{}:{}\n", span.first(), span.count()))
        });
        lines.collect()
    }
}

/// A name, since `getsubids -g` of shadow 4.13 takes a number for a gid. Others take digits for a uid.
fn owner(
    range: &SubidRange,
    cache: &Cache<'_>,
    now: i64,
) -> Result<Option<String>, sup_cache::Error> {
    let Some(user) = cache.users().by_name(range.name.as_bytes())? else {
        return Ok(None);
    };
    let owner = || match range.name.bytes().all(|it| it.is_ascii_digit()) {
        true => user.uid().to_string(),
        false => range.name.clone(),
    };
    Ok((range.is_in_force && cache.is_active(&user, now)?).then(owner))
}

//! One source's maps, and the ways in which an entry can name one.

use std::collections::{BTreeMap, BTreeSet};

use sup_model::origin::Origin;
use sup_model::tables::automount::{MountFault, OutsideMap, RawContent, RawMap, RawMount};

/// A DN may hold spaces, so it is not known where its words end.
const MOST_WORDS_OF_DN: usize = 16;
/// The kinds of map that the directory's own stands in for.
const KINDS: [&str; 7] = ["ldap", "ldaps", "sss", "yp", "nis", "nisplus", "file"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line<'a> {
    pub key: &'a str,
    pub origin: &'a Origin,
    pub value: &'a str,
}

pub enum Named<'a> {
    Map(&'a RawMap),
    Outside(OutsideMap),
}

pub struct Maps<'a> {
    pub master: &'a RawMap,
    /// By the DN of their map.
    lines: BTreeMap<&'a str, Vec<Line<'a>>>,
    by_dn: BTreeMap<String, &'a RawMap>,
    /// Each with whether it lies beside the master map.
    by_name: BTreeMap<&'a str, Vec<(bool, &'a RawMap)>>,
    /// What holds the other master maps, such as FreeIPA's other locations.
    elsewhere: BTreeSet<&'a str>,
}

impl<'a> Maps<'a> {
    pub fn of(raw: &'a [RawMount]) -> Result<Self, MountFault> {
        let (mut maps, mut lines) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for RawMount {
            origin,
            parent,
            content,
        } in raw
        {
            match content {
                RawContent::Base => {}
                RawContent::Map(map) => _ = maps.insert(&map.dn, (parent.as_str(), map)),
                RawContent::Entry { key, value } => {
                    (lines.entry(parent.as_str()).or_default()).push(Line { key, origin, value });
                }
            }
        }
        lines.values_mut().for_each(|it| it.sort_unstable());
        let mut masters = Vec::from_iter(maps.values().filter(|it| it.1.master_rank.is_some()));
        masters.sort_by_key(|it| it.1.master_rank);
        let &(home, master) = match masters[..] {
            [] => return Err(MountFault::NoMaster),
            [one, next, ..] if one.1.master_rank == next.1.master_rank => {
                return Err(MountFault::SeveralMasters);
            }
            [one, ..] => one,
        };
        let elsewhere = BTreeSet::from_iter(masters.iter().map(|it| it.0).filter(|it| *it != home));
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for &(parent, map) in maps.values().filter(|it| !elsewhere.contains(it.0)) {
            (by_name.entry(map.name.as_str()).or_default()).push((parent == home, map));
        }
        Ok(Self {
            master,
            lines,
            by_dn: (maps.values().map(|it| (it.1.dn.replace(' ', ""), it.1))).collect(),
            by_name,
            elsewhere,
        })
    }

    pub fn lines(&self, map: &RawMap) -> &[Line<'a>] {
        self.lines.get(map.dn.as_str()).map_or(&[], Vec::as_slice)
    }

    /// The first line of each map that is not among those with these DNs.
    pub fn unused(&self, used: &BTreeSet<&str>) -> Vec<Line<'a>> {
        let is_elsewhere = |dn: &str| {
            dn.split_once(',')
                .is_some_and(|it| self.elsewhere.contains(it.1))
        };
        let unused = (self.lines.iter()).filter(|(dn, _)| !used.contains(*dn) && !is_elsewhere(dn));
        unused.filter_map(|it| it.1.first().copied()).collect()
    }

    /// The map that these words start with, and the words after it.
    pub fn named<'w>(
        &self,
        words: &'w [&'w str],
    ) -> Result<(Named<'a>, &'w [&'w str]), MountFault> {
        let (words, has_kind) = match words {
            [kind, rest @ ..] if KINDS.contains(&kind.trim_end_matches(':')) => (rest, true),
            _ => (words, false),
        };
        let (&first, rest) = words.split_first().ok_or(MountFault::NoSuchMap)?;
        // Past the kind, the server or the folder.
        let before_value = first.split('=').next().unwrap_or_default();
        let name = &first[before_value.rfind([':', '/']).map_or(0, |at| at + 1)..];
        // In `ldap server:ou=name,…`, what comes before the colon is no kind.
        let kind = before_value
            .split_once(':')
            .filter(|_| !has_kind || !name.contains('='))
            .map(|it| it.0.trim_end_matches(",sun"));
        if kind.is_some_and(|it| !KINDS.contains(&it)) || first.starts_with(['-', '+']) {
            return Ok((Named::Outside(OutsideMap::parse(first)?), rest));
        }
        if name.contains(',') {
            let mut dn = name.to_lowercase();
            for (at, word) in rest.iter().chain(&[""]).enumerate().take(MOST_WORDS_OF_DN) {
                if let Some(map) = self.by_dn.get(&dn) {
                    return Ok((Named::Map(map), &rest[at..]));
                }
                dn += &word.to_lowercase();
            }
            return Err(MountFault::NoSuchMap);
        }
        let name = name.rsplit('=').next().unwrap_or_default().to_lowercase();
        // As autofs does for maps that came from Solaris.
        let found = self
            .called(&name)
            .or_else(|| self.called(&name.replace('_', ".")));
        let named = found
            .map(Named::Map)
            .or_else(|| OutsideMap::parse(first).ok().map(Named::Outside));
        Ok((named.ok_or(MountFault::NoSuchMap)?, rest))
    }

    fn called(&self, name: &str) -> Option<&'a RawMap> {
        match &self.by_name.get(name)?[..] {
            [(_, only)] => Some(only),
            several => several.iter().find(|it| it.0).map(|it| it.1),
        }
    }
}

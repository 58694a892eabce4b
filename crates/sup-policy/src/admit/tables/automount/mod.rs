//! Follows each source's master map to the maps that it names, and makes a row of each path.

mod inherited;
mod maps;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use sup_model::findings::{Finding, Kind, Problem};
use sup_model::origin::Origin;
use sup_model::tables::Table;
use sup_model::tables::automount::{
    Content, Entry, Mount, MountFault, MountPath, RawContent, RawMap, RawMount, Settings, WILDCARD,
};

use super::people::Given;
use inherited::Inherited;
use maps::{Line, Maps, Named};

const DIRECT: &str = "/-";
const MOST_DEPTH: usize = 8;
const MOST_MAPS: usize = 1000;
/// Of one source. A map that is named twice counts twice.
const MOST_LINES: usize = 500_000;

type Rows = BTreeMap<String, Mount>;

pub fn admit(sources: &[Given<'_>], findings: &mut Vec<Finding>) -> Vec<Mount> {
    of_sources(sources.iter().map(|it| &it.tables.mounts[..]), findings)
}

fn of_sources<'a>(
    sources: impl Iterator<Item = &'a [RawMount]>,
    findings: &mut Vec<Finding>,
) -> Vec<Mount> {
    let mut all = Rows::new();
    for raw in sources {
        let Some(base) = raw.iter().find(|it| it.content == RawContent::Base) else {
            continue;
        };
        match Maps::of(raw) {
            Ok(maps) => {
                let mut own = Walk::through(&maps, &all, findings);
                all.append(&mut own);
            }
            Err(fault) => findings.push(finding("", &base.origin, fault)),
        }
    }
    all.into_values().collect()
}

fn finding(name: &str, origin: &Origin, fault: MountFault) -> Finding {
    Finding::new(Kind::Row(Table::Automount), name, Problem::Mount(fault)).at(origin.clone())
}

/// A row that has yet to find its place.
struct Candidate<'a> {
    mount: Mount,
    origin: &'a Origin,
    keys: Option<(&'a RawMap, Inherited)>,
}

struct Walk<'a> {
    maps: &'a Maps<'a>,
    /// Those of the sources before this one, whose folders it may not touch.
    earlier: &'a Rows,
    rows: Rows,
    findings: Vec<Finding>,
    /// The maps that are being read, outermost first.
    trail: Vec<&'a str>,
    used: BTreeSet<&'a str>,
    maps_read: usize,
    lines_read: usize,
}

impl<'a> Walk<'a> {
    fn through(maps: &'a Maps<'a>, earlier: &'a Rows, findings: &mut Vec<Finding>) -> Rows {
        let mut walk = Self {
            maps,
            earlier,
            rows: Rows::new(),
            findings: Vec::new(),
            trail: vec![&maps.master.dn],
            used: [maps.master.dn.as_str()].into(),
            maps_read: 0,
            lines_read: 0,
        };
        let mut tops = Vec::new();
        for line in maps.lines(maps.master) {
            match walk.of_master(line) {
                Ok(more) => tops.extend(more),
                Err(fault) => walk.findings.push(finding(line.key, line.origin, fault)),
            }
        }
        tops.sort_by(|a, b| a.mount.path.cmp(&b.mount.path));
        tops.into_iter().for_each(|it| walk.place(it));
        // A refused line says enough about the map that it names.
        if !walk.findings.iter().any(Finding::is_refusal) {
            let unused = maps.unused(&walk.used).into_iter();
            (walk.findings).extend(unused.map(|it| finding(it.key, it.origin, MountFault::Unused)));
        }
        findings.append(&mut walk.findings);
        walk.rows
    }

    fn of_master(&mut self, line: &Line<'a>) -> Result<Vec<Candidate<'a>>, MountFault> {
        if line.key.starts_with('+') {
            return Err(MountFault::MapKind);
        }
        let words = Entry::words(line.value)?;
        let (named, options) = self.maps.named(&words)?;
        let (inherited, settings) = Inherited::default().and(options)?;
        // Old releases of FreeIPA add the map's name to the key of a second direct map.
        let (content, keys) = match (named, line.key.split(' ').next() == Some(DIRECT)) {
            (Named::Map(map), true) => {
                let path_of = |key: &str| MountPath::fixed(key);
                return self.candidates(map, &inherited, &settings, path_of);
            }
            (Named::Map(map), false) => (Content::Map, Some((map, inherited))),
            (Named::Outside(_), true) => return Err(MountFault::MapKind),
            (Named::Outside(map), false) => (Content::Outside(map, inherited.options), None),
        };
        let (path, origin) = (MountPath::fixed(line.key)?, line.origin);
        let mount = Mount {
            path,
            settings,
            content,
        };
        Ok(vec![Candidate {
            mount,
            origin,
            keys,
        }])
    }

    fn candidates(
        &mut self,
        map: &'a RawMap,
        inherited: &Inherited,
        settings: &Settings,
        path_of: impl Fn(&str) -> Result<MountPath, MountFault>,
    ) -> Result<Vec<Candidate<'a>>, MountFault> {
        let lines = self.maps.lines(map);
        if self.trail.contains(&map.dn.as_str()) || inherited.depth > MOST_DEPTH {
            return Err(MountFault::Circle);
        }
        if self.maps_read >= MOST_MAPS || self.lines_read + lines.len() > MOST_LINES {
            return Err(MountFault::TooLarge);
        }
        self.used.insert(&map.dn);
        self.maps_read += 1;
        self.lines_read += lines.len();
        let mut all = Vec::new();
        for line in lines {
            let path = path_of(line.key);
            let name = path.as_ref().map_or(line.key, MountPath::as_str).to_owned();
            match path.and_then(|path| self.of_line(line, path, inherited, settings)) {
                Ok(candidate) => all.push(candidate),
                Err(fault) => self.findings.push(finding(&name, line.origin, fault)),
            }
        }
        Ok(all)
    }

    fn of_line(
        &self,
        line: &Line<'a>,
        path: MountPath,
        inherited: &Inherited,
        settings: &Settings,
    ) -> Result<Candidate<'a>, MountFault> {
        let value = inherited.expand(line.value)?;
        let words = Entry::words(&value)?;
        let (options, rest) =
            words.split_at(words.iter().take_while(|it| it.starts_with('-')).count());
        let mut each = options.iter().flat_map(|it| it[1..].split(','));
        let (content, settings, keys) = if each.any(|it| it == "fstype=autofs") {
            let (Named::Map(map), []) = self.maps.named(rest)? else {
                return Err(MountFault::MapKind);
            };
            let (inherited, settings) = inherited.and(options)?;
            (Content::Map, settings, Some((map, inherited)))
        } else {
            let entry = Entry::inheriting(&value, &inherited.options)?;
            (Content::Entry(entry), settings.clone(), None)
        };
        let (mount, origin) = (
            Mount {
                path,
                settings,
                content,
            },
            line.origin,
        );
        Ok(Candidate {
            mount,
            origin,
            keys,
        })
    }

    fn place(&mut self, candidate: Candidate<'a>) {
        let (path, origin) = (candidate.mount.path.clone(), candidate.origin);
        if let Err(fault) = self.try_to_place(candidate) {
            self.findings.push(finding(path.as_str(), origin, fault));
        }
    }

    fn try_to_place(
        &mut self,
        Candidate { mount, keys, .. }: Candidate<'a>,
    ) -> Result<(), MountFault> {
        let (path, inside) = (mount.path.clone(), format!("{}/", mount.path));
        let below = self
            .earlier
            .range(inside.clone()..)
            .next()
            .map(|it| it.0.as_str());
        let above = path.and_above().find(|it| self.earlier.contains_key(*it));
        if let Some(other) = above.or(below.filter(|it| it.starts_with(&inside))) {
            return Err(MountFault::Taken(other.into()));
        }
        mount.fits(|it| self.rows.get(it))?;
        let Some((map, inherited)) = keys else {
            self.rows.insert(path.into(), mount);
            return Ok(());
        };
        // A `*` would be a wildcard in a search of `cn`.
        let path_of = |key: &str| path.join(if key == "/" { WILDCARD } else { key });
        let below = self.candidates(map, &inherited, &Settings::default(), path_of)?;
        self.rows.insert(path.into(), mount);
        self.trail.push(&map.dn);
        below.into_iter().for_each(|it| self.place(it));
        self.trail.pop();
        Ok(())
    }
}

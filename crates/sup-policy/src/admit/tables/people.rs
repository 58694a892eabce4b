//! Whom a source means by a name or a DN in one of its tables. SUP may publish them under another
//! name, and one source's tables never reach another's people.

use foldhash::{HashMap, HashSet};
use sup_io::text::Text;
use sup_model::checked::fold_case;
use sup_model::directory::{Directory, GroupIndex, UserIndex};
use sup_model::origin::Origin;
use sup_model::records::{Handle, RawRecords};
use sup_model::tables::RawTables;

use crate::admit::admitted::Admitted;

/// What must be taken from one source's records before they are admitted.
pub struct Pending {
    pub(super) tables: RawTables,
    users: Vec<Called>,
    groups: Vec<Called>,
    netgroups: HashSet<String>,
}

struct Called {
    origin: Origin,
    name: Text,
    handle: Option<Handle>,
}

impl Pending {
    /// It costs nothing for a source without tables.
    pub fn take(records: &mut RawRecords) -> Self {
        let tables = std::mem::take(&mut records.tables);
        let is_needed = !tables.is_empty();
        let called = |origin: &Origin, name: &str, handle: &Option<Handle>| {
            is_needed.then(|| Called {
                origin: origin.clone(),
                name: fold_case(name).into(),
                handle: handle.clone(),
            })
        };
        let (users, groups) = (records.users.iter(), records.groups.iter());
        let netgroups = records.netgroups.iter().take_while(|_| is_needed);
        Self {
            tables,
            netgroups: netgroups.map(|it| it.name.to_string()).collect(),
            users: (users.map_while(|it| called(&it.origin, &it.name, &it.handle))).collect(),
            groups: (groups.map_while(|it| called(&it.origin, &it.name, &it.handle))).collect(),
        }
    }

    /// Those that it has lost to an earlier source are not its own.
    pub fn keep_netgroups(&mut self, is_own: impl Fn(&str) -> bool) {
        self.netgroups.retain(|it| is_own(it));
    }

    pub(super) fn among<'a>(&'a self, admitted: &'a Admitted) -> Given<'a> {
        Given {
            tables: &self.tables,
            directory: &admitted.directory,
            netgroups: &self.netgroups,
            users: Places::of(&self.users, &admitted.user_origins),
            groups: Places::of(&self.groups, &admitted.group_origins),
        }
    }
}

/// One source's tables and people.
pub struct Given<'a> {
    pub tables: &'a RawTables,
    /// Of all sources.
    pub directory: &'a Directory,
    pub users: Places<'a, UserIndex>,
    pub groups: Places<'a, GroupIndex>,
    /// The names of its own.
    pub netgroups: &'a HashSet<String>,
}

/// What has become of the record that a table names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found<I> {
    /// Its place in the directory, which may be that of a parked user or a refused group.
    At(I),
    /// It was left out, or several answer to that.
    Doubtful,
    Unknown,
}

pub struct Places<'a, I> {
    by_name: HashMap<&'a str, Found<I>>,
    by_handle: HashMap<&'a Handle, Found<I>>,
    /// All of this source's, ascending.
    pub all: Vec<I>,
}

impl<'a> Places<'a, u32> {
    fn of(records: &'a [Called], origins: &[Option<Origin>]) -> Self {
        let placed = origins.iter().zip(0..).take_while(|_| !records.is_empty());
        let places = HashMap::from_iter(placed.filter_map(|(it, at)| Some((it.as_ref()?, at))));
        let (mut by_name, mut by_handle) = (HashMap::default(), HashMap::default());
        let mut all = Vec::new();
        let placed = Vec::from_iter(
            records
                .iter()
                .map(|it| (it, places.get(&it.origin).copied())),
        );
        for &(record, place) in &placed {
            let Some(place) = place else { continue };
            let note = |known: &mut Found<u32>| {
                if *known != Found::At(place) {
                    *known = Found::Doubtful;
                }
            };
            note(by_name.entry(&*record.name).or_insert(Found::At(place)));
            (record.handle.iter())
                .for_each(|it| note(by_handle.entry(it).or_insert(Found::At(place))));
            all.push(place);
        }
        for (record, _) in placed.into_iter().filter(|it| it.1.is_none()) {
            by_name.entry(&*record.name).or_insert(Found::Doubtful);
            (record.handle.iter())
                .for_each(|it| _ = by_handle.entry(it).or_insert(Found::Doubtful));
        }
        all.sort_unstable();
        all.dedup();
        Self {
            by_name,
            by_handle,
            all,
        }
    }

    /// As the source spells it, ignoring case.
    pub fn named(&self, name: &str) -> Found<u32> {
        (self.by_name.get(&*fold_case(name)).copied()).unwrap_or(Found::Unknown)
    }

    pub fn with_handle(&self, handle: &Handle) -> Found<u32> {
        (self.by_handle.get(handle).copied()).unwrap_or(Found::Unknown)
    }
}

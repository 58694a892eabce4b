//! Of a field's several values, takes the one that the ledger has. So a value that is added beside
//! it changes nobody, in whatever order the source gives them.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::mem;

use foldhash::{HashMap, HashSet};
use sup_io::text::Text;
use sup_model::checked::{Gecos, fold_case};
use sup_model::findings::{Finding, IdField, Kind, Problem};
use sup_model::records::{Alternative, RawGroup, RawId, RawRecords, RawUser, StableId};

use crate::ledger::{Book, Holder, Register, State};

pub fn keep_known(raw: &mut RawRecords, book: &Book) {
    for (place, holder) in holders(raw.users.iter().map(Identity::of_user), &book.users) {
        let user = &mut raw.users[place];
        let problems = keep_for_user(user, holder).into_iter().flatten();
        let finding = |it| Finding::new(Kind::User, &user.name, it).at(user.origin.clone());
        raw.findings.extend(problems.map(finding));
    }
    for (place, holder) in holders(raw.groups.iter().map(Identity::of_group), &book.groups) {
        let group = &mut raw.groups[place];
        let problems = keep_for_group(group, holder).into_iter().flatten();
        let finding = |it| Finding::new(Kind::Group, &group.name, it).at(group.origin.clone());
        raw.findings.extend(problems.map(finding));
    }
}

fn keep_for_user(user: &mut RawUser, holder: &Holder) -> Vec<Option<Problem>> {
    let (alternatives, profile) = (mem::take(&mut user.alternatives), holder.profile.as_ref());
    let mut problems = Vec::new();
    for alternative in alternatives {
        problems.push(match (alternative, profile) {
            (Alternative::StableId(id), _) => keep_stable_id(&mut user.stable_id, id, holder),
            (Alternative::Name(name), _) => keep_name(&mut user.name, name, holder),
            (Alternative::Id(uid), _) if uid == holder.id => {
                keep_id(&mut user.uid, uid, IdField::Uid)
            }
            (Alternative::PrimaryGid(gid), Some(known)) if gid == known.gid => {
                keep_id(&mut user.gid, gid, IdField::Gid)
            }
            (Alternative::Home(home), Some(known)) if home == known.home => {
                several("home", &mem::replace(&mut user.home, home), &user.home)
            }
            (Alternative::Gecos(gecos), Some(known))
                if Gecos::clean(gecos.clone()).0.as_str() == known.gecos =>
            {
                user.gecos = gecos;
                None
            }
            _ => None,
        });
    }
    problems
}

fn keep_for_group(group: &mut RawGroup, holder: &Holder) -> Vec<Option<Problem>> {
    let alternatives = mem::take(&mut group.alternatives).into_iter();
    let problems = alternatives.map(|alternative| match alternative {
        Alternative::StableId(id) => keep_stable_id(&mut group.stable_id, id, holder),
        Alternative::Name(name) => keep_name(&mut group.name, name, holder),
        Alternative::Id(gid) if gid == holder.id => keep_id(&mut group.gid, gid, IdField::Gid),
        _ => None,
    });
    problems.collect()
}

/// Hosts need not agree on it, so it calls for no warning.
fn keep_stable_id(own: &mut Option<StableId>, other: StableId, holder: &Holder) -> Option<Problem> {
    if holder.stable_id.as_ref() == Some(&other.0) {
        *own = Some(other);
    }
    None
}

fn keep_name<N>(own: &mut N, other: Text, holder: &Holder) -> Option<Problem>
where
    N: AsRef<str> + From<Text>,
{
    let known = holder.name_in_source();
    if own.as_ref() == known || fold_case(&other) != fold_case(known) {
        return None;
    }
    let first = mem::replace(own, other.into());
    several("name", first.as_ref(), own.as_ref())
}

fn keep_id(own: &mut RawId, known: u32, field: IdField) -> Option<Problem> {
    let first = match mem::replace(own, RawId::Number(known)) {
        RawId::Number(number) => number.to_string(),
        RawId::Unreadable(text) => text.into(),
        RawId::Missing => String::new(),
    };
    several(&field.to_string(), &first, &known.to_string())
}

fn several(field: &str, first: &str, kept: &str) -> Option<Problem> {
    (first != kept).then(|| Problem::SeveralValues([field, kept, first].map(Box::from).into()))
}

/// A value by which the ledger can know a record. The surest comes last.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Evidence<'a> {
    Id(u32),
    Name(Cow<'a, str>),
    StableId(&'a str),
}

#[derive(Clone, Copy)]
struct Identity<'a> {
    stable_id: Option<&'a str>,
    name: &'a str,
    id: Option<u32>,
    alternatives: &'a [Alternative],
}

impl<'a> Identity<'a> {
    fn of_user(user: &'a RawUser) -> Self {
        Self {
            stable_id: user.stable_id.as_ref().map(|it| &*it.0),
            name: &user.name,
            id: user.uid.number(),
            alternatives: &user.alternatives,
        }
    }

    fn of_group(group: &'a RawGroup) -> Self {
        Self {
            stable_id: group.stable_id.as_ref().map(|it| &*it.0),
            name: &group.name,
            id: group.gid.number(),
            alternatives: &group.alternatives,
        }
    }

    fn of_holder(holder: &'a Holder) -> Self {
        Self {
            stable_id: holder.stable_id.as_deref(),
            name: holder.name_in_source(),
            id: Some(holder.id),
            alternatives: &[],
        }
    }

    /// Once each.
    fn evidence(self) -> Vec<Evidence<'a>> {
        let others = self.alternatives.iter().filter_map(|it| match it {
            Alternative::StableId(id) => Some(Evidence::StableId(&id.0)),
            Alternative::Name(name) => Some(Evidence::Name(fold_case(name))),
            Alternative::Id(id) => Some(Evidence::Id(*id)),
            _ => None,
        });
        let mut all = Vec::from_iter(others);
        all.push(Evidence::Name(fold_case(self.name)));
        all.extend(self.stable_id.map(Evidence::StableId));
        all.extend(self.id.map(Evidence::Id));
        all.sort_unstable();
        all.dedup();
        all
    }
}

/// Who has one value.
#[derive(Default)]
struct Bearers {
    records: usize,
    holders: Vec<usize>,
}

/// The place of each record that has a choice to make, with who it is.
fn holders<'a, 'r>(
    records: impl Iterator<Item = Identity<'a>> + Clone,
    register: &'r Register,
) -> Vec<(usize, &'r Holder)> {
    // Some servers give every entry two stable ids, of which the ledger has the first.
    let stable_ids = LazyCell::new(|| {
        HashSet::from_iter(register.iter().flat_map(|it| it.stable_id.as_deref()))
    });
    let may_be_known = |it: &Alternative| match it {
        Alternative::StableId(id) => stable_ids.contains(&*id.0),
        _ => true,
    };
    let placed = records.clone().enumerate();
    let undecided = Vec::from_iter(placed.filter(|it| it.1.alternatives.iter().any(may_be_known)));
    if undecided.is_empty() {
        return Vec::new();
    }
    let values = undecided.iter().flat_map(|it| it.1.evidence());
    let mut bearers: HashMap<_, _> = values.map(|it| (it, Bearers::default())).collect();
    for value in records.flat_map(Identity::evidence) {
        (bearers.get_mut(&value).into_iter()).for_each(|it| it.records += 1);
    }
    for (place, holder) in register.iter().enumerate() {
        for value in Identity::of_holder(holder).evidence() {
            (bearers.get_mut(&value).into_iter()).for_each(|it| it.holders.push(place));
        }
    }
    let found = undecided.into_iter().filter_map(|(place, record)| {
        let holder = fittest(record, &bearers, register)?;
        Some((place, &register[holder]))
    });
    found.collect()
}

/// Anybody may add somebody else's value to their entry. So one value alone fits only a holder
/// who was here in the last run, and only if no other record has it.
fn fittest<'a>(
    record: Identity<'a>,
    bearers: &HashMap<Evidence<'a>, Bearers>,
    register: &Register,
) -> Option<usize> {
    let (evidence, mut shared) = (record.evidence(), HashMap::<usize, Vec<_>>::default());
    for value in &evidence {
        let Bearers { records, holders } = bearers.get(value)?;
        for &place in holders {
            shared
                .entry(place)
                .or_default()
                .push((*records == 1, value));
        }
    }
    let fitting = shared.into_iter().filter(|(place, values)| {
        let holder = &register[*place];
        let may_be_same = record.stable_id.is_none() || holder.stable_id.is_none();
        let is_enough = match values[..] {
            [(false, _)] => false,
            [(_, Evidence::StableId(_))] => true,
            [(_, Evidence::Name(_))] => may_be_same && record.id.is_none(),
            [(_, Evidence::Id(_))] => may_be_same,
            _ => return true,
        };
        is_enough && matches!(holder.state, State::Present | State::Imported)
    });
    let best = fitting.max_by_key(|(place, values)| {
        let (is_here, surest) = (register[*place].state.holds_name(), values.iter().max());
        (values.len(), is_here, surest.copied(), *place)
    });
    best.map(|it| it.0)
}

#[cfg(test)]
mod tests {
    use sup_model::origin::Origin;

    use super::*;

    /// From `names/uids/stable ids`, each with commas between its values.
    fn record(text: &str) -> RawUser {
        let mut fields = text.split('/').map(|it| it.split_terminator(','));
        let [mut names, mut uids, mut ids] = [(); 3].map(|()| fields.next().unwrap());
        let mut user = RawUser::new(Origin::Snapshot, names.next().unwrap().into());
        user.uid = RawId::parse(uids.next().unwrap_or_default());
        user.stable_id = ids.next().map(|it| StableId(it.into()));
        user.alternatives = (names.map(|it| Alternative::Name(it.into())))
            .chain(uids.map(|it| Alternative::Id(it.parse().unwrap())))
            .chain(ids.map(|it| Alternative::StableId(StableId(it.into()))))
            .collect();
        user
    }

    /// The ledger has ann and zed, and old has left.
    fn kept(has_stable_ids: bool, records: &[&str]) -> Vec<String> {
        let mut book = Book::default();
        for (name, uid, state) in [
            ("ann", 1, State::Present),
            ("zed", 2, State::Present),
            ("old", 3, State::Left),
        ] {
            book.users.add(Holder {
                stable_id: has_stable_ids.then(|| name[..1].to_uppercase().into()),
                ..Holder::new(uid, name, state, 0)
            });
        }
        let mut raw = RawRecords {
            users: records.iter().map(|it| record(it)).collect(),
            ..RawRecords::default()
        };
        keep_known(&mut raw, &book);
        let shown = raw.users.iter().map(|it| {
            let uid = it.uid.number().map(|it| it.to_string());
            let id = it.stable_id.as_ref().map_or("", |it| &it.0);
            format!("{}/{}/{id}", it.name, uid.unwrap_or_default())
        });
        shown.collect()
    }

    #[test]
    fn the_known_value_stays_whatever_the_record_is_known_by() {
        assert_eq!(kept(true, &["new,zed/9,2/N,Z"]), ["zed/2/Z"]);
        assert_eq!(kept(true, &["renamed//N,Z"]), ["renamed//Z"]);
        assert_eq!(kept(true, &["new,zed/2/restored"]), ["zed/2/restored"]);
        assert_eq!(kept(true, &["new,old/3/O"]), ["old/3/O"]);
        assert_eq!(kept(false, &["new,zed/2/"]), ["zed/2/"]);
        assert_eq!(kept(false, &["new,ZED//"]), ["ZED//"]);
    }

    #[test]
    fn somebody_elses_value_makes_nobody_that_person() {
        let both = kept(true, &["ann/1/A", "ann,zed/1,2/A,Z"]);
        assert_eq!(both, ["ann/1/A", "zed/2/Z"]);
        assert_eq!(kept(false, &["ann//", "ann,zed//"]), ["ann//", "zed//"]);
        assert_eq!(kept(false, &["ann//", "new,ann//"]), ["ann//", "new//"]);
        assert_eq!(kept(false, &["new,ann/9/"]), ["new/9/"]);
        assert_eq!(kept(true, &["new,ann//N"]), ["new//N"]);
        assert_eq!(kept(true, &["new//N,O"]), ["new//N"]);
    }
}

//! Holds a full read against the mirror, without keeping both in memory.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use sup_model::records::{Handle, RawRecords};
use sup_policy::reads::Fingerprint;

use super::{Mirror, records, row};
use crate::ldap::feed::Id;
use crate::ldap::lists::{Kind, Lists};

/// For each entry, the hashes of its rows in the mirror, less those in the full read.
pub struct Balance(HashMap<Id, u64>);

fn hash(row: &[u8]) -> u64 {
    FixedState::default().hash_one(row)
}

impl Balance {
    pub fn of(mirror: &Mirror) -> Self {
        let mut sums = HashMap::<_, u64>::default();
        for row in mirror.rows() {
            let sum = sums.entry(row.id).or_default();
            *sum = sum.wrapping_add(hash(row.bytes));
        }
        mirror.rest();
        Self(sums)
    }

    pub fn note(&mut self, id: Id, row: &[u8]) {
        let sum = self.0.entry(id).or_default();
        *sum = sum.wrapping_sub(hash(row));
    }

    pub fn differing(self) -> HashSet<Id> {
        (self.0.into_iter())
            .filter_map(|(id, sum)| (sum != 0).then_some(id))
            .collect()
    }
}

/// The DNs of those of `ids` whose records differ. The order of values does not count, nor does a
/// member that SUP does not read, nor a mark that parks nobody: servers change those without a word.
pub fn differences(
    ids: &HashSet<Id>,
    mirrors: [&Mirror; 2],
    read: &RawRecords,
    lists: &Lists<'_>,
) -> Vec<String> {
    if ids.is_empty() {
        return Vec::new();
    }
    let users = read.users.iter().map(|it| &it.handle);
    let known = users.chain(read.groups.iter().map(|it| &it.handle));
    let known: HashSet<&Handle> = known.flatten().collect();
    let essence = |rows: &[u8]| {
        let mut records = records::collect(row::all(rows), lists).finish().ok()?;
        for group in &mut records.groups {
            group.members.handles.retain(|it| known.contains(it));
        }
        let names = Vec::from_iter(records.users.iter().map(|it| it.gecos.clone()));
        let is_permitted = row::all(rows).any(|it| it.kind == Kind::Permitted);
        Some((Fingerprint::of(&records), names, is_permitted))
    };
    let found = mirrors.map(|mirror| (mirror.find(ids), mirror.rest()).0);
    let differing = ids.iter().filter_map(|id| {
        let [before, after] = found
            .each_ref()
            .map(|it| it.get(id).map_or(&[][..], Vec::as_slice));
        let dn = row::all(after).chain(row::all(before)).next()?.dn();
        (essence(before) != essence(after)).then(|| dn.to_owned())
    });
    let mut dns = Vec::from_iter(differing);
    dns.sort();
    dns
}

//! Authentik makes up a group for each user, with the user's name and with their uid for a gid.
//! It does not keep either apart from those of the real groups.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use sup_model::checked::fold_case;
use sup_model::findings::Problem;
use sup_model::records::{RawGroup, RawRecords, RawUser};
use sup_model::stable_id::is_random_hex;
use sup_net::ldap::Entry;

pub const ACTIVE: &str = "ak-active";
pub const CLASS: &str = "objectClass";
pub const ID: &str = "uid";

/// What Authentik has in place of `entryUUID`, unless a custom attribute put a login name there.
pub fn id(entry: &Entry) -> Option<Cow<'_, str>> {
    let is_authentiks = entry.values(ACTIVE).next().is_some()
        || (entry.values(CLASS)).any(|class| class.starts_with(b"goauthentik.io/"));
    let mut ids = entry.texts(ID);
    is_authentiks.then(|| ids.find(|id| is_random_hex(id)))?
}

#[derive(Default)]
pub struct VirtualGroups {
    groups: Vec<RawGroup>,
    /// The gids that Authentik derived from a uid, and that no admin chose.
    personal_gids: HashSet<u32>,
}

impl VirtualGroups {
    pub fn note_user(&mut self, entry: &Entry, user: &RawUser) {
        if user.gid == user.uid && entry.values(ACTIVE).next().is_some() {
            self.personal_gids.extend(user.gid.number());
        }
    }

    pub fn append(&mut self, later: Self) {
        self.groups.extend(later.groups);
        self.personal_gids.extend(later.personal_gids);
    }

    /// Gives a real group back.
    pub fn set_aside(&mut self, entry: &Entry, group: RawGroup) -> Option<RawGroup> {
        let is_virtual = entry.has(CLASS, "goauthentik.io/ldap/virtual-group")
            || (group.handle.as_ref()).is_some_and(|dn| dn.0.contains(",ou=virtual-groups,"));
        if !is_virtual {
            return Some(group);
        }
        self.personal_gids.extend(group.gid.number());
        self.groups.push(RawGroup {
            may_grant: false,
            ..group
        });
        None
    }

    /// Whether `settle` has nothing to do.
    pub fn is_idle(&self) -> bool {
        self.personal_gids.is_empty()
    }

    /// `records` holds only real groups so far.
    pub fn settle(self, records: &mut RawRecords) {
        if self.is_idle() {
            return;
        }
        let mut real_by_gid = HashMap::<u32, Vec<&RawGroup>>::new();
        for group in &records.groups {
            if let Some(gid) = group.gid.number() {
                real_by_gid.entry(gid).or_default().push(group);
            }
        }
        for user in records.users.iter_mut().filter(|user| user.gid == user.uid) {
            let gid = user.gid.number();
            if let Some(gid) = gid.filter(|gid| self.personal_gids.contains(gid)) {
                refuse_if_intruding(user, gid, real_by_gid.get(&gid).map_or(&[], Vec::as_slice));
            }
        }

        // Users who were given one gid must not each lend it their name.
        let mut names_by_gid = HashMap::<_, HashSet<String>>::new();
        for group in &self.groups {
            let names = names_by_gid.entry(group.gid.number()).or_default();
            names.insert(group.name.clone());
        }
        let real_names: HashSet<_> = (records.groups.iter())
            .map(|group| fold_case(&group.name))
            .collect();
        let mut harmless = self.groups;
        harmless.retain(|group| {
            let gid = group.gid.number();
            !real_names.contains(&fold_case(&group.name))
                && gid.is_some_and(|gid| !real_by_gid.contains_key(&gid))
                && names_by_gid.get(&gid).is_some_and(|names| names.len() == 1)
        });
        records.groups.append(&mut harmless);
    }
}

/// A primary gid opens a group's files and brings its grants, so it must not come by chance.
fn refuse_if_intruding(user: &mut RawUser, gid: u32, holders: &[&RawGroup]) {
    let is_user = |dn| Some(dn) == user.handle.as_ref();
    let others = holders
        .iter()
        .filter(|it| !it.members.handles.iter().any(is_user));
    if let Some(name) = others.map(|group| group.name.as_str()).min() {
        user.flaw = Some(Problem::PersonalGidTaken(gid, name.into()).into());
    }
}

//! What the other sources have, as one source's admission must know it.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use sup_io::text::Text;
use sup_model::directory::Group;
use sup_model::findings::{Finding, IdField, Kind};
use sup_model::records::RawRecords;

use crate::accounts::{Accounts, PrivateGroups};
use crate::ledger::{Book, Holder, Holdings, Name};

/// Homes that are nobody's own, besides those directly under `/`.
const NO_HOMES: [&str; 2] = ["/dev/null", "/var/empty"];

/// Each `&str` is a source's name.
#[derive(Default)]
pub struct Claims<'a> {
    /// What an earlier source has or had, in a sound record or not.
    pub names: HashMap<Name, &'a str>,
    pub uids: HashMap<u32, &'a str>,
    /// With the groups that have it. A gid that is only some user's has none.
    pub gids: HashMap<u32, (&'a str, Vec<Name>)>,
    /// The earlier groups that are there now.
    pub sound_groups: HashSet<Name>,
    homes: HashMap<PathBuf, &'a str>,
    above_homes: HashMap<PathBuf, &'a str>,
    /// An earlier source of which there are no records.
    pub unread: Option<&'a str>,
    /// What the ledger reserves for any source, with the holder's name.
    pub held: HashMap<(IdField, u32), (&'a str, Text)>,
    /// The uid that each user's name in the ledger has had.
    pub last_uids: HashMap<Name, (&'a str, u32)>,
}

impl<'a> Claims<'a> {
    /// Before any source is admitted.
    pub fn note_holder(&mut self, source: &'a str, field: IdField, holder: &Holder) {
        let own_gid = (holder.profile.as_ref()).filter(|it| it.gid == holder.id);
        let ids = holder.ids().map(|id| (field, id));
        for id in ids.chain(own_gid.map(|it| (IdField::Gid, it.gid))) {
            (self.held.entry(id)).or_insert_with(|| (source, holder.name.clone()));
        }
        if field == IdField::Uid {
            let name = Name::new(Kind::User, &holder.name);
            self.last_uids.insert(name, (source, holder.id));
        }
    }

    /// Once a source is admitted, or found to have no records. `book` has only its holders.
    pub fn add_ledger(&mut self, source: &'a str, book: &Book, own: &Holdings, rules: &Accounts) {
        for holder in book.groups.iter() {
            let name = Name::new(Kind::Group, &holder.name);
            (holder.ids()).for_each(|gid| self.add_gid(source, gid, Some(name.clone())));
            self.names.entry(name).or_insert(source);
        }
        let makes_groups = rules.personal_groups || rules.private_groups != PrivateGroups::Never;
        for holder in book.users.iter() {
            self.add_name(source, Kind::User, &holder.name);
            (holder.ids()).for_each(|uid| _ = self.uids.entry(uid).or_insert(source));
            let Some(profile) = &holder.profile else {
                continue;
            };
            if makes_groups && (rules.personal_groups || profile.gid == holder.id) {
                self.add_name(source, Kind::Group, &holder.name);
            }
            if !rules.allow_gids.contains(&profile.gid) {
                self.add_gid(source, profile.gid, None);
            }
            self.add_home(source, Path::new(profile.home.as_str()));
        }
        for name in &own.names {
            self.names.entry(name.clone()).or_insert(source);
        }
    }

    /// What is refused counts too, or a flaw in the real record would let another in its place.
    pub fn add_records(&mut self, source: &'a str, raw: &RawRecords, rules: &Accounts) {
        for user in raw.users.iter().filter(|it| !rules.ignores_user(&it.name)) {
            (user.uid.number()).inspect(|&uid| _ = self.uids.entry(uid).or_insert(source));
        }
        for group in (raw.groups.iter()).filter(|it| !rules.ignores_source_group(&it.name)) {
            let name = Name::new(Kind::Group, &rules.group_name(&group.name));
            (group.gid.number()).inspect(|&gid| self.add_gid(source, gid, Some(name)));
        }
        // They are its groups' even while those are missing.
        for table in rules.groups.iter() {
            let name = Name::new(Kind::Group, &rules.group_name(&table.in_source));
            (table.gid).inspect(|gid| self.add_gid(source, gid.get(), Some(name.clone())));
            self.names.entry(name).or_insert(source);
        }
        // Whoever supplied a missing one would be in the netgroups that list it.
        for name in raw.netgroups.iter().flat_map(|it| &it.netgroups) {
            self.add_name(source, Kind::Netgroup, name);
        }
    }

    pub fn add_verdicts(&mut self, source: &'a str, groups: &[Group], findings: &[Finding]) {
        for group in groups.iter().filter(|it| !it.is_refused()) {
            (self.sound_groups).insert(Name::new(Kind::Group, group.identity.name()));
        }
        for refusal in findings.iter().filter(|it| it.is_refusal()) {
            self.add_name(source, refusal.kind, &refusal.name);
        }
    }

    fn add_name(&mut self, source: &'a str, kind: Kind, name: &str) {
        if !name.is_empty() {
            self.names.entry(Name::new(kind, name)).or_insert(source);
        }
    }

    fn add_gid(&mut self, source: &'a str, gid: u32, group: Option<Name>) {
        let (owner, groups) = self.gids.entry(gid).or_insert((source, Vec::new()));
        let group = group.filter(|it| *owner == source && !groups.contains(it));
        groups.extend(group);
    }

    fn add_home(&mut self, source: &'a str, home: &Path) {
        let is_own = |path: &&Path| path.components().count() > 2;
        if is_own(&home) && !NO_HOMES.iter().any(|it| home == Path::new(it)) {
            self.homes.entry(home.into()).or_insert(source);
            for above in home.ancestors().skip(1).filter(is_own) {
                self.above_homes.entry(above.into()).or_insert(source);
            }
        }
    }

    /// In any source.
    pub fn has_had_user(&self, name: &str) -> bool {
        let name = Name::new(Kind::User, name);
        self.names.contains_key(&name) || self.last_uids.contains_key(&name)
    }

    pub fn owner_of_name(&self, kind: Kind, name: &str) -> Option<&'a str> {
        self.names.get(&Name::new(kind, name)).copied()
    }

    /// Of a home that is this one, within it or around it.
    pub fn owner_of_home(&self, home: &str) -> Option<&'a str> {
        let home = Path::new(home);
        let around = home.ancestors().find_map(|it| self.homes.get(it));
        around.or(self.above_homes.get(home)).copied()
    }
}

//! What the cache calls for in the tree.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use sup_cache::{Cache, Record};
use sup_engine::Live;
use sup_io::text::lossy;
use sup_model::findings::IdField;
use sup_model::lineage::Lineage;
use sup_model::records::Project;
use sup_policy::ledger::{Holder, Register, State};
use sup_policy::local_accounts::LocalAccounts;
use sup_store::Ledger;

use super::error::TreeError;
use super::settings::{Settings, Unit};
use super::tree::Class;
use sup_config::wildcard::any_matches;

/// How the key of a personal group starts. The rest is its user's.
pub const PERSONAL: &str = "of ";

pub struct Desired<'a> {
    pub people: Vec<Person<'a>>,
    pub groups: Vec<Group<'a>>,
    /// The keys of all who have not left the source, granted or not. `None` if it was not asked.
    pub remaining: Option<HashSet<String>>,
    /// The names of those who are parked or have left, by uid.
    pub inactive: HashMap<u32, String>,
    pub lineage: Lineage,
}

/// What tells a person or a group from all others.
pub struct Identity<'a> {
    pub class: Class,
    pub name: Cow<'a, str>,
    pub id: u32,
    /// A person's primary one, and a group's own.
    pub gid: u32,
    pub key: String,
    /// Those that an earlier run may have stamped.
    pub former_keys: Vec<String>,
    pub unit: &'a Unit,
}

pub struct Person<'a> {
    pub identity: Identity<'a>,
    pub gecos: Cow<'a, str>,
    pub home: Cow<'a, str>,
    pub shell: Cow<'a, str>,
    pub expiry: Option<i32>,
    pub is_active: bool,
    pub keys: Vec<Cow<'a, str>>,
}

pub struct Group<'a> {
    pub identity: Identity<'a>,
    /// Places in `Desired::people`, like `user`.
    pub members: Vec<usize>,
    /// Whose personal group it is.
    pub user: Option<usize>,
    pub project: Option<&'a Project>,
}

impl<'a> Desired<'a> {
    pub fn new(settings: &'a Settings, live: Live<'a>) -> Result<Self, TreeError> {
        let saved;
        let book = match live.fetched().and_then(|it| it.unsaved_book) {
            Some(book) => book,
            None => {
                saved = Ledger::open(live.store)?;
                &saved.book
            }
        };
        let directory = live.fetched().map(|it| it.directory);
        let lineage = directory.map_or_else(|| book.lineage(), |it| it.lineage.clone());
        let mut user_keys = Keys::new("uid", &book.users);
        for (uid, other) in lineage.other_uids() {
            user_keys.former_ids.entry(uid).or_default().push(other);
        }
        let remaining = directory.map(|it| {
            let keys = it
                .users
                .iter()
                .map(|it| user_keys.of(it.name.as_str(), it.uid.get()));
            keys.flat_map(|(key, former)| former.into_iter().chain([key]))
                .collect()
        });
        // An account that is shared with this host's own has ids that mean nothing elsewhere.
        let local = sup_engine::local_accounts()?;
        let people = people(settings, &live.wanted.cache, &user_keys, &local)?;
        let left = book
            .users
            .iter()
            .filter(|it| matches!(it.state, State::Left | State::Disabled));
        let mut inactive = HashMap::from_iter(left.map(|it| (it.id, it.name.to_string())));
        let ended = directory
            .iter()
            .flat_map(|it| &it.users)
            .filter(|it| it.is_parked_at(sup_engine::now()));
        inactive.extend(ended.map(|it| (it.uid.get(), it.name.as_str().into())));
        for Person {
            identity,
            is_active,
            ..
        } in &people
        {
            match is_active {
                true => inactive.remove(&identity.id),
                false => inactive.insert(identity.id, identity.name.to_string()),
            };
        }
        let mut desired = Self {
            people,
            inactive,
            groups: Vec::new(),
            remaining,
            lineage,
        };
        desired.add_groups(settings, live, &Keys::new("gid", &book.groups), &local)?;
        Ok(desired)
    }

    /// The people, and then the groups.
    pub fn identities(&self) -> impl Iterator<Item = &Identity<'a>> {
        let people = self.people.iter().map(|it| &it.identity);
        people.chain(self.groups.iter().map(|it| &it.identity))
    }

    fn add_groups(
        &mut self,
        settings: &'a Settings,
        live: Live<'a>,
        keys: &Keys<'_>,
        local: &LocalAccounts,
    ) -> Result<(), sup_cache::Error> {
        let names = self.people.iter().map(|it| it.identity.name.as_bytes());
        let places = HashMap::<_, _>::from_iter(names.zip(0..));
        for group in live.wanted.cache.groups().iter() {
            let group = group?;
            let (name, gid) = (lossy(group.name()), group.gid());
            let namesake = places.get(group.name()).copied();
            let user = namesake.filter(|&it: &usize| self.people[it].identity.gid == gid);
            let is_wanted = user.is_some() || any_matches(&settings.project_groups, &name);
            if !is_wanted || local.id_of(IdField::Gid, &name).is_some() {
                continue;
            }
            let ((key, former_keys), unit) = match user.map(|it| &self.people[it].identity) {
                Some(user) => {
                    let personal = |key: &String| format!("{PERSONAL}{key}");
                    let former = user.former_keys.iter().map(personal).collect();
                    ((personal(&user.key), former), &settings.personal_groups)
                }
                None => (keys.of(&name, gid), &settings.projects),
            };
            self.groups.push(Group {
                members: group
                    .members()?
                    .filter_map(|it| places.get(it).copied())
                    .collect(),
                user,
                project: live.fetched().and_then(|it| it.projects.get(&*name)),
                identity: Identity {
                    class: Class::Group,
                    name,
                    id: gid,
                    gid,
                    key,
                    former_keys,
                    unit,
                },
            });
        }
        Ok(())
    }
}

fn people<'a>(
    settings: &'a Settings,
    cache: &Cache<'a>,
    keys: &Keys<'_>,
    local: &LocalAccounts,
) -> Result<Vec<Person<'a>>, sup_cache::Error> {
    let (mut people, now) = (Vec::new(), sup_engine::now().second());
    for user in cache.users().iter() {
        let user = user?;
        let name = lossy(user.name());
        if local.has_user(&name) {
            continue;
        }
        let ((key, former_keys), is_active) =
            (keys.of(&name, user.uid()), cache.is_active(&user, now)?);
        people.push(Person {
            identity: Identity {
                class: Class::Account,
                name,
                id: user.uid(),
                gid: user.gid(),
                key,
                former_keys,
                unit: &settings.people,
            },
            gecos: lossy(user.gecos()),
            home: lossy(user.home()),
            shell: lossy(user.shell()),
            expiry: cache.end(&user)?.map(|end| end.shadow_day(|| now)),
            is_active,
            keys: cache
                .keys(&user)?
                .filter(|_| is_active)
                .map(lossy)
                .collect(),
        });
    }
    Ok(people)
}

/// A key is the source's stable id, or else the uid or gid.
struct Keys<'b> {
    id_name: &'static str,
    holders: HashMap<u32, Vec<&'b Holder>>,
    former_ids: HashMap<u32, Vec<u32>>,
}

impl<'b> Keys<'b> {
    fn new(id_name: &'static str, register: &'b Register) -> Self {
        let (mut holders, mut former_ids) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for holder in register.iter() {
            holders.entry(holder.id).or_default().push(holder);
            if !holder.former_ids.is_empty() {
                former_ids.insert(holder.id, holder.former_ids.clone());
            }
        }
        Self {
            id_name,
            holders,
            former_ids,
        }
    }

    /// The key, and the former ones.
    fn of(&self, name: &str, id: u32) -> (String, Vec<String>) {
        // After a rollback, the ledger may have another name for it.
        let holder = match self.holders.get(&id).map_or(&[][..], Vec::as_slice) {
            [only] => Some(only),
            sharers => sharers
                .iter()
                .filter(|it| it.name == name)
                .min_by_key(|it| it.state),
        };
        let by_id = |id: &u32| format!("{} {id}", self.id_name);
        let mut former = Vec::from_iter(self.former_ids.get(&id).into_iter().flatten().map(by_id));
        match holder.and_then(|it| it.stable_id.clone()) {
            Some(stable_id) => {
                former.push(by_id(&id));
                (stable_id.into(), former)
            }
            None => (by_id(&id), former),
        }
    }
}

//! What the directory calls for in Slurm.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use sup_cache::{Cache, Grant, Record};
use sup_io::text::{Printable, lossy};
use sup_model::checked::fold_case;
use sup_model::directory::{Directory, GroupIndex, Standing};
use sup_model::overrides::{Effect, Overrides};

use super::names::Label;
use super::settings::{Settings, Shape};
use super::state::{Level, User};
use crate::groups::Groups;

pub struct Desired {
    /// With those who are locked and still resolve, so that a rename is followed. They get nothing.
    pub people: BTreeMap<String, Person>,
    /// By each of their uids.
    pub locks: BTreeMap<u32, Lock>,
    pub names_by_uid: HashMap<u32, String>,
    /// Those whose own record is refused, with what their groups would give them.
    pub refused_people: BTreeMap<String, Person>,
    /// Users whom a refusal shelters less than it might, each with the group that still does.
    pub narrowed: BTreeMap<String, Option<String>>,
    /// Slurm's users who are known to be people without login.
    pub outsiders: BTreeMap<String, Outsider>,
    pub bars_hand_made: bool,
    /// Parents too.
    pub accounts: BTreeMap<Label, Shape>,
    /// Those of `accounts` that only hold others.
    pub mere_parents: BTreeSet<Label>,
    pub default_account: Label,
    /// Slurm keeps a hidden row for a removed user who ran a job, and renames nobody to that name.
    pub spent_names: BTreeSet<String>,
    /// Without the source, as after a rollback, only logins and admins are known.
    pub knows_groups: bool,
    pub warnings: Vec<String>,
}

pub struct Person {
    pub uid: u32,
    pub accounts: BTreeSet<Label>,
    pub level: Level,
    pub skip_reason: Option<SkipReason>,
}

pub struct Lock {
    pub name: String,
    pub ends_work: bool,
}

pub struct Outsider {
    pub uid: u32,
    /// Their account is gone, disabled or expired, and does not merely lack a grant here.
    pub has_ended: bool,
}

impl Outsider {
    /// A level and a coordinator's rights hold on all clusters.
    pub fn needs_powers_elsewhere(&self, user: &User) -> bool {
        user.is_elsewhere && !self.has_ended
    }
}

/// Why somebody cannot be added.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum SkipReason {
    #[error(
        "Slurm would fold the name to lower case, and then refuse their jobs. Use a lower-case \
         name, or set Parameters=PreserveCaseUser in slurmdbd.conf"
    )]
    Folded,
    #[error("Slurm's database would take the name for {}. Rename one of them", Printable(.0))]
    Lookalike(String),
    #[error(
        "the name does not resolve through NSS on this host, so slurmctld would never know the \
         uid. Run `sup-builder setup` or `doctor`"
    )]
    Unresolved,
}

impl Desired {
    pub fn new(
        settings: &Settings,
        cache: &Cache<'_>,
        directory: Option<&Directory>,
        overrides: &Overrides,
    ) -> Result<Self, sup_cache::Error> {
        let default_account = settings.default_account.clone();
        let mut desired = Self {
            people: BTreeMap::new(),
            locks: BTreeMap::new(),
            names_by_uid: HashMap::new(),
            refused_people: BTreeMap::new(),
            narrowed: BTreeMap::new(),
            outsiders: BTreeMap::new(),
            bars_hand_made: settings.bars_hand_made,
            accounts: [(default_account.clone(), Shape::default())].into(),
            mere_parents: BTreeSet::new(),
            default_account,
            spent_names: BTreeSet::new(),
            knows_groups: directory.is_some(),
            warnings: Vec::new(),
        };
        for it in overrides.iter() {
            let Effect::Lock { ends_work } = it.effect else {
                continue;
            };
            let name =
                (cache.user_by_uid(it.uid)?).map_or(it.name.clone(), |it| lossy(it.name()).into());
            for uid in it.uids() {
                let name = name.clone();
                let lock = desired.locks.entry(uid).or_insert(Lock { name, ends_work });
                lock.ends_work |= ends_work;
            }
        }
        let now = sup_engine::now().second();
        for user in cache.users().iter() {
            let user = user?;
            let account = cache.account(&user)?;
            if cache.is_active(&user, now)? || desired.locks.contains_key(&user.uid()) {
                let person = Person {
                    uid: user.uid(),
                    accounts: [desired.default_account.clone()].into(),
                    level: if account.grant == Grant::Admin {
                        Level::Administrator
                    } else {
                        Level::None
                    },
                    skip_reason: None,
                };
                desired
                    .names_by_uid
                    .insert(user.uid(), lossy(user.name()).into());
                desired.people.insert(lossy(user.name()).into(), person);
            }
        }
        if let Some(directory) = directory {
            // Groups list their members by name, so those of one whose name is at fault are unknown.
            let has_name = |name: &str| directory.refused.users.contains(&*fold_case(name));
            let refused = (directory.users.iter()).filter(|it| it.standing == Standing::Refused);
            for user in refused.filter(|it| has_name(it.name.as_str())) {
                let person = Person {
                    uid: user.uid.get(),
                    accounts: [desired.default_account.clone()].into(),
                    level: Level::None,
                    skip_reason: None,
                };
                (desired.refused_people).insert(user.name.as_str().into(), person);
            }
            let groups = Groups::new(directory, cache);
            desired.add_operators(settings, &groups);
            desired.add_group_accounts(settings, &groups);
        }
        Ok(desired)
    }

    /// Of a Slurm user, with the uid that SUP has on record for them. slurmctld looks the name up
    /// afresh when it starts, so a leaver's name counts for whoever bears it now.
    pub fn is_locked(&self, name: &str, uid: Option<u32>) -> bool {
        let bearer = || self.people.get(name).map(|it| it.uid);
        let is_known =
            |uid: &u32| self.locks.contains_key(uid) || self.names_by_uid.contains_key(uid);
        !self.locks.is_empty()
            && (uid.filter(is_known).or_else(bearer)).is_some_and(|it| self.locks.contains_key(&it))
    }

    pub fn fills(&self, account: &Label) -> bool {
        self.accounts.contains_key(account) && !self.mere_parents.contains(account)
    }

    fn add_operators(&mut self, settings: &Settings, groups: &Groups<'_>) {
        for wanted in &settings.operators {
            let Some((index, _)) = groups
                .usable()
                .find(|(_, name)| fold_case(name) == fold_case(wanted))
            else {
                self.warnings.push(format!(
                    "[target.slurm] operators names \"{}\", which is missing, ambiguous or refused. Check its spelling",
                    Printable(wanted)
                ));
                continue;
            };
            self.for_members(groups, index, |person| {
                person.level = person.level.max(Level::Operator)
            });
        }
    }

    fn add_group_accounts(&mut self, settings: &Settings, groups: &Groups<'_>) {
        for (index, name) in groups.usable() {
            let Some(rule) = settings.rule_for(name) else {
                continue;
            };
            let Some(account) = Label::account(name) else {
                self.warnings.push(format!(
                    "the group \"{}\" gets no Slurm account. Rename it with ASCII letters, digits and . _ - @",
                    Printable(name)
                ));
                continue;
            };
            self.for_members(groups, index, |person| {
                _ = person.accounts.insert(account.clone())
            });
            let mut shape = rule.shape.clone();
            // A pattern may match the parent's own group.
            shape.parent.take_if(|parent| *parent == account);
            self.accounts.insert(account, shape);
        }
        let parents = Vec::from_iter(self.accounts.values().filter_map(|it| it.parent.clone()));
        for parent in parents.into_iter().filter(|it| *it != Label::root()) {
            if let Entry::Vacant(entry) = self.accounts.entry(parent.clone()) {
                entry.insert(Shape::default());
                self.mere_parents.insert(parent);
            }
        }
    }

    fn for_members(
        &mut self,
        groups: &Groups<'_>,
        group: GroupIndex,
        mut visit: impl FnMut(&mut Person),
    ) {
        for name in groups.members(group) {
            let person = self.people.get_mut(name);
            (person.or_else(|| self.refused_people.get_mut(name))).map(&mut visit);
        }
    }
}

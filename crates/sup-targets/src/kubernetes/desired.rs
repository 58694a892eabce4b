//! Who may submit, and to which accounts.

use std::collections::{BTreeMap, BTreeSet};

use sup_cache::Record;
use sup_engine::Live;
use sup_io::text::{Printable, lossy};

use super::settings::Settings;
use crate::groups::Groups;
use crate::slurm::Label;
use sup_config::wildcard::any_matches;

#[derive(Default)]
pub struct Desired {
    pub people: BTreeMap<String, Person>,
    /// Names that Slurm could take for somebody else's uid. As user-ids, they stand for nobody.
    pub ambiguous: BTreeSet<String>,
    pub warnings: Vec<String>,
}

pub struct Person {
    pub uid: u32,
    pub accounts: BTreeSet<Label>,
}

impl Person {
    pub fn account_list(&self) -> String {
        Vec::from_iter(self.accounts.iter().map(Label::as_str)).join(",")
    }
}

impl Desired {
    pub fn new(settings: &Settings, live: Live<'_>) -> Result<Self, sup_cache::Error> {
        let (mut desired, cache) = (Self::default(), &live.wanted.cache);
        let now = sup_engine::now().second();
        for user in cache.users().iter() {
            let user = user?;
            let (name, uid) = (String::from(lossy(user.name())), user.uid());
            if name.bytes().all(|byte| byte.is_ascii_digit()) && name != uid.to_string() {
                desired.ambiguous.insert(name.clone());
            }
            if cache.is_active(&user, now)? {
                let accounts = [settings.default_account.clone()].into();
                desired.people.insert(name, Person { uid, accounts });
            }
        }
        if let Some(fetched) = live.fetched() {
            desired.add_group_accounts(settings, &Groups::new(fetched.directory, cache));
        }
        Ok(desired)
    }

    fn add_group_accounts(&mut self, settings: &Settings, groups: &Groups<'_>) {
        for (index, name) in groups.usable() {
            if let Some(account) = settings.account_of(name) {
                for member in groups.members(index) {
                    if let Some(person) = self.people.get_mut(member) {
                        person.accounts.insert(account.clone());
                    }
                }
            } else if any_matches(&settings.account_groups, name) {
                self.warnings.push(format!(
                    "the group \"{}\" is no account. Rename it with ASCII letters, digits and . _ - @",
                    Printable(name)
                ));
            }
        }
    }

    /// Without the source the groups are unknown, so each keeps the accounts listed for their uid.
    pub fn keep_accounts<'a>(&mut self, listed: impl Iterator<Item = Line<'a>>) {
        for line in listed {
            if let Some(person) = self.people.get_mut(line.name)
                && line.user_id.parse() == Ok(person.uid)
            {
                let accounts = line.accounts.split(',').filter_map(Label::account);
                person.accounts.extend(accounts);
            }
        }
    }
}

/// One user-id as a shard lists it.
pub struct Line<'a> {
    pub user_id: &'a str,
    pub name: &'a str,
    pub accounts: &'a str,
}

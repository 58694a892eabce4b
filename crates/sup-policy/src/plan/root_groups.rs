//! Who can become root without any grant: by a group that `share_local` lets a source fill, or by a
//! sudo rule.

use std::collections::BTreeSet;

use foldhash::HashSet;
use sup_cache::{Cache, Error, Record, User};

use crate::root_groups::NAMES;
use crate::sudo_rules::root_holders;

#[derive(Default)]
pub(super) struct RootGroups<'a> {
    gids: Vec<u32>,
    members: HashSet<&'a [u8]>,
    pub uids_with_rule: BTreeSet<u32>,
}

impl<'a> RootGroups<'a> {
    pub fn of(cache: &Cache<'a>) -> Result<Self, Error> {
        let mut found = Self {
            uids_with_rule: root_holders(cache)?,
            ..Self::default()
        };
        for name in NAMES {
            if let Some(group) = cache.groups().by_name(name.as_bytes())? {
                found.gids.push(group.gid());
                found.members.extend(group.members()?);
            }
        }
        Ok(found)
    }

    pub fn hold(&self, user: &User<'_>) -> bool {
        !self.gids.is_empty()
            && (self.gids.contains(&user.gid()) || self.members.contains(user.name()))
    }
}

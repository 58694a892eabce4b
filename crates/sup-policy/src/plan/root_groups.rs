//! The groups whose members can become root without any grant, as `share_local` lets a source fill.

use foldhash::HashSet;
use sup_cache::{Cache, Error, Record, User};

use crate::root_groups::NAMES;

#[derive(Default)]
pub(super) struct RootGroups<'a> {
    gids: Vec<u32>,
    members: HashSet<&'a [u8]>,
}

impl<'a> RootGroups<'a> {
    pub fn of(cache: &Cache<'a>) -> Result<Self, Error> {
        let mut found = Self::default();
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

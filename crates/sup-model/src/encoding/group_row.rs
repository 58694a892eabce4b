//! A group as it is written, and the checks on reading it.

use serde::{Deserialize, Serialize};

use crate::checked::{Gid, GroupName, NameFault};
use crate::directory::{Group, GroupIdentity};

#[derive(Serialize, Deserialize)]
pub struct GroupRow<'a> {
    pub name: &'a str,
    pub gid: Option<u32>,
    pub may_grant: bool,
    pub member_gaps: Vec<u32>,
    pub subgroup_gaps: Vec<u32>,
}

impl<'a> GroupRow<'a> {
    pub fn of(group: &'a Group) -> Self {
        Self {
            name: group.identity.name(),
            gid: group.identity.gid().map(Gid::get),
            may_grant: group.may_grant,
            member_gaps: gaps(&group.members),
            subgroup_gaps: gaps(&group.subgroups),
        }
    }

    pub fn check(
        &self,
        (users, groups): (usize, usize),
        name_rule: fn(&str, bool) -> Result<GroupName, NameFault>,
    ) -> Option<Group> {
        let identity = match self.gid {
            None => GroupIdentity::Label(self.name.into()),
            Some(gid) => GroupIdentity::Posix {
                name: name_rule(self.name, true).ok()?,
                gid: Gid::new(gid)?,
            },
        };
        Some(Group {
            identity,
            may_grant: self.may_grant,
            members: places(&self.member_gaps, users)?,
            subgroups: places(&self.subgroup_gaps, groups)?,
        })
    }
}

/// How many places are skipped before each. So no list can be out of order.
fn gaps(ascending: &[u32]) -> Vec<u32> {
    let mut next = 0;
    let gap = |&place: &u32| place - std::mem::replace(&mut next, place + 1);
    ascending.iter().map(gap).collect()
}

fn places(gaps: &[u32], count: usize) -> Option<Vec<u32>> {
    let (mut places, mut next) = (Vec::with_capacity(gaps.len()), 0_u32);
    for &gap in gaps {
        let place = next
            .checked_add(gap)
            .filter(|&place| (place as usize) < count)?;
        next = place.checked_add(1)?;
        places.push(place);
    }
    Some(places)
}

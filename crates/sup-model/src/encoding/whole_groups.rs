//! The addition that turns the groups of `released_groups` back into the directory's.

use std::borrow::Cow;

use bincode::config::standard;
use bincode::error::EncodeError;
use bincode::serde::{borrow_decode_from_slice, encode_to_vec};
use serde::{Deserialize, Serialize};
use sup_io::quota::Quota;

use super::error::DecodeError;
use super::group_row::GroupRow;
use super::{additions, limits};
use crate::checked::GroupName;
use crate::directory::{Directory, Group, GroupIdentity, GroupIndex};

const NAME: &str = "groups";

/// `limits` knows these fields too.
#[derive(Serialize, Deserialize)]
struct WholeGroups<'a> {
    /// The body's groups beyond so many are for release 0.1.0 alone.
    count: usize,
    nesting_depth: Option<u32>,
    #[serde(borrow)]
    changes: Vec<Change<'a>>,
}

#[derive(Serialize, Deserialize)]
struct Change<'a> {
    place: GroupIndex,
    /// The `gid` and `carries` of a refused group.
    refusal: Option<(Option<u32>, bool)>,
    #[serde(borrow)]
    row: GroupRow<'a>,
}

pub fn append(
    directory: &Directory,
    released: &[Cow<'_, Group>],
    plain: &mut Vec<u8>,
) -> Result<(), EncodeError> {
    let changed = (directory.groups.iter().zip(0..))
        .filter(|(_, place)| matches!(released[*place as usize], Cow::Owned(_)));
    let changes = changed.map(|(group, place)| Change {
        place,
        refusal: (group.is_refused()).then(|| (group.identity.claimed_gid(), group.carries())),
        row: GroupRow::of(group),
    });
    let whole = WholeGroups {
        count: directory.groups.len(),
        nesting_depth: directory.nesting_depth,
        changes: changes.collect(),
    };
    if whole.changes.is_empty() && whole.nesting_depth.is_none() {
        return Ok(());
    }
    additions::push(NAME, &encode_to_vec(whole, standard())?, plain)
}

/// Gives the depth of nesting.
pub fn restore(
    additions: &[u8],
    groups: &mut Vec<Group>,
    users: usize,
    quota: Quota,
) -> Result<Option<u32>, DecodeError> {
    let Some(content) = additions::find(additions, NAME) else {
        return Ok(None);
    };
    limits::check_whole_groups(content, quota)?;
    let (whole, _): (WholeGroups<'_>, _) = borrow_decode_from_slice(content, standard())?;
    whole.apply(groups, users).ok_or_else(|| {
        DecodeError::Malformed(format!("its addition \"{NAME}\" breaks the rules"))
    })?;
    Ok(whole.nesting_depth)
}

impl WholeGroups<'_> {
    fn apply(&self, groups: &mut Vec<Group>, users: usize) -> Option<()> {
        groups.truncate(self.count);
        let count = groups.len();
        for change in &self.changes {
            let mut group = change.row.check((users, count), GroupName::new)?;
            if let Some((gid, carries)) = change.refusal {
                let name = change.row.name.into();
                group.identity = GroupIdentity::Refused { name, gid, carries };
                group.may_grant = false;
            }
            *groups.get_mut(change.place as usize)? = group;
        }
        let mut links = groups.iter().filter_map(|it| it.subgroups.last());
        links.all(|&it| (it as usize) < count).then_some(())
    }
}

//! Why each user is parked, which a cache does not say. The guard weighs the return of those whom
//! the source had shut out, but not a first grant or a record that is mended.

use serde::{Deserialize, Serialize};
use sup_cache::{Contents, Grant};
use sup_model::checked::Moment;
use sup_model::directory::{Directory, Standing};

use crate::plan::Impact;

/// The uids that a cache parks although the source has not disabled or ended them, in order.
/// Without this list, every return is weighed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Excused(Vec<u32>);

/// Of the next cache. Each list is in order.
#[derive(Default)]
pub struct Parking {
    without_grant: Vec<u32>,
    refused: Vec<u32>,
    left: Vec<u32>,
}

fn has(uids: &[u32], uid: u32) -> bool {
    uids.binary_search(&uid).is_ok()
}

impl Parking {
    /// `contents` is a view of `directory` at `now`.
    pub fn of(directory: &Directory, contents: &Contents<'_>, now: Moment) -> Self {
        let mut parking = Self::default();
        let users = contents.users.iter();
        let parked = users.filter(|it| it.account.grant == Grant::Parked);
        for user in parked.filter_map(|it| directory.user(it.name)) {
            let list = match user.standing {
                Standing::Refused => &mut parking.refused,
                Standing::Left => &mut parking.left,
                _ if user.is_parked_at(now) => continue,
                _ => &mut parking.without_grant,
            };
            list.push(user.uid.get());
        }
        parking.without_grant.sort_unstable();
        parking.refused.sort_unstable();
        parking.left.sort_unstable();
        parking
    }

    pub fn leavers(&self) -> usize {
        self.left.len()
    }

    /// Whether somebody who is parked in the live cache counts among the parked. Leavers and those
    /// without a grant pile up, and would hide the return of everybody else.
    pub fn counts(&self, uid: u32, live: &Excused) -> bool {
        !has(&live.0, uid) && !has(&self.without_grant, uid) && !has(&self.left, uid)
    }

    /// Once the next cache is live. A refusal does not excuse somebody who was shut out before it.
    pub fn excused(&self, live: &Excused, impact: &Impact) -> Excused {
        let earlier = live.0.iter().chain(&impact.shut_out).copied();
        let mut uids = Vec::from_iter(earlier.filter(|&uid| has(&self.refused, uid)));
        uids.extend(&self.without_grant);
        uids.sort_unstable();
        uids.dedup();
        Excused(uids)
    }
}

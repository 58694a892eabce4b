//! The work on each user that needs no other record and no setting. A source that waits for a server
//! does it as the records come, while each is still in the processor's cache.

use sup_model::checked::Moment;
use sup_model::records::{RawRecords, RawUser};

use super::fingerprint::Fingerprint;
use crate::admit::UserDigests;

/// It holds only while the users are those that it was shown, unchanged and in that order.
pub struct Screening {
    now: Moment,
    digests: Vec<UserDigests>,
    /// Their part of the fingerprint.
    sum: u64,
}

impl Screening {
    /// `now` is when the run began.
    pub fn new(now: Moment) -> Self {
        let (digests, sum) = (Vec::new(), 0);
        Self { now, digests, sum }
    }

    pub fn add(&mut self, user: &mut RawUser) {
        user.keys.check_ahead();
        self.digests.push(UserDigests::of(user, self.now));
        self.sum = self.sum.wrapping_add(Fingerprint::part_of(user));
    }

    pub fn fingerprint(&self, records: &RawRecords) -> Fingerprint {
        let fingerprint = Fingerprint::with_users(self.sum, records);
        debug_assert_eq!(fingerprint, Fingerprint::of(records));
        fingerprint
    }

    pub fn into_digests(self, users: &[RawUser]) -> Vec<UserDigests> {
        debug_assert!(self.digests == UserDigests::of_all(users, self.now));
        self.digests
    }
}

//! How old a node's snapshot is. Its signing time comes from the publisher's clock, which may be
//! wrong, and so may the node's.

use std::time::Duration;

use jiff::Timestamp;
use sup_model::stamp::Stamp;
use sup_store::{SnapshotAge, Store, Validity};

use super::floor::Floor;
use super::records::Records;

pub fn validity(store: &Store, max_age: Option<Duration>, now: i64) -> Validity {
    let records = Records::load(store);
    let stamps = || records.snapshots().map(|(stamp, _)| stamp);
    // The floor shows up a record that was put back from an old backup.
    let floor = Floor::entry(store).ok().flatten().map(|it| it.stamp);
    let last = stamps().find(|it| Some(*it) == floor.as_ref());
    let age = last.or_else(|| stamps().next()).map(|stamp| {
        let kept = records.kept.as_ref().filter(|it| it.header.stamp == *stamp);
        // One that brings only a lock keeps the signing time, and with it the age.
        match (records.age.clone()).filter(|it| it.stamp.signed_at == stamp.signed_at) {
            Some(known) => SnapshotAge {
                stamp: stamp.clone(),
                ..later(known, now)
            },
            None => first(stamp, kept.map_or(now, |it| it.written_at), now),
        }
    });
    let keys_expire_at = max_age.map(|most| {
        let from = |time: i64| time.saturating_add_unsigned(most.as_secs());
        match &age {
            Some(age) => from(age.counted_from),
            None => store.spare_keys_expiry().unwrap_or(0).min(from(now)),
        }
    });
    Validity {
        age,
        keys_expire_at,
    }
}

/// What to tell the admin, if it is.
pub fn from_the_future(stamp: &Stamp, now: i64) -> Option<String> {
    let signed = Timestamp::from_second(stamp.signed_at).unwrap_or(Timestamp::MAX);
    stamp.is_from_the_future(now).then(|| {
        format!(
            "the last snapshot was signed in the future, at {signed}, so its true age is unknown. \
             Set the clock right on the publisher or on this node"
        )
    })
}

/// No snapshot is younger than its arrival.
fn first(stamp: &Stamp, arrived: i64, now: i64) -> SnapshotAge {
    let is_ahead = stamp.signed_at > now;
    SnapshotAge {
        stamp: stamp.clone(),
        counted_from: match is_ahead {
            true => arrived.min(now),
            false => stamp.signed_at,
        },
        seen_ahead_at: is_ahead.then_some(now),
    }
}

/// The clock passes the signing time when it is mended, or when that time comes. Either way the
/// snapshot stays as old as the last sync found it.
fn later(known: SnapshotAge, now: i64) -> SnapshotAge {
    match known.seen_ahead_at {
        None => known,
        Some(then) if known.stamp.signed_at > now => SnapshotAge {
            seen_ahead_at: Some(then.max(now)),
            ..known
        },
        Some(then) => {
            let age = then.saturating_sub(known.counted_from);
            SnapshotAge {
                counted_from: known.stamp.signed_at.min(now.saturating_sub(age)),
                seen_ahead_at: None,
                ..known
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// At the last of these syncs, of a snapshot that was signed at 1,000 and came with the first.
    fn age_after(syncs: &[i64]) -> i64 {
        let stamp = Stamp {
            signed_at: 1000,
            ..Stamp::default()
        };
        let known = first(&stamp, syncs[0], syncs[0]);
        let known = syncs[1..].iter().fold(known, |it, &now| later(it, now));
        syncs[syncs.len() - 1] - known.counted_from
    }

    #[test]
    fn a_snapshot_from_the_past_ages_from_its_signing() {
        assert_eq!(age_after(&[1500, 1600]), 600);
        assert_eq!(age_after(&[9000, 1600]), 600);
    }

    #[test]
    fn one_from_the_future_ages_from_its_arrival_and_is_not_young_again_when_its_time_comes() {
        assert_eq!(age_after(&[100, 400]), 300);
        assert_eq!(age_after(&[100, 990, 1000]), 890);
        assert_eq!(age_after(&[100, 990, 1000, 1010]), 900);
    }

    #[test]
    fn the_leap_of_a_clock_that_is_mended_is_no_age() {
        assert_eq!(age_after(&[100, 110, 1050]), 50);
    }

    #[test]
    fn a_clock_that_goes_back_starts_no_new_count() {
        assert_eq!(age_after(&[1500, 100]), -900);
        assert_eq!(age_after(&[100, 900, 200, 1000]), 800);
    }
}

//! What follows the fields of the first release, which skips it. Each addition has a name, so a
//! reader skips those of later releases too. Without one, a node must give less access, never more.

use bincode::error::EncodeError;

use super::error::DecodeError;
use crate::directory::User;
pub use crate::named::{find, push, values};

/// For each account that ends other than at midnight: its place, and the second of that day.
/// Each takes four bytes, the lowest first. Other accounts end as their expiry day starts.
const END_TIMES: &str = "end-times";

pub fn append(users: &[User], plain: &mut Vec<u8>) -> Result<(), EncodeError> {
    let times = users.iter().zip(0_u32..).filter_map(|(user, place)| {
        let second = user.expiry?.second_of_day();
        (second != 0).then_some([place, second].map(u32::to_le_bytes))
    });
    let times = Vec::from_iter(times.flatten().flatten());
    if !times.is_empty() {
        push(END_TIMES, &times, plain)?;
    }
    Ok(())
}

pub fn apply(rest: &[u8], users: &mut [User]) -> Result<(), DecodeError> {
    for (name, content) in values::<(&str, &[u8])>(rest) {
        if name == END_TIMES {
            set_end_times(content, users).ok_or_else(|| {
                DecodeError::Malformed("the time at which an account ends is out of range".into())
            })?;
        }
    }
    Ok(())
}

fn set_end_times(content: &[u8], users: &mut [User]) -> Option<()> {
    let (numbers, []) = content.as_chunks() else {
        return None;
    };
    let (pairs, []) = numbers.as_chunks() else {
        return None;
    };
    for pair in pairs {
        let [place, second] = pair.map(u32::from_le_bytes);
        let expiry = users.get_mut(place as usize)?.expiry.as_mut()?;
        *expiry = expiry.with_second_of_day(second)?;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use bincode::config::standard;

    use super::super::user_row::UserRow;
    use super::*;
    use crate::checked::Moment;

    const MIDNIGHT: i64 = 1_893_456_000;

    /// Each ends so many seconds after `MIDNIGHT`, or never.
    fn users(ends: &[Option<i64>]) -> Vec<User> {
        let row = UserRow {
            name: "ann",
            uid: 2000,
            gid: 100,
            gecos: "",
            home: "/home/ann",
            shell: "/bin/sh",
            expiry: None,
            standing: 0,
            has_personal_group: false,
            key_count: 0,
        };
        let user = |end: &Option<i64>| User {
            expiry: end.map(|second| Moment::of_second(MIDNIGHT + second)),
            ..row.check(&mut &[][..]).unwrap()
        };
        ends.iter().map(user).collect()
    }

    fn appended(users: &[User]) -> Vec<u8> {
        let mut plain = Vec::new();
        append(users, &mut plain).unwrap();
        plain
    }

    fn addition(name: &str, content: &[u8]) -> Vec<u8> {
        bincode::serde::encode_to_vec((name, content), standard()).unwrap()
    }

    #[test]
    fn each_time_of_day_comes_back_to_its_account() {
        let exact = users(&[Some(1), None, Some(0), Some(86_399)]);
        let mut read = users(&[Some(0), None, Some(0), Some(0)]);
        apply(&appended(&exact), &mut read).unwrap();
        assert_eq!(read, exact);
    }

    #[test]
    fn the_bytes_are_as_documented_and_none_where_all_end_at_midnight() {
        assert_eq!(appended(&users(&[None, Some(0), Some(86_400)])), b"");
        assert_eq!(
            appended(&users(&[None, Some(258)])),
            b"\x09end-times\x08\x01\0\0\0\x02\x01\0\0"
        );
    }

    #[test]
    fn a_later_releases_additions_are_skipped_on_either_side() {
        let (exact, mut read) = (users(&[Some(54_000)]), users(&[Some(0)]));
        let later = addition("later", &[255; 300]);
        apply(&[&later[..], &appended(&exact), &later].concat(), &mut read).unwrap();
        assert_eq!(read, exact);
    }

    #[test]
    fn one_that_is_cut_leaves_the_earlier_end() {
        let whole = appended(&users(&[Some(54_000)]));
        for len in 0..whole.len() {
            let mut read = users(&[Some(0)]);
            apply(&whole[..len], &mut read).unwrap();
            assert_eq!(read, users(&[Some(0)]));
        }
    }

    #[test]
    fn a_time_that_fits_no_day_or_no_account_is_refused() {
        let pair = |numbers: [u32; 2]| numbers.map(u32::to_le_bytes).concat();
        let outcome =
            |content: &[u8]| apply(&addition(END_TIMES, content), &mut users(&[Some(0), None]));
        assert!(outcome(&pair([0, 1])).is_ok());
        for numbers in [[0, 86_400], [0, u32::MAX], [1, 1], [2, 1], [u32::MAX, 1]] {
            assert!(outcome(&pair(numbers)).is_err(), "{numbers:?}");
        }
        for len in 1..8 {
            assert!(outcome(&pair([0, 1])[..len]).is_err(), "{len}");
        }
    }
}

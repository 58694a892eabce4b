//! What follows the fields of the first release, which skips it. Each addition has a name, so a
//! reader skips those of later releases too. Without one, a node must give less access, never more.

use bincode::config::standard;
use bincode::error::EncodeError;
use bincode::serde::{borrow_decode_from_slice, encode_into_std_write};

use super::error::DecodeError;
use crate::directory::User;

/// For each account that ends other than at midnight: its place, and the second of that day.
const END_TIMES: &str = "end-times";

pub fn append(users: &[User], plain: &mut Vec<u8>) -> Result<(), EncodeError> {
    let times = users.iter().zip(0_u32..).filter_map(|(user, place)| {
        let second = user.expiry?.second_of_day();
        (second != 0).then_some([place, second].map(u32::to_le_bytes))
    });
    let times = Vec::from_iter(times.flatten().flatten());
    if !times.is_empty() {
        encode_into_std_write((END_TIMES, times), plain, standard())?;
    }
    Ok(())
}

pub fn apply(mut rest: &[u8], users: &mut [User]) -> Result<(), DecodeError> {
    while let Ok(((name, content), len)) =
        borrow_decode_from_slice::<(&str, &[u8]), _>(rest, standard())
    {
        if name == END_TIMES {
            set_end_times(content, users).ok_or_else(|| {
                DecodeError::Malformed("the time at which an account ends is out of range".into())
            })?;
        }
        rest = rest.get(len..).unwrap_or_default();
    }
    Ok(())
}

fn set_end_times(content: &[u8], users: &mut [User]) -> Option<()> {
    for pair in content.as_chunks().0.as_chunks().0 {
        let [place, second] = pair.map(u32::from_le_bytes);
        let expiry = users.get_mut(place as usize)?.expiry.as_mut()?;
        *expiry = expiry.with_second_of_day(second)?;
    }
    Some(())
}

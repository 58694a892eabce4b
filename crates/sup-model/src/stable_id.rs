//! One spelling for a stable id, whichever protocol or server it came through.

use crate::records::StableId;

impl StableId {
    /// An id that another directory could give to somebody else is prefixed with its `issuer`.
    pub fn spell(text: &str, issuer: impl FnOnce() -> String) -> Option<Self> {
        let text = text.trim();
        let bare = text.trim_start_matches('{').trim_end_matches('}');
        let spelled = match text {
            "" => return None,
            _ if is_random_hex(bare) => bare.to_ascii_lowercase(),
            _ if is_random_token(text) => text.into(),
            _ => format!("{}#{text}", issuer()),
        };
        Some(Self(spelled.into()))
    }
}

/// From a table, since no processor can predict whether a random digit is a letter.
#[inline]
pub fn hex_value(digit: u8) -> Option<u8> {
    static VALUES: [Option<u8>; 256] = {
        let (mut values, mut value) = ([None; 256], 0);
        while value < 16 {
            let digit = b"0123456789abcdef"[value as usize];
            values[digit as usize] = Some(value);
            values[digit.to_ascii_uppercase() as usize] = Some(value);
            value += 1;
        }
        values
    };
    VALUES[usize::from(digit)]
}

/// A UUID or a hash, but not a counter that is padded to look like one.
pub fn is_random_hex(text: &str) -> bool {
    const UUID_DIGITS: usize = 32;
    const FEWEST_DIFFERENT_DIGITS: u32 = 8;
    let mut digits = text.bytes().filter(|&byte| byte != b'-');
    let counted = digits.try_fold((0_u16, 0), |(seen, count), digit| {
        Some((seen | 1 << hex_value(digit)?, count + 1))
    });
    counted.is_some_and(|(seen, count)| {
        seen.count_ones() >= FEWEST_DIFFERENT_DIGITS && count >= UUID_DIGITS
    })
}

/// Such as `00u8kXq2Lm7RtZ4vB5d6`. A word with a counter rarely switches between letter and digit.
fn is_random_token(text: &str) -> bool {
    const SHORTEST: usize = 16;
    const FEWEST_SWITCHES: usize = 6;
    let symbols = Vec::from_iter(text.bytes().filter(|byte| !b"-_".contains(byte)));
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let switches = symbols.windows(2).filter(|it| class(it[0]) != class(it[1]));
    symbols.len() >= SHORTEST
        && symbols.iter().all(u8::is_ascii_alphanumeric)
        && switches.count() >= FEWEST_SWITCHES
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(text: &str) -> String {
        let id = StableId::spell(text, || "https://idp".into());
        id.map(|id| id.0.into()).unwrap_or_default()
    }

    #[test]
    fn a_uuid_is_the_same_in_any_case_and_in_braces() {
        let uuid = "3f2504e0-4f89-41d3-9a0c-0305e82c3301";
        assert_eq!(spelled(&uuid.to_uppercase()), uuid);
        assert_eq!(spelled(&format!("{{{uuid}}}")), uuid);
    }

    #[test]
    fn a_long_random_id_stands_alone_and_keeps_its_case() {
        assert_eq!(spelled("00u8kXq2Lm7RtZ4vB5d6"), "00u8kXq2Lm7RtZ4vB5d6");
    }

    #[test]
    fn counters_and_names_are_prefixed_with_their_issuer() {
        for id in [
            "17",
            "user-00000000000000000017",
            "00000000-0000-4000-8000-000000000017",
            "ada.lovelace@example.org",
        ] {
            assert_eq!(spelled(id), format!("https://idp#{id}"));
        }
    }

    #[test]
    fn a_blank_id_is_none() {
        assert_eq!(StableId::spell(" ", String::new), None);
    }
}

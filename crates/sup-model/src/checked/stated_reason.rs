//! What somebody gives as `--reason`.

use std::str::FromStr;

const MOST_CHARS: usize = 500;

/// One line of text, not empty. It may hold anything else, so whoever shows it quotes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StatedReason(String);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReasonFault {
    #[error("it is empty. Say why, or leave --reason out")]
    Empty,
    #[error("it is longer than {MOST_CHARS} characters. Name a ticket that has the rest")]
    TooLong,
}

impl StatedReason {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Line breaks and other controls become spaces: a pasted ticket must not hold up a lock.
impl FromStr for StatedReason {
    type Err = ReasonFault;

    fn from_str(text: &str) -> Result<Self, ReasonFault> {
        let is_gap = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        let parts = text.split(is_gap).filter(|it| !it.is_empty());
        match Vec::from_iter(parts).join(" ").trim() {
            "" => Err(ReasonFault::Empty),
            line if line.chars().count() > MOST_CHARS => Err(ReasonFault::TooLong),
            line => Ok(Self(line.into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_is_one_line_of_bounded_length() {
        let read = |text: &str| text.parse().map(|it: StatedReason| it.0);
        assert_eq!(read(" é\r\n\"b\"\x1b[2J\n").unwrap(), "é \"b\" [2J");
        assert_eq!(read(" \n"), Err(ReasonFault::Empty));
        assert!(read(&"é".repeat(MOST_CHARS)).is_ok());
        assert_eq!(read(&"a".repeat(MOST_CHARS + 1)), Err(ReasonFault::TooLong));
    }
}

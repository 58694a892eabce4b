//! The addition that says why the publisher refused or parked a record. Only `explain` reads it.

use bincode::config::standard;
use bincode::error::EncodeError;
use bincode::serde::encode_into_std_write;

use super::additions::{find, push, values};
use crate::reason::{MOST_REASONS, Reason};

const NAME: &str = "refusal-reasons";

/// Borrowed, so that no length in it is believed before the bytes are there.
type Row<'a> = (bool, &'a str, bool, bool, &'a str, &'a str, &'a str);

pub fn append(reasons: &[Reason], plain: &mut Vec<u8>) -> Result<(), EncodeError> {
    let mut content = Vec::new();
    for reason in reasons {
        encode_into_std_write(reason, &mut content, standard())?;
    }
    if !content.is_empty() {
        push(NAME, &content, plain)?;
    }
    Ok(())
}

/// What is damaged or past a limit is left out, since it must not cost the node a snapshot.
pub fn among(additions: &[u8]) -> Vec<Reason> {
    let rows = values::<Row<'_>>(find(additions, NAME).unwrap_or_default()).take(MOST_REASONS);
    let reasons = rows.map(
        |(is_group, name, is_refusal, keeps_out, cause, text, remedy)| Reason {
            is_group,
            name: name.into(),
            is_refusal,
            keeps_out,
            cause: cause.into(),
            text: text.into(),
            remedy: remedy.into(),
        },
    );
    reasons.filter(Reason::fits).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::findings::{Finding, Kind, Problem};

    fn appended(reasons: &[Reason]) -> Vec<u8> {
        let mut plain = Vec::new();
        append(reasons, &mut plain).unwrap();
        plain
    }

    fn refusal(name: &str) -> Finding {
        Finding::new(Kind::User, name, Problem::NoUid)
    }

    #[test]
    fn the_bytes_are_as_documented_and_none_without_a_reason() {
        let [name, cause, text, remedy] = ["g", "c", "t", "r"].map(String::from);
        let reasons = [Reason {
            is_group: true,
            name,
            is_refusal: false,
            keeps_out: true,
            cause,
            text,
            remedy,
        }];
        let plain = appended(&reasons);
        assert_eq!(
            plain,
            b"\x0frefusal-reasons\x0b\x01\x01g\0\x01\x01c\x01t\x01r"
        );
        assert_eq!(among(&plain), reasons);
        assert_eq!(appended(&[]), b"");
    }

    #[test]
    fn neither_side_keeps_more_than_the_limits_allow() {
        let names = (0..=MOST_REASONS).map(|it| format!("u{it}"));
        let mut findings = vec![refusal(&"a".repeat(3000))];
        findings.extend(names.map(|it| refusal(&it)));
        let sent = Reason::among(&findings, std::iter::empty());
        assert_eq!((sent.len(), &*sent[0].name), (MOST_REASONS, "u0"));

        let read = among(&appended(&Vec::from_iter(findings.iter().map(Reason::of))));
        assert_eq!((read.len(), &*read[0].name), (MOST_REASONS - 1, "u0"));
    }
}

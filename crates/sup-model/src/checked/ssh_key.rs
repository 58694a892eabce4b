use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::text::checked_text;

pub const MOST_KEYS: usize = 1000;
const MAX_BYTES: usize = 16 * 1024;
/// A key's end is the last word of its comment, which every sshd and every release passes over.
/// sshd's own `expiry-time` has no time zone before OpenSSH 9.1.
const END: &str = " sup-ends=";

checked_text!(
    /// One line of `authorized_keys`, options and comment included.
    SshKey
);

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
pub enum KeyFault {
    #[error("holds a line break or another control character")]
    NotOneLine,
    #[error("is longer than {MAX_BYTES} bytes")]
    TooLong,
    #[error("is not a whole OpenSSH public key")]
    Malformed,
    #[error("is beyond the {MOST_KEYS} that a user may have")]
    TooMany,
}

impl SshKey {
    /// Checks the framing and leaves the algorithm to sshd, so that new kinds of key pass.
    pub fn new(line: &str) -> Result<Self, KeyFault> {
        let line = line.trim();
        if line.len() > MAX_BYTES {
            Err(KeyFault::TooLong)
        } else if line.contains(|c: char| c.is_control() && c != '\t') {
            Err(KeyFault::NotOneLine)
        } else if starts_with_key(line) || after_options(line).is_some_and(starts_with_key) {
            Ok(Self(line.into()))
        } else {
            Err(KeyFault::Malformed)
        }
    }

    /// `line`, with the second since 1970 at which it stops working.
    pub fn ending(line: &str, end: i64) -> String {
        format!("{}{END}{end}", line.trim_end())
    }

    /// A stored line as its source had it, unless it has ended by `now`.
    pub fn as_of(line: &[u8], now: i64) -> Option<&[u8]> {
        let split = str::from_utf8(line).ok().and_then(|it| it.rsplit_once(END));
        match split.and_then(|(key, end)| Some((key, end.parse::<i64>().ok()?))) {
            Some((key, end)) => (now < end).then_some(key.as_bytes()),
            None => Some(line),
        }
    }
}

/// Options run to the first blank outside double quotes.
fn after_options(line: &str) -> Option<&str> {
    if !line.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return None;
    }
    let (mut quoted, mut previous) = (false, ' ');
    let end = line.find(|c| {
        quoted ^= c == '"' && previous != '\\';
        previous = c;
        !quoted && matches!(c, ' ' | '\t')
    })?;
    line.get(end..)
}

fn starts_with_key(text: &str) -> bool {
    let mut words = text.split_ascii_whitespace();
    let (Some(kind), Some(Ok(blob))) = (
        words.next(),
        words.next().map(|word| BASE64_STANDARD.decode(word)),
    ) else {
        return false;
    };
    match (kind, wire_strings(&blob).as_deref()) {
        ("ssh-ed25519", Some([b"ssh-ed25519", point])) => point.len() == 32,
        ("ssh-ed25519", _) => false,
        // sshd takes the names of RSA's signature schemes for the key's own.
        ("rsa-sha2-256" | "rsa-sha2-512", Some([b"ssh-rsa", _, _])) => true,
        (_, Some([inner_kind, _, ..])) => *inner_kind == kind.as_bytes(),
        _ => false,
    }
}

/// The length-prefixed strings that a key consists of, if they fill it exactly.
fn wire_strings(mut blob: &[u8]) -> Option<Vec<&[u8]>> {
    let mut strings = Vec::new();
    while !blob.is_empty() {
        let (len, rest) = blob.split_first_chunk()?;
        let (string, rest) = rest.split_at_checked(u32::from_be_bytes(*len) as usize)?;
        strings.push(string);
        blob = rest;
    }
    Some(strings)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(kind: &str, parts: &[&[u8]]) -> String {
        let strings = [&[kind.as_bytes()], parts].concat();
        let framed = |s: &[u8]| [&u32::try_from(s.len()).unwrap().to_be_bytes(), s].concat();
        let blob: Vec<u8> = strings.into_iter().flat_map(framed).collect();
        format!("{kind} {}", BASE64_STANDARD.encode(blob))
    }

    #[test]
    fn options_and_comments_are_kept_byte_for_byte() {
        let ed25519 = key("ssh-ed25519", &[&[7; 32]]);
        for line in [
            ed25519.clone(),
            format!("{ed25519}  zoë's key: laptop"),
            format!(r#"from="::1",command="echo \"a b\"",no-pty {ed25519}"#),
            format!("restrict\t{}", key("ssh-rsa", &[&[1, 0, 1], &[9; 256]])),
            key("future@example.org", &[&[1], &[2], &[3]]),
        ] {
            assert_eq!(SshKey::new(&format!(" {line}\r\n")).unwrap().as_str(), line);
        }
    }

    #[test]
    fn a_key_works_until_its_end_and_its_own_comment_cannot_put_that_off() {
        let own = key("ssh-ed25519", &[&[7; 32]]) + " sup-ends=999";
        let stored = SshKey::new(&SshKey::ending(&format!("{own}\n"), 100)).unwrap();
        let as_of = |now| SshKey::as_of(stored.as_str().as_bytes(), now);
        assert_eq!([as_of(99), as_of(100)], [Some(own.as_bytes()), None]);
    }

    #[test]
    fn what_sshd_would_not_read_as_one_key_is_refused() {
        let good = key("ssh-ed25519", &[&[7; 32]]);
        assert_eq!(
            SshKey::new(&format!("{good}\n{good}")),
            Err(KeyFault::NotOneLine)
        );
        for line in [
            "not a key",
            &good[..good.len() - 4],
            &good.replace("ssh-ed25519", "ssh-rsa"),
            &key("ssh-ed25519", &[&[7; 31]]),
            &format!("# {good}"),
            &format!("command=\"open {good}"),
        ] {
            assert_eq!(SshKey::new(line), Err(KeyFault::Malformed), "{line}");
        }
    }
}

//! The text of an `authorized_keys`, with one character for each byte.

use std::collections::BTreeSet;
use std::{fmt, fs};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use sup_engine::Digest;

use crate::block::{self, Side};

/// In the block, where there was no file before.
const MADE_FILE: &str = "# SUP made this file.\n";
const EXPIRY: &str = "expiry-time=\"";

/// Stands for a key, or for any other text. It is short, since the record holds several for each
/// home. Forging one gains a user nothing, since they can write any key into their own file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Print(u32);

pub type Prints = BTreeSet<Print>;

impl Print {
    pub fn of(text: &str) -> Self {
        let [a, b, c, d, ..] = Digest::of(text.as_bytes()).0;
        Self(u32::from_le_bytes([a, b, c, d]))
    }

    /// Of the key and its options, but for its comment and its expiry.
    fn of_key(line: &str) -> Option<Self> {
        let mut line = line.trim_ascii();
        while let Some((_, rest)) = line.strip_prefix(EXPIRY).and_then(|it| it.split_once('"')) {
            line = rest.trim_start_matches([',', ' ', '\t']);
        }
        let (_, rest) = first_word(line);
        let rest = if has_options(line) {
            first_word(rest).1
        } else {
            rest
        };
        let (blob, comment) = first_word(rest);
        let key = line[..line.len() - comment.len()].trim_ascii_end();
        (!blob.is_empty() && !line.starts_with('#')).then(|| Self::of(key))
    }
}

impl fmt::Display for Print {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

/// And what follows the blanks after it. Between quotes a blank ends no word.
fn first_word(text: &str) -> (&str, &str) {
    let (mut is_quoted, mut previous) = (false, b' ');
    let end = text.bytes().position(|byte| {
        is_quoted ^= byte == b'"' && previous != b'\\';
        previous = byte;
        !is_quoted && matches!(byte, b' ' | b'\t')
    });
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

/// A key's data begins with the length of its type's name, which is `AAAA` in base64.
fn has_options(line: &str) -> bool {
    !first_word(line).1.starts_with("AAAA")
}

pub fn prints(lines: &str) -> Prints {
    lines.lines().filter_map(Print::of_key).collect()
}

/// Writes sshd's `expiry-time` option, which OpenSSH has had since 7.7.
pub struct Expiry(TimeZone);

impl Expiry {
    /// The time is local, since an sshd before 9.1 rejects a key whose time is marked as UTC.
    /// sshd may read it as winter time, an hour late. The module ends the account on time anyway.
    pub fn for_this_host() -> Self {
        let file = fs::read("/etc/localtime").ok();
        let zone = file.and_then(|it| TimeZone::tzif("localtime", &it).ok());
        Self(zone.unwrap_or(TimeZone::UTC))
    }

    /// The line for a key whose account ends at `end`, in seconds since 1970.
    pub fn line(&self, key: &str, end: Option<i64>) -> String {
        // sshd takes the key during the second that is named.
        let Some(last) = end.and_then(|end| Timestamp::from_second(end - 1).ok()) else {
            return format!("{key}\n");
        };
        let time = self.0.to_datetime(last).strftime("%Y%m%d%H%M%S");
        let joint = if has_options(key) { ',' } else { ' ' };
        format!("{EXPIRY}{time}\"{joint}{key}\n")
    }
}

/// A file, and which of its keys are SUP's.
pub struct KeyText<'a> {
    /// `None` if there is no file.
    text: Option<&'a str>,
    in_block: Prints,
    /// Written by SUP, but no longer between its marks: those are damaged, or the line was moved.
    /// A copy of a key that is also in the block is the user's own.
    strays: Prints,
}

impl<'a> KeyText<'a> {
    pub fn new(text: Option<&'a str>, written: &Prints) -> Self {
        let (mut in_block, mut strays) = (Prints::new(), Prints::new());
        for (line, is_inside) in block::lines(text.unwrap_or_default()) {
            match Print::of_key(line) {
                Some(key) if is_inside => _ = in_block.insert(key),
                Some(key) if written.contains(&key) => _ = strays.insert(key),
                _ => {}
            }
        }
        strays.retain(|key| !in_block.contains(key));
        Self {
            text,
            in_block,
            strays,
        }
    }

    pub fn keys(&self) -> Prints {
        &self.in_block | &self.strays
    }

    /// With these lines as SUP's only ones. `None` stands for no file.
    pub fn with(&self, lines: &str) -> Option<String> {
        let is_own = self.text.is_none_or(|text| {
            block::contents(text).is_some_and(|inside| inside.starts_with(MADE_FILE))
        });
        let text = self.filtered(|key, is_inside| is_inside || !self.strays.contains(&key));
        match (lines, is_own) {
            ("", _) => Some(block::remove(&text)).filter(|rest| !(is_own && rest.is_empty())),
            (_, true) => Some(block::put(&text, &format!("{MADE_FILE}{lines}"), Side::Top)),
            (_, false) => Some(block::put(&text, lines, Side::Top)),
        }
    }

    /// Without those of SUP's keys that are not among `lines`. It is never longer.
    pub fn at_most(&self, lines: &str) -> Option<String> {
        let wanted = prints(lines);
        if wanted.is_empty() {
            return self.with("");
        }
        self.text?;
        Some(self.filtered(|key, is_inside| {
            wanted.contains(&key) || !is_inside && !self.strays.contains(&key)
        }))
    }

    fn filtered(&self, stays: impl Fn(Print, bool) -> bool) -> String {
        let lines = block::lines(self.text.unwrap_or_default());
        lines
            .filter(|(line, is_inside)| Print::of_key(line).is_none_or(|it| stays(it, *is_inside)))
            .map(|(line, _)| line)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "ssh-ed25519 AAAAold laptop\n";
    const NEW: &str = "from=\"a b\",no-pty ssh-ed25519 AAAAnew\n";
    const OWN: &str = "ssh-rsa AAAAown\n";

    fn marked(lines: &str, rest: &str) -> String {
        block::put(rest, lines, Side::Top)
    }

    #[test]
    fn a_key_is_the_same_under_another_comment_or_expiry_but_not_under_other_options() {
        let expiry = Expiry(TimeZone::UTC);
        assert_eq!(prints("ssh-ed25519 AAAAold it's \"new\r\n"), prints(OLD));
        for key in [OLD, NEW] {
            let line = expiry.line(key.trim(), Some(1 << 31));
            assert_eq!(prints(&line), prints(key));
        }
        assert_ne!(prints("ssh-ed25519 AAAAnew"), prints(NEW));
        assert_eq!(prints(&format!("# {OLD}\n \nword\n")), Prints::new());
    }

    #[test]
    fn the_expiry_is_the_last_second_in_local_time_and_joins_other_options() {
        let expiry = Expiry(TimeZone::fixed(jiff::tz::offset(2)));
        let line = |key: &str, end| expiry.line(key.trim(), Some(end));
        let option = "expiry-time=\"20300101015959\"";
        assert_eq!(line(OLD, 1_893_456_000), format!("{option} {OLD}"));
        assert_eq!(line(NEW, 1_893_456_000), format!("{option},{NEW}"));
        assert_eq!(line(OLD, 1 << 45), OLD);
    }

    #[test]
    fn a_key_that_sup_wrote_goes_whatever_became_of_the_marks() {
        let whole = marked(OLD, OWN);
        for text in [
            whole.replace("# END SUP\n", ""),
            whole.replace("# BEGIN SUP", "#BEGIN"),
            whole.replace('\n', "\r\n").replace("END", "end"),
            format!("{OLD}{OWN}"),
            marked("", &format!("{OWN}{OLD}")),
        ] {
            let file = KeyText::new(Some(&text), &prints(OLD));
            assert_eq!(file.keys(), prints(OLD), "{text}");
            for next in [file.with(""), file.with(NEW), file.at_most(NEW)] {
                let next = next.unwrap();
                assert!(
                    !next.contains("AAAAold") && next.contains("AAAAown"),
                    "{next}"
                );
            }
        }
    }

    #[test]
    fn the_users_own_copy_of_a_key_stays() {
        let text = marked(OLD, OLD);
        let file = KeyText::new(Some(&text), &prints(OLD));
        assert_eq!(file.with("").unwrap(), OLD);
        assert_eq!(file.at_most(NEW).unwrap(), marked("", OLD));
    }
}

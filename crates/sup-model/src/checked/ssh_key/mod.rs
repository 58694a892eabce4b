//! SSH public keys: `pasted` finds them in a value, and `options` and `blob` judge each as sshd does.

mod blob;
mod fault;
mod options;
mod pasted;
#[cfg(test)]
mod tests;

use smallvec::{SmallVec, smallvec};

use super::text::{checked_text, is_plain};
use fault::{MAX_BYTES, MAX_VALUE_MIB};

pub use fault::{KeyFault, MOST_KEYS};

/// A key's end is the last word of its comment, which every sshd and every release passes over.
/// sshd's own `expiry-time` has no time zone before OpenSSH 9.1.
const END: &str = " sup-ends=";

checked_text!(
    /// One line of `authorized_keys`, options and comment included.
    SshKey
);

impl SshKey {
    /// A line that was admitted before, perhaps by another release. Only its framing is checked.
    pub fn new(line: &str) -> Result<Self, KeyFault> {
        let line = one_line(line)?;
        let is_framed = |text| {
            let (label, data) = label_and_data(text);
            blob::is_framed(label, data)
        };
        if is_framed(line) || options::split(line).is_some_and(|(_, key)| is_framed(key)) {
            Ok(Self(line.into()))
        } else {
            Err(KeyFault::Malformed)
        }
    }

    /// The keys in one value of a source that sshd accepts, and why each other is of no use.
    pub fn all_in(value: &str) -> SmallVec<[Result<Self, KeyFault>; 1]> {
        if value.len() > MAX_VALUE_MIB << 20 {
            return smallvec![Err(KeyFault::TooLong)];
        }
        // The public half beside it would let in whoever has read the value.
        if pasted::holds_private_key(value) {
            return smallvec![Err(KeyFault::Private)];
        }
        if let Ok((key, comment)) = Self::accepted(value)
            && pasted::next_key(comment).is_none()
        {
            return smallvec![Ok(key)];
        }
        // The end of a value is that of each key in it.
        let length = split_end(value.trim_end()).map_or(value.len(), |(text, _)| text.len());
        let (text, end) = value.split_at(length);
        let lines = pasted::lines(text).into_iter();
        (lines.map(|line| Ok(Self::accepted(&(line? + end))?.0))).collect()
    }

    /// For a value that `all_in` has given back whole, as its only key.
    pub(super) fn of_sound(value: String) -> Self {
        Self(value.into())
    }

    /// With its comment.
    fn accepted(line: &str) -> Result<(Self, &str), KeyFault> {
        let line = one_line(line)?;
        let (options, key) = if label_and_data(line).1.starts_with(blob::START) {
            ("", line)
        } else {
            options::split(line).ok_or(KeyFault::BadOptions)?
        };
        let (label, rest) = first_word(key);
        let (data, comment) = first_word(rest);
        if !data.starts_with(blob::START) || !options::are_valid(options) {
            return Err(KeyFault::BadOptions);
        }
        blob::check(label, data)?;
        Ok((Self(line.into()), comment))
    }

    /// Of a stored line, as `ssh-keygen -l` and sshd's log give it.
    pub fn fingerprint(line: &str) -> Option<String> {
        let of = |key| {
            let (label, data) = label_and_data(key);
            blob::is_framed(label, data).then(|| blob::fingerprint(data))?
        };
        of(line).or_else(|| of(options::split(line)?.1))
    }

    /// `line`, with the second since 1970 at which it stops working.
    pub fn ending(line: &str, end: i64) -> String {
        format!("{}{END}{end}", line.trim_end())
    }

    /// A stored line as its source had it, unless it has ended by `now`.
    pub fn as_of(line: &[u8], now: i64) -> Option<&[u8]> {
        match str::from_utf8(line).ok().and_then(split_end) {
            Some((key, end)) => (now < end).then_some(key.as_bytes()),
            None => Some(line),
        }
    }
}

fn split_end(line: &str) -> Option<(&str, i64)> {
    let (key, end) = line.rsplit_once(END)?;
    Some((key, end.parse().ok()?))
}

fn one_line(line: &str) -> Result<&str, KeyFault> {
    let line = line.trim();
    if line.len() > MAX_BYTES {
        Err(KeyFault::TooLong)
    } else if !is_plain(line, 0) && line.contains(|c: char| c.is_control() && c != '\t') {
        Err(KeyFault::NotOneLine)
    } else {
        Ok(line)
    }
}

/// And what follows it.
fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    let end = memchr::memchr2(b' ', b'\t', text.as_bytes());
    text.split_at(end.unwrap_or(text.len()))
}

fn label_and_data(text: &str) -> (&str, &str) {
    let (label, rest) = first_word(text);
    (label, first_word(rest).0)
}

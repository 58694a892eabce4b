//! Bytes from outside become text here, and text from outside becomes safe to print.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::io;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use crate::bounded::Bound;
use crate::size::ByteSize;

/// A string that needs no allocation up to 24 bytes, as most names and paths do.
pub type Text = compact_str::CompactString;

/// A long list of short strings, in one allocation. One that holds a NUL is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Packed(String);

impl Packed {
    pub fn push(&mut self, text: &str) {
        if !text.contains('\0') {
            self.0.push_str(text);
            self.0.push('\0');
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        // A search made for long texts is slow to start.
        let (mut start, ends) = (0, self.0.bytes().enumerate().filter(|it| it.1 == 0));
        ends.map(move |(end, _)| &self.0[std::mem::replace(&mut start, end + 1)..end])
    }

    pub fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }
}

impl<T: AsRef<str>> FromIterator<T> for Packed {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut packed = Self::default();
        texts.into_iter().for_each(|it| packed.push(it.as_ref()));
        packed.shrink_to_fit();
        packed
    }
}

const WRONG_FILE: &str = "Check that it is the right file";
/// A configuration or a secret.
pub const SETTINGS: Bound = Bound {
    size: ByteSize::mebibytes(1),
    remedy: WRONG_FILE,
};
/// Such as /etc/passwd, or a bundle of certificates.
const HOST_FILE: Bound = Bound {
    size: ByteSize::mebibytes(256),
    remedy: WRONG_FILE,
};

/// Reads a file as an editor may have saved it: UTF-8, Latin-1, or UTF-16 with its mark.
pub fn read(path: &Path) -> io::Result<String> {
    read_within(path, HOST_FILE)
}

pub fn read_within(path: &Path, bound: Bound) -> io::Result<String> {
    decode_file(bound.read_file(path)?)
}

pub fn decode_file(mut bytes: Vec<u8>) -> io::Result<String> {
    let invalid = |why| io::Error::new(io::ErrorKind::InvalidData, why);
    let (encoding, mark_len) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    bytes.drain(..mark_len);
    let text = if encoding == UTF_8 {
        decode(bytes)
    } else {
        let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes);
        (text.ok_or_else(|| invalid("its UTF-16 is cut short or damaged"))?).into_owned()
    };
    if text.bytes().take(2).any(|byte| byte == 0) {
        return Err(invalid(
            "it is not text in a known encoding; save it as UTF-8",
        ));
    }
    Ok(text)
}

/// UTF-8, with any byte that is not read as Latin-1.
pub fn decode(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|mixed| decoded(mixed.as_bytes()).into())
}

pub fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::from).unwrap_or_else(|_| {
        let characters = bytes.utf8_chunks().flat_map(|chunk| {
            let latin1 = chunk.invalid().iter().map(|&byte| char::from(byte));
            chunk.valid().chars().chain(latin1)
        });
        characters.collect()
    })
}

/// The lines that hold something, trimmed, with their numbers from 1. `#` starts a comment line.
pub fn content_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let separator = if text.contains('\n') { '\n' } else { '\r' };
    // A mark in mid-file is what `cat` makes of two marked files.
    let is_padding = |c: char| c.is_whitespace() || c == '\u{feff}';
    (1..)
        .zip(text.split(separator))
        .map(move |(number, line)| (number, line.trim_matches(is_padding)))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

/// Text from outside on its way to a terminal or a log: one line, no escape codes, not too long.
pub struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST: usize = 300;
        let mut chars = self.0.chars();
        for c in chars.by_ref().take(MOST) {
            match c {
                '\\' | '\'' | '"' => f.write_char(c)?,
                c if c.is_alphanumeric() => f.write_char(c)?,
                c => write!(f, "{}", c.escape_debug())?,
            }
        }
        chars.next().map_or(Ok(()), |_| f.write_char('…'))
    }
}

/// Text from the cache, which is UTF-8 unless the file is damaged.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// `1 user`, `2 users`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few names, and a count of the rest.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    const MOST: usize = 5;
    let shown = names.iter().take(MOST);
    let shown = Vec::from_iter(shown.map(|name| Printable(name.as_ref()).to_string())).join(", ");
    match names.len().saturating_sub(MOST) {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn latin1_beside_utf8_keeps_both() {
        assert_eq!(decode(b"Jos\xe9 M\xc3\xbcller".to_vec()), "José Müller");
    }

    #[test]
    fn utf16_that_is_cut_or_unmarked_is_an_error() {
        assert_eq!(decode_file(b"\xff\xfea\0b\0".to_vec()).unwrap(), "ab");
        assert!(decode_file(b"\xff\xfea\0b".to_vec()).is_err());
        assert!(decode_file(b"a\0b\0".to_vec()).is_err());
    }

    #[test]
    fn printed_text_cannot_forge_a_line_or_steer_a_terminal() {
        let shown = Printable("zoë\n\x1b[2J\u{202e}").to_string();
        assert_eq!(shown, r"zoë\n\u{1b}[2J\u{202e}");
    }
}

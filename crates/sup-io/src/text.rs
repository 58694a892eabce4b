//! Bytes from outside become text here, and text from outside becomes safe to print.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::io;
use std::path::Path;

use encoding_rs::UTF_8;
use zeroize::Zeroize;

use crate::bounded::Bound;
use crate::size::ByteSize;

/// A string that needs no allocation up to 24 bytes, as most names and paths do.
pub type Text = compact_str::CompactString;

/// A long list of short strings, in one allocation. One that holds a NUL is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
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

/// A file as text.
pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    /// The file without its byte-order mark, if it has stray bytes that were read as Latin-1.
    pub with_strays: Option<&'a [u8]>,
}

/// Reads a file as an editor may have saved it: UTF-8, Latin-1, or UTF-16 with its mark.
pub fn read(path: &Path) -> io::Result<String> {
    Ok(decode_file(&HOST_FILE.read_file(path)?)?.text.into_owned())
}

pub fn decode_file(bytes: &[u8]) -> io::Result<Decoded<'_>> {
    let invalid = |why| io::Error::new(io::ErrorKind::InvalidData, why);
    let (mut text, encoding, is_damaged) = UTF_8.decode(bytes);
    let mut with_strays = None;
    if is_damaged {
        // The file may be a secret.
        std::mem::take(text.to_mut()).as_mut_str().zeroize();
        if encoding != UTF_8 {
            return Err(invalid("its UTF-16 is cut short or damaged"));
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        (text, with_strays) = (decoded(bytes), Some(bytes));
    }
    // Read as lines, a shadow file in unmarked UTF-16 would say that nobody has expired.
    if text.bytes().take(2).any(|byte| byte == 0) {
        return Err(invalid(
            "it is not text in a known encoding; save it as UTF-8",
        ));
    }
    Ok(Decoded { text, with_strays })
}

/// UTF-8, with any stray byte read as Latin-1.
pub fn decode(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|mixed| decoded(mixed.as_bytes()).into())
}

/// As `decode`. The text is borrowed unless there are stray bytes.
pub fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::from).unwrap_or_else(|_| {
        let strays: usize = bytes.utf8_chunks().map(|it| it.invalid().len()).sum();
        // A string that grew would leave copies of a secret behind.
        let mut text = String::with_capacity(bytes.len() + strays);
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|&byte| char::from(byte)));
        }
        text.into()
    })
}

/// Whether `decoded` gives other bytes than these.
pub fn has_strays(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_err()
}

/// A file with no line feed has its lines end in a carriage return.
pub fn line_ending(file: &[u8]) -> u8 {
    if file.contains(&b'\n') { b'\n' } else { b'\r' }
}

/// The lines that hold something, trimmed, with their numbers from 1. `#` starts a comment line.
pub fn content_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let separator = char::from(line_ending(text.as_bytes()));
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

/// Whether it is not empty, and holds only ASCII letters, digits and these `marks`.
pub fn is_made_of(text: &str, marks: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || marks.contains(c);
    !text.is_empty() && text.chars().all(is_allowed)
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
        assert_eq!(decode_file(b"\xff\xfea\0b\0").unwrap().text, "ab");
        assert!(decode_file(b"\xff\xfea\0b").is_err());
        assert!(decode_file(b"a\0b\0").is_err());
    }

    #[test]
    fn a_file_tells_whether_it_had_stray_bytes() {
        for (bytes, has_strays) in [
            (&b"\xc3\xa9"[..], false),
            (b"\xef\xbb\xbf\xc3\xa9", false),
            (b"\xfe\xff\0\xe9", false),
            (b"\xe9", true),
            (b"\xef\xbb\xbf\xe9", true),
        ] {
            let file = decode_file(bytes).unwrap();
            assert_eq!((&*file.text, file.with_strays.is_some()), ("é", has_strays));
        }
    }

    #[test]
    fn printed_text_cannot_forge_a_line_or_steer_a_terminal() {
        let shown = Printable("zoë\n\x1b[2J\u{202e}").to_string();
        assert_eq!(shown, r"zoë\n\u{1b}[2J\u{202e}");
    }
}

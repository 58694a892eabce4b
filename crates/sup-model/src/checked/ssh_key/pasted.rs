//! Makes lines of `authorized_keys` of what people paste: several keys, wrapped, quoted, or in the
//! form of RFC 4716. Whatever may be options stays with the key that follows, so no key gains power.

use std::mem;

use super::fault::{KeyFault, MOST_KEYS};
use super::{blob, options};

const BLANKS: [char; 2] = [' ', '\t'];
const BLOCK_START: &str = "---- BEGIN SSH2 PUBLIC KEY ----";
const BLOCK_END: &str = "---- END SSH2 PUBLIC KEY ----";
const PEM_START: &str = "-----BEGIN ";
const PEM_END: &str = "-----END ";
/// The last is how OpenSSH's own form begins, without its first line.
const PRIVATE_MARKS: [&str; 5] = [
    "PRIVATE KEY--",
    "PRIVATE KEY --",
    "PRIVATE KEY BLOCK",
    "PuTTY-User-Key-File",
    "b3BlbnNzaC1rZXktdjE",
];
const OPENERS: [char; 8] = ['"', '\'', '`', '“', '‘', '„', '«', '['];
const CLOSERS: [char; 10] = ['"', '\'', '`', '”', '’', '“', '»', ']', ',', ';'];
/// A shorter word that ends a line, and would complete a key, may be the comment of one that is cut.
const SHORTEST_SURE_PIECE: usize = 16;

pub fn holds_private_key(value: &str) -> bool {
    PRIVATE_MARKS.iter().any(|mark| value.contains(mark))
}

/// Where the label of a key begins in a comment.
pub fn next_key(comment: &str) -> Option<usize> {
    comment.contains(blob::START).then_some(())?;
    comment.match_indices(blob::START).find_map(|(at, _)| {
        let label = comment[..at].strip_suffix(char::is_whitespace)?;
        Some(blob::before_label(label.trim_end())?.len())
    })
}

/// The lines are still to be checked.
pub fn lines(value: &str) -> Vec<Result<String, KeyFault>> {
    let text = String::from_iter(value.replace("\r\n", "\n").chars().filter_map(plain));
    let mut reader = Reader {
        rest: &text,
        ..Reader::default()
    };
    while reader.skip_to_text() {
        if reader.found.len() > MOST_KEYS {
            reader.found.push(Err(KeyFault::TooMany));
            return reader.found;
        }
        reader.read_line();
    }
    if !reader.front.is_empty() {
        reader.found.push(Err(KeyFault::Malformed));
    }
    reader.found
}

/// What web pages and word processors make of blanks and line ends.
fn plain(c: char) -> Option<char> {
    match c {
        '\0' | '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => None,
        '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => Some('\n'),
        _ if c != '\t' && c.is_whitespace() => Some(' '),
        _ => Some(c),
    }
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a str,
    /// The options and the label of the key that is to come.
    front: String,
    is_in_quotes: bool,
    /// The last thing read was a key without a comment.
    awaits_comment: bool,
    found: Vec<Result<String, KeyFault>>,
}

impl<'a> Reader<'a> {
    fn skip_to_text(&mut self) -> bool {
        self.rest = self.rest.trim_start();
        // After options, a quote is one of theirs.
        if self.front.is_empty() && self.rest.starts_with(OPENERS) {
            self.is_in_quotes = true;
        }
        if self.front.is_empty() && self.is_in_quotes {
            let is_mark = |c: char| OPENERS.contains(&c) || CLOSERS.contains(&c);
            self.rest = (self.rest).trim_start_matches(|c: char| c.is_whitespace() || is_mark(c));
        }
        !self.rest.is_empty()
    }

    fn line(&self) -> &'a str {
        self.rest.split('\n').next().unwrap_or_default()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn read_line(&mut self) {
        let (line, awaits_comment) = (self.line(), mem::take(&mut self.awaits_comment));
        let mut places = options::unquoted(line).map(|it| it.0);
        let start = places.find(|&at| {
            let starts = [blob::START, BLOCK_START, PEM_START];
            (at == 0 || line[..at].ends_with(BLANKS))
                && starts.iter().any(|it| line[at..].starts_with(it))
        });
        if line.starts_with('#') {
            self.take(line.len());
        } else if let Some(start) = start {
            let before = self.take(start);
            self.add_to_front(before);
            match self.rest {
                rest if rest.starts_with(BLOCK_START) => self.read_block(),
                rest if rest.starts_with(PEM_START) => self.skip_pem(),
                _ => self.read_key(),
            }
        } else {
            self.take(line.len());
            self.read_other(line.trim_end(), awaits_comment);
        }
    }

    /// A line without a key's data.
    fn read_other(&mut self, line: &str, awaits_comment: bool) {
        let are_options = options::resembles(line);
        if (are_options || !self.front.is_empty()) && options::has_open_quote(line) {
            // Nothing tells what the line break in the quotes stood for, or where they end.
            (self.rest, self.front) = ("", String::new());
            self.found.push(Err(KeyFault::BadOptions));
        } else if are_options || blob::before_label(line).is_some() {
            self.add_to_front(line);
        } else if let Some(Ok(key)) = self.found.last_mut()
            && awaits_comment
            && line.contains('@')
        {
            *key += &format!(" {line}");
        } else {
            self.found.push(Err(KeyFault::Malformed));
        }
    }

    fn add_to_front(&mut self, text: &str) {
        let text = text.trim();
        // A label that no data has followed is all that is left of a key.
        if !text.is_empty() && blob::before_label(&self.front) == Some("") {
            self.front.clear();
            self.found.push(Err(KeyFault::Malformed));
        }
        let continues_list = self.front.ends_with(',') && blob::before_label(text) != Some("");
        if !self.front.is_empty() && !text.is_empty() && !continues_list {
            self.front.push(' ');
        }
        self.front += text;
    }

    fn read_key(&mut self) {
        let front = mem::take(&mut self.front);
        let data = self.take_data();
        let has_options = front.contains(BLANKS);
        let (comment, hides_key) = self.take_comment(has_options);
        self.awaits_comment = comment.is_empty();
        self.found.push(match front.as_str() {
            "" => Err(KeyFault::Malformed),
            _ => Ok(format!("{front} {data} {comment}").trim_end().into()),
        });
        self.found
            .extend(hides_key.then_some(Err(KeyFault::InComment)));
    }

    /// As many pieces as make a whole key, or else the first word.
    fn take_data(&mut self) -> String {
        let (data, length) = unwrapped(self.rest).unwrap_or_else(|| {
            let word = self.rest.split(char::is_whitespace).next();
            word.map(|it| (it.into(), it.len())).unwrap_or_default()
        });
        self.take(length);
        data
    }

    /// Up to the next key on the line. If that may be meant to be off, or to be under this one's
    /// options, it stays in the comment, and the second value says so.
    fn take_comment(&mut self, has_options: bool) -> (&'a str, bool) {
        let line = self.line();
        let next = next_key(line);
        let own = next.and_then(|label| {
            let mut words = line[..label].split_inclusive(BLANKS);
            let comment = words.by_ref().take_while(|it| !options::resembles(it));
            let length: usize = comment.map(str::len).sum();
            let is_off = line[..length].contains('#') || line[..length].contains("@revoked");
            let is_sure = !is_off && (length < label || !has_options);
            is_sure.then_some(length)
        });
        let mut comment = self.take(own.unwrap_or(line.len())).trim();
        if self.is_in_quotes || own.is_some() {
            let is_mark = |c: char| BLANKS.contains(&c) || CLOSERS.contains(&c);
            comment = comment.trim_end_matches("\\n").trim_end_matches(is_mark);
        }
        (comment, next.is_some() && own.is_none())
    }

    fn read_block(&mut self) {
        let front = mem::take(&mut self.front);
        let block = &self.rest[BLOCK_START.len()..];
        let (block, rest) = block.split_once(BLOCK_END).unwrap_or((block, ""));
        self.rest = rest;
        let line = line_of_block(&block.replace("\\\n", ""));
        self.found.push(line.map(|it| format!("{front} {it}")));
    }

    fn skip_pem(&mut self) {
        self.front.clear();
        self.rest = self.rest.split_once(PEM_END).unwrap_or_default().1;
        self.take(self.line().len());
        self.found.push(Err(KeyFault::OtherFormat));
    }
}

/// The data of the key at the start of `text`, and how much of `text` it takes.
fn unwrapped(text: &str) -> Option<(String, usize)> {
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let (mut data, mut ends, mut rest) = (String::new(), Vec::new(), text);
    while data.len() < blob::MOST_CHARS {
        let (piece, after) = rest.split_at(rest.find(|c| !is_base64(c)).unwrap_or(rest.len()));
        let is_whole_word = (after.chars().next())
            .is_none_or(|c| c.is_whitespace() || c == '\\' || CLOSERS.contains(&c));
        if piece.is_empty() || !is_whole_word || options::resembles(piece) {
            break;
        }
        let before = text[..text.len() - rest.len()].trim_end_matches(BLANKS);
        let may_be_comment = !before.ends_with('\n')
            && piece.len() < SHORTEST_SURE_PIECE
            && !piece.ends_with('=')
            && (after.trim_start_matches(BLANKS).chars().next()).is_none_or(|c| c == '\n');
        if may_be_comment {
            break;
        }
        data += piece;
        ends.push((data.len(), text.len() - after.len()));
        rest = after.trim_start();
    }
    let (_, length) = blob::type_and_length(&data)?;
    let (_, taken) = ends.into_iter().find(|it| it.0 == length)?;
    data.truncate(length);
    Some((data, taken))
}

/// What stands between the marks of RFC 4716, where a form may have made blanks of the line ends.
fn line_of_block(block: &str) -> Result<String, KeyFault> {
    let mut starts = block.match_indices(blob::START).map(|it| it.0);
    let start = starts.find(|&at| block[..at].ends_with(char::is_whitespace));
    let (headers, body) = block.split_at(start.ok_or(KeyFault::Malformed)?);
    let mut comment = "";
    for header in headers.lines().map(str::trim).filter(|it| !it.is_empty()) {
        let (tag, value) = header.split_once(':').ok_or(KeyFault::Malformed)?;
        let hides_header = value.to_ascii_lowercase().contains(" x-");
        match &*tag.to_ascii_lowercase() {
            "comment" if !hides_header => comment = value.trim().trim_matches('"'),
            "subject" if !hides_header => {}
            _ => return Err(KeyFault::UnknownHeader),
        }
    }
    let data = String::from_iter(body.split_whitespace());
    let (label, _) = blob::type_and_length(&data).ok_or(KeyFault::Malformed)?;
    Ok(format!("{label} {data} {comment}").trim_end().into())
}

//! SUP's lines in somebody else's file, between two marks.
//!
//! Such a file may be in any encoding, so it is held with one character for each byte.

const BEGIN: &str = "# BEGIN SUP: sup-builder rewrites the lines up to END SUP";
const END: &str = "# END SUP";

pub fn widen(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

pub fn narrow(text: &str) -> Vec<u8> {
    let bytes = text.chars().map(|c| u8::try_from(c).unwrap_or(b'?'));
    bytes.collect()
}

pub fn with_final_newline(text: &str) -> String {
    let is_ended = text.is_empty() || text.ends_with('\n');
    format!("{text}{}", if is_ended { "" } else { "\n" })
}

#[derive(Clone, Copy)]
pub enum Side {
    Top,
    Bottom,
}

/// A block that is there stays where it is. `lines` ends in a newline.
pub fn put(text: &str, lines: &str, side: Side) -> String {
    let block = format!("{BEGIN}\n{lines}{END}\n");
    match (split(text), side) {
        (Some((before, _, after)), _) => format!("{before}{block}{}", remove(after)),
        (None, Side::Top) => block + &remove(text),
        (None, Side::Bottom) => with_final_newline(&remove(text)) + &block,
    }
}

/// The lines after a mark that has lost its partner may be anybody's, so they stay.
pub fn remove(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, _, after)) = split(text) {
        kept += before;
        text = after;
    }
    kept += text;
    let lines = kept.split_inclusive('\n');
    lines.filter(|line| !is_mark(line)).collect()
}

pub fn contents(text: &str) -> Option<&str> {
    split(text).map(|(_, inside, _)| inside)
}

/// Each line, and whether it is inside a whole block.
pub fn lines(mut text: &str) -> impl Iterator<Item = (&str, bool)> {
    let mut parts = Vec::new();
    while let Some((before, inside, after)) = split(text) {
        let marked = &text[before.len()..text.len() - after.len()];
        let begin = marked.find('\n').map_or(0, |it| it + 1);
        let (head, tail) = (before.len() + begin, &marked[begin + inside.len()..]);
        parts.extend([(&text[..head], false), (inside, true), (tail, false)]);
        text = after;
    }
    parts.push((text, false));
    let parts = parts.into_iter();
    parts.flat_map(|(part, is_inside)| part.split_inclusive('\n').map(move |it| (it, is_inside)))
}

/// What comes before, in and after the first whole block.
fn split(text: &str) -> Option<(&str, &str, &str)> {
    let (mut at, mut begin) = (0, None);
    for line in text.split_inclusive('\n') {
        let next = at + line.len();
        match begin {
            _ if is_begin(line) => begin = Some((at, next)),
            Some((start, inside)) if is_end(line) => {
                return Some((&text[..start], &text[inside..at], &text[next..]));
            }
            _ => {}
        }
        at = next;
    }
    None
}

pub fn is_mark(line: &str) -> bool {
    is_begin(line) || is_end(line)
}

fn is_begin(line: &str) -> bool {
    line.starts_with("# BEGIN SUP:")
}

fn is_end(line: &str) -> bool {
    line.trim_ascii_end() == END
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_on_top_comes_off_without_a_trace() {
        for bytes in [&b""[..], b"a", b"a\r\nJos\xe9\xa0\x85", b"\n\n"] {
            let marked = put(&widen(bytes), "x\n", Side::Top);
            assert_eq!(contents(&marked), Some("x\n"));
            assert_eq!(narrow(&remove(&marked)), bytes);
        }
    }

    #[test]
    fn a_block_that_was_moved_or_doubled_is_rewritten_once_in_its_place() {
        let [old, new] = ["old\n", "new\n"].map(|lines| put("", lines, Side::Top));
        let text = format!("a\n{old}b\n{old}c\n");
        assert_eq!(put(&text, "new\n", Side::Top), format!("a\n{new}b\nc\n"));
    }

    #[test]
    fn a_lone_mark_takes_no_other_line_with_it() {
        let whole = put("", "ours\n", Side::Top);
        assert_eq!(remove(&format!("{BEGIN}\ntheirs\n{whole}")), "theirs\n");
        assert_eq!(remove(&format!("theirs\n{END}\n")), "theirs\n");
    }
}

//! Keeps text from a source from steering a terminal, or forging a line of a log.

use std::io::{self, Write};

/// Controls, line and paragraph separators, and what is invisible or turns text around.
fn is_hazard(c: char) -> bool {
    match c {
        '\n' | '\t' | ' '..='~' => false,
        // Behind a letter, a combining accent is left as it is.
        c => String::from_iter(['a', c]).escape_debug().nth(1) == Some('\\'),
    }
}

/// Line feeds stay.
pub fn safe_text(text: &str) -> String {
    let safe = |c: char| match is_hazard(c) {
        true => c.escape_unicode().to_string(),
        false => c.into(),
    };
    match text.contains(is_hazard) {
        true => text.chars().map(safe).collect(),
        false => text.into(),
    }
}

/// Escapes the hazards that JSON allows raw. They occur only within strings, so the values stay
/// the same. Each write must be whole characters, as those of `write!` and serde_json are.
pub struct SafeJson<W>(pub W);

impl<W: Write> Write for SafeJson<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|&byte| byte < 0x7f) {
            return self.0.write_all(bytes).map(|()| bytes.len());
        }
        for c in str::from_utf8(bytes).map_err(io::Error::other)?.chars() {
            if is_hazard(c) {
                let mut units = [0; 2];
                let mut units = c.encode_utf16(&mut units).iter();
                units.try_for_each(|unit| write!(self.0, "\\u{unit:04x}"))?;
            } else {
                write!(self.0, "{c}")?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn json_keeps_its_value_and_shows_no_hazard() {
        let value = json!("zoe\u{308} 李😀\u{7f}\u{85}\u{9b}\u{200b}\u{2028}\u{202e}\u{e0041}");
        let mut out = SafeJson(Vec::new());
        write!(out, "{value}").unwrap();
        let text = String::from_utf8(out.0).unwrap();
        let escapes = r"\u007f\u0085\u009b\u200b\u2028\u202e\udb40\udc41";
        assert_eq!(text, format!("\"zoe\u{308} 李😀{escapes}\""));
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), value);
    }

    #[test]
    fn a_message_keeps_its_lines_and_nothing_that_steers() {
        assert_eq!(safe_text("é\n\x1b\r\u{202e}"), "é\n\\u{1b}\\u{d}\\u{202e}");
    }
}

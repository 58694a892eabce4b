//! The absolute paths in JSON documents that had stray bytes, which a parsed value no longer shows.

use std::cell::RefCell;
use std::collections::BTreeSet;

use crate::text;

/// Each as it reads once decoded.
#[derive(Default)]
pub struct Latin1Paths(RefCell<BTreeSet<String>>);

impl Latin1Paths {
    pub fn note(&self, document: &[u8]) {
        let mut is_escaped = false;
        let pieces = document.split(|&byte| {
            let is_quote = byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            is_quote
        });
        let strings = pieces.skip(1).step_by(2).filter(|it| text::has_strays(it));
        let unescaped = |it| serde_json::from_str::<String>(&format!("\"{}\"", text::decoded(it)));
        let paths = strings.flat_map(unescaped).filter(|it| it.starts_with('/'));
        self.0.borrow_mut().extend(paths);
    }

    pub fn take(&self) -> BTreeSet<String> {
        self.0.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_with_stray_bytes_are_noted_however_they_are_escaped() {
        let paths = Latin1Paths::default();
        paths.note(b"{\"a\\\"\\\\\": [\"Jos\xe9\", \"/caf\xc3\xa9\", \"\\/home\\/j\xe9\"]}");
        assert_eq!(Vec::from_iter(paths.take()), ["/home/jé"]);
    }
}

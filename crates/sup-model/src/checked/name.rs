use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use sup_io::text::Text;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::text::checked_text;

const MAX_BYTES: usize = 255;

checked_text!(
    /// A login name.
    UserName
);
checked_text!(
    /// Like a login name, but it may hold inner spaces.
    GroupName
);

checked_text!(
    /// Like a login name, but it may be all digits.
    NetgroupName
);

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
pub enum NameFault {
    #[error("is missing")]
    Empty,
    #[error("is longer than {MAX_BYTES} bytes")]
    TooLong,
    #[error("holds {0:?}")]
    Character(char),
    #[error("starts with '-', like an option")]
    LeadingDash,
    #[error("would be read as a folder")]
    Dots,
    #[error("is all digits, like an id")]
    Numeric,
}

impl UserName {
    pub fn new(name: &str, allow_numeric: bool) -> Result<Self, NameFault> {
        check(name, allow_numeric, is_name_character).map(Self)
    }
}

impl NetgroupName {
    pub fn new(name: &str) -> Result<Self, NameFault> {
        check(name, true, is_name_character).map(Self)
    }
}

impl GroupName {
    pub fn new(name: &str, allow_numeric: bool) -> Result<Self, NameFault> {
        let stem = name.strip_suffix('$').unwrap_or(name);
        if stem.starts_with(' ') || stem.ends_with(' ') {
            return Err(NameFault::Character(' '));
        }
        check(name, allow_numeric, |c| c == ' ' || is_name_character(c)).map(Self)
    }
}

fn check(
    name: &str,
    allow_numeric: bool,
    is_allowed: impl Fn(char) -> bool,
) -> Result<Text, NameFault> {
    let stem = name.strip_suffix('$').filter(|stem| !stem.is_empty());
    let stem = stem.unwrap_or(name);
    let first = stem.chars().next().ok_or(NameFault::Empty)?;
    if name.len() > MAX_BYTES {
        Err(NameFault::TooLong)
    } else if let Some(c) = stem.chars().find(|&c| !is_allowed(c)) {
        Err(NameFault::Character(c))
    } else if !first.is_ascii() && is_combining_mark(first) {
        Err(NameFault::Character(first))
    } else if first == '-' {
        Err(NameFault::LeadingDash)
    } else if name == "." || name == ".." {
        Err(NameFault::Dots)
    } else if !allow_numeric && name.bytes().all(|byte| byte.is_ascii_digit()) {
        Err(NameFault::Numeric)
    } else {
        Ok(name.into())
    }
}

/// Marks count as letters, since Devanagari, Thai and others cannot be spelled without them.
fn is_name_character(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-' | '@');
    }
    (c.is_alphabetic() || is_combining_mark(c)) && !is_invisible(c)
}

/// The letters and marks that Unicode draws as nothing. One name could hide behind another.
fn is_invisible(c: char) -> bool {
    matches!(
        u32::from(c),
        0x34f | 0x115f | 0x1160 | 0x17b4 | 0x17b5 | 0x180b..=0x180f | 0x3164 | 0xfe00..=0xfe0f
            | 0xffa0 | 0xe_0100..=0xe_01ef
    )
}

/// The form in which names are compared: without case, and with accents composed.
pub fn fold_case(name: &str) -> Cow<'_, str> {
    // No early exit, so that the compiler checks several bytes at once.
    if name.bytes().fold(true, |is_folded, byte| {
        is_folded & byte.is_ascii() & !byte.is_ascii_uppercase()
    }) {
        Cow::Borrowed(name)
    } else if !name.is_ascii() {
        // Letter by letter, so that a sigma folds alike wherever it stands.
        let lower = name.chars().flat_map(char::to_lowercase);
        Cow::Owned(
            lower
                .map(|c| if c == 'ς' { 'σ' } else { c })
                .nfc()
                .collect(),
        )
    } else {
        Cow::Owned(name.to_ascii_lowercase())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_any_script_are_accepted() {
        let longest = "a".repeat(255);
        for name in [
            "a",
            "Ann.Lee",
            "a_b-c@x.org",
            "host$",
            "josé",
            "李雷",
            "कृष्ण",
            "7up",
            ".x",
            &longest,
        ] {
            assert_eq!(UserName::new(name, false).unwrap().as_str(), name);
        }
    }

    #[test]
    fn each_bad_name_is_refused_for_its_reason() {
        use NameFault::*;
        for (name, fault) in [
            ("", Empty),
            ("$", Character('$')),
            ("a$b", Character('$')),
            ("Rose Rosey", Character(' ')),
            ("a:b", Character(':')),
            ("a,b", Character(',')),
            ("../a", Character('/')),
            ("+nis", Character('+')),
            ("root\u{3164}", Character('\u{3164}')),
            ("a\u{200b}", Character('\u{200b}')),
            ("-rf", LeadingDash),
            (".", Dots),
            ("..", Dots),
            ("1234", Numeric),
            (&"é".repeat(128), TooLong),
        ] {
            assert_eq!(UserName::new(name, false), Err(fault), "{name}");
        }
        assert!(UserName::new("1234", true).is_ok());
    }

    #[test]
    fn a_group_may_have_spaces_only_inside() {
        assert!(GroupName::new("Domain Users", false).is_ok());
        assert!(GroupName::new(" lab", false).is_err());
        assert!(GroupName::new("lab ", false).is_err());
    }

    #[test]
    fn case_and_composition_fold_away() {
        assert_eq!(fold_case("JOSE\u{301}"), fold_case("josé"));
        assert_eq!(fold_case("ΟΔΟΣ"), fold_case("οδος"));
    }
}

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use sup_io::text::Text;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::id::Gid;
use super::text::checked_text;

const MAX_BYTES: usize = 255;

checked_text!(
    /// A login name.
    UserName
);
checked_text!(
    /// Any text that a line of a group file can hold, and that a reader can see in full.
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
    #[error("starts with {0:?}")]
    Start(char),
    #[error("ends with {0:?}")]
    End(char),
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
        let checked = check(name, allow_numeric, is_group_character)?;
        // A group file drops leading blanks, and takes `#` for a comment and `+` for NIS. To sudo
        // and chown, `#0` and `+0` are root's gid.
        let is_bad_start = |c: &char| c.is_whitespace() || matches!(c, '#' | '+');
        if let Some(first) = name.chars().next().filter(is_bad_start) {
            Err(NameFault::Start(first))
        } else if let Some(last) = name.chars().next_back().filter(|c| c.is_whitespace()) {
            Err(NameFault::End(last))
        } else if name.starts_with('/') || name.split('/').any(|it| matches!(it, "." | "..")) {
            Err(NameFault::Dots)
        } else {
            Ok(Self(checked))
        }
    }

    /// `gid-5001`, and then `gid-5001-2` and on.
    pub(crate) fn of_gid(gid: Gid, number: u32) -> Self {
        Self(Text::from(match number {
            1 => format!("gid-{}", gid.get()),
            _ => format!("gid-{}-{number}", gid.get()),
        }))
    }

    /// By the rule of release 0.1.0: like a login name, but it may hold inner spaces.
    pub fn plain(name: &str, allow_numeric: bool) -> Result<Self, NameFault> {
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

fn is_group_character(c: char) -> bool {
    // Separators of lines, and what is drawn as nothing or turns text around.
    let is_formatting = matches!(
        u32::from(c),
        0xad | 0x61c | 0x200b..=0x200f | 0x2028..=0x202e | 0x2060..=0x206f | 0x2800 | 0xfeff
            | 0xfff0..=0xfffb | 0x1_3430..=0x1_343f | 0x1_bca0..=0x1_bca3 | 0x1_d173..=0x1_d17a
            | 0xe_0000..=0xe_0fff
    );
    c != ':' && !c.is_control() && !is_formatting && !is_invisible(c)
}

/// The letters and marks that Unicode draws as nothing. One name could hide behind another.
fn is_invisible(c: char) -> bool {
    matches!(
        u32::from(c),
        0x34f | 0x115f | 0x1160 | 0x17b4 | 0x17b5 | 0x180b..=0x180f | 0x3164 | 0xfe00..=0xfe0f
            | 0xffa0 | 0xe_0100..=0xe_01ef
    )
}

/// Stock sudoers files and daemons trust these names, whether or not the node has such a group.
pub fn is_privileged_group(name: &str) -> bool {
    ["root", "sudo", "wheel", "admin", "docker", "lxd"].contains(&&*fold_case(name))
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
    fn a_group_may_have_any_name_that_can_be_written_safely() {
        for name in ["Domain Users", "a  b", "hosts$", "李雷"] {
            assert_eq!(GroupName::new(name, false), GroupName::plain(name, false));
            assert!(GroupName::plain(name, false).is_ok(), "{name}");
        }
        let names =
            r#"R&D:Team (Optics):Lab #2:a,b:CI/CD:DOM\x:"q":it's:%x:C++:$:a $:営業　一課:Ü²🚀"#;
        for name in names.split(':') {
            assert_eq!(GroupName::new(name, false).unwrap().as_str(), name);
            assert!(GroupName::plain(name, false).is_err(), "{name}");
        }
    }

    #[test]
    fn a_groups_name_that_could_be_misread_is_refused() {
        use NameFault::*;
        for (name, fault) in [
            ("", Empty),
            ("a:b", Character(':')),
            ("a\nb", Character('\n')),
            ("a\tb", Character('\t')),
            ("a\u{85}b", Character('\u{85}')),
            ("a\u{2028}b", Character('\u{2028}')),
            ("su\u{200b}do", Character('\u{200b}')),
            ("\u{202e}odus", Character('\u{202e}')),
            (" lead", Start(' ')),
            ("#0", Start('#')),
            ("+0", Start('+')),
            ("-x", LeadingDash),
            ("lead ", End(' ')),
            ("lead\u{a0}", End('\u{a0}')),
            ("a/../b", Dots),
            ("/etc", Dots),
            ("27", Numeric),
        ] {
            assert_eq!(GroupName::new(name, false), Err(fault), "{name}");
        }
    }

    #[test]
    fn case_and_composition_fold_away() {
        assert_eq!(fold_case("JOSE\u{301}"), fold_case("josé"));
        assert_eq!(fold_case("ΟΔΟΣ"), fold_case("οδος"));
    }
}

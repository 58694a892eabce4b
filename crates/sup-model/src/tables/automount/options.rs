//! The options of a mount, and those that autofs itself takes for a whole map.

use std::fmt;

use serde::{Deserialize, Serialize};
use sup_io::text::is_made_of;

use super::fault::MountFault;

/// Of one entry's text, with the options that it inherits.
pub(super) const MOST_BYTES: usize = 4000;
/// Their values are numbers or a login name, so none can start another option.
const VARIABLES: [&str; 6] = ["${UID}", "${GID}", "${USER}", "$UID", "$GID", "$USER"];

/// Each is `name` or `name=value`. Of two that disagree, mount takes the later.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Options(Vec<String>);

impl Options {
    pub fn parse(list: &str) -> Result<Self, MountFault> {
        Self::default().and(list)
    }

    /// With those of a list with commas after its own.
    pub fn and(mut self, list: &str) -> Result<Self, MountFault> {
        if list.len() > MOST_BYTES {
            return Err(MountFault::TooLarge);
        }
        for option in list.split(',').filter(|it| !it.is_empty()) {
            check(option)?;
            let is_type = |it: &str| it.starts_with("fstype=");
            (self.0).retain(|it| it != option && !(is_type(it) && is_type(option)));
            self.0.push(option.into());
        }
        Ok(self)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// Says whether it was there.
    pub fn remove(&mut self, option: &str) -> bool {
        self.0.extract_if(.., |it| it == option).count() > 0
    }

    pub fn end_with(&mut self, option: &'static str) {
        self.remove(option);
        self.0.push(option.into());
    }

    pub fn file_system(&self) -> &str {
        (self.iter().find_map(|it| it.strip_prefix("fstype="))).unwrap_or("nfs")
    }
}

fn check(option: &str) -> Result<(), MountFault> {
    let (name, value) = option.split_once('=').unwrap_or((option, "0"));
    let folded = name.to_ascii_lowercase();
    // For SMB, `user=name%password`.
    if folded.contains("pass")
        || matches!(&*folded, "secret" | "key" | "token")
        || folded.starts_with("user") && value.contains('%')
    {
        return Err(MountFault::Secret);
    }
    let is_variable = name != "fstype" && VARIABLES.contains(&value);
    let plain = if is_variable { "0" } else { value };
    if name.contains(['$', '&']) || plain.contains(['$', '&']) {
        return Err(MountFault::Substitution);
    }
    let is_sound = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && is_made_of(name, "._-")
        && is_made_of(plain, if name == "fstype" { "._-" } else { "._-:/@+" });
    is_sound.then_some(()).ok_or(MountFault::Option)
}

impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(","))
    }
}

/// Each as a master map takes it, and the other ways to write it. With `=`, a number follows.
#[rustfmt::skip]
const SETTINGS: [(&str, &[&str]); 13] = [
    ("--timeout=", &["timeout", "t"]),
    ("--negative-timeout=", &["negative-timeout", "n"]),
    ("--mode=", &["mode"]),
    ("browse", &["browse", "ghost", "g"]),
    ("nobrowse", &["nobrowse"]),
    ("strictexpire", &["strictexpire"]),
    ("slave", &["slave"]),
    ("private", &["private"]),
    ("shared", &["shared"]),
    ("--random-multimount-selection", &["random-multimount-selection", "r"]),
    ("--use-weight-only", &["w"]),
    ("--verbose", &["verbose", "v"]),
    ("--debug", &["debug", "d"]),
];

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Settings(Vec<String>);

impl Settings {
    pub fn parse(text: &str) -> Result<Self, MountFault> {
        let (settings, rest) = Self::take_from(text)?;
        (rest.is_empty().then_some(settings)).ok_or(MountFault::Option)
    }

    /// From what follows a map's name. The other words come back with one dash less.
    pub fn take_from(text: &str) -> Result<(Self, Vec<&str>), MountFault> {
        let mut words = text.split([' ', '\t', ',']).filter(|it| !it.is_empty());
        let (mut settings, mut rest) = (Vec::<String>::new(), Vec::new());
        while let Some(word) = words.next() {
            let bare = word.trim_start_matches('-');
            let end = bare.find(|c: char| c == '=' || c.is_ascii_digit());
            let (name, number) = bare.split_at(end.unwrap_or(bare.len()));
            let mut known = (SETTINGS.iter()).filter(|it| number.is_empty() || it.0.ends_with('='));
            let Some(&(start, _)) = known.find(|it| it.0 == word || it.1.contains(&name)) else {
                rest.push(word.strip_prefix('-').unwrap_or(word));
                continue;
            };
            let number = match (start.ends_with('='), number.trim_start_matches('=')) {
                (false, _) => Ok(String::new()),
                (true, "") => whole_number(words.find(|it| *it != "=").unwrap_or_default()),
                (true, number) => whole_number(number),
            };
            settings.retain(|it| !it.starts_with(start));
            settings.push(format!("{start}{}", number?));
        }
        Ok((Self(settings), rest))
    }

    /// Those that the line of a nested map can hold, as its options.
    pub fn when_nested(&self) -> impl Iterator<Item = &str> {
        let bare = self.0.iter().map(|it| it.trim_start_matches('-'));
        bare.filter(|it| it.starts_with("timeout=") || it.ends_with("browse"))
    }
}

fn whole_number(number: &str) -> Result<String, MountFault> {
    (number.parse::<u32>().map(|it| it.to_string())).map_err(|_| MountFault::Option)
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(" "))
    }
}

//! The free-text fields of a passwd line.

use serde::{Deserialize, Serialize};
use sup_io::text::Text;

use super::name::UserName;
use super::text::checked_text;

const MAX_GECOS_BYTES: usize = 128 * 1024;
const MAX_PATH_BYTES: usize = 4095;

fn breaks_a_line(c: char) -> bool {
    c == ':' || c.is_control()
}

checked_text!(
    /// A full name or comment.
    Gecos
);

impl Gecos {
    /// Replaces what would break a passwd line, and says whether anything had to change.
    pub fn clean(mut text: Text) -> (Self, bool) {
        let needs_cleaning = text.len() > MAX_GECOS_BYTES || text.contains(breaks_a_line);
        if needs_cleaning {
            let fits = |(at, c): &(usize, char)| at + c.len_utf8() <= MAX_GECOS_BYTES;
            let kept = text.char_indices().take_while(fits);
            text = (kept.map(|(_, c)| if breaks_a_line(c) { ' ' } else { c })).collect();
        }
        (Self(text), needs_cleaning)
    }
}

checked_text!(
    /// A home or a shell.
    AbsolutePath
);

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
pub enum PathFault {
    #[error("is not an absolute path")]
    Relative,
    #[error("holds {0:?}")]
    Character(char),
    #[error("holds '..'")]
    Parent,
    #[error("is longer than {MAX_PATH_BYTES} bytes")]
    TooLong,
    #[error("holds a % that is neither %u nor %%")]
    Placeholder,
}

impl AbsolutePath {
    pub fn new(path: &str) -> Result<Self, PathFault> {
        if !path.starts_with('/') {
            Err(PathFault::Relative)
        } else if let Some(c) = path.chars().find(|&c| breaks_a_line(c)) {
            Err(PathFault::Character(c))
        } else if path.contains("..") && path.split('/').any(|part| part == "..") {
            Err(PathFault::Parent)
        } else if path.len() > MAX_PATH_BYTES {
            Err(PathFault::TooLong)
        } else {
            Ok(Self(path.into()))
        }
    }
}

/// A path in which `%u` stands for the login name.
#[derive(Clone, Debug)]
pub struct HomeTemplate {
    around_names: Vec<String>,
}

impl HomeTemplate {
    pub fn new(template: &str) -> Result<Self, PathFault> {
        let (mut around_names, mut part) = (Vec::new(), String::new());
        let mut chars = template.chars();
        while let Some(c) = chars.next() {
            match (c, (c == '%').then(|| chars.next())) {
                (_, Some(Some('u'))) => around_names.push(std::mem::take(&mut part)),
                (_, Some(Some('%')) | None) => part.push(c),
                _ => return Err(PathFault::Placeholder),
            }
        }
        around_names.push(part);
        // A name holds no slash and is never only "." or "..", so what suits the longest suits all.
        AbsolutePath::new(&around_names.join(&"n".repeat(255)))?;
        Ok(Self { around_names })
    }

    pub fn expand(&self, name: &UserName) -> AbsolutePath {
        AbsolutePath(self.around_names.join(name.as_str()).into())
    }
}

impl Default for HomeTemplate {
    fn default() -> Self {
        Self {
            around_names: vec!["/home/".into(), String::new()],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separators_in_gecos_become_spaces() {
        let (gecos, changed) = Gecos::clean("Ann\nLee 13:43\u{85}".into());
        assert_eq!((gecos.as_str(), changed), ("Ann Lee 13 43 ", true));
        assert!(!Gecos::clean("Zoë, room 3".into()).1);
    }

    #[test]
    fn a_path_is_absolute_and_stays_inside_its_field() {
        assert!(AbsolutePath::new("/home/a..b c").is_ok());
        for path in ["home", "/a:b", "/a\n", "/home/../root", "/home/.."] {
            assert!(AbsolutePath::new(path).is_err(), "{path}");
        }
    }

    #[test]
    fn a_template_expands_the_name_and_nothing_else() {
        let name = UserName::new("ann", false).unwrap();
        let home = HomeTemplate::new("/%%u/%u/%u").unwrap().expand(&name);
        assert_eq!(home.as_str(), "/%u/ann/ann");
        for template in ["/home/%d", "/home/%", "%u"] {
            assert!(HomeTemplate::new(template).is_err(), "{template}");
        }
    }
}

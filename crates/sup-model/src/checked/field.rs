//! The free-text fields of a passwd line.

use serde::{Deserialize, Serialize};
use sup_io::text::Text;

use super::id::Uid;
use super::text::{checked_text, is_plain};

const MAX_GECOS_BYTES: usize = 128 * 1024;
const MAX_PATH_BYTES: usize = 4095;

fn breaks_a_line(c: char) -> bool {
    c == ':' || c.is_control()
}

fn what_breaks_a_line(text: &str) -> Option<char> {
    (!is_plain(text, b':')).then(|| text.chars().find(|&c| breaks_a_line(c)))?
}

checked_text!(
    /// A full name or comment.
    Gecos
);

impl Gecos {
    /// Replaces what would break a passwd line, and says whether anything had to change.
    pub fn clean(mut text: Text) -> (Self, bool) {
        let needs_cleaning = text.len() > MAX_GECOS_BYTES || what_breaks_a_line(&text).is_some();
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
    #[error("holds a % that is not one of %u %U %l %o %h %%")]
    Placeholder,
    #[error("holds %o or %h, which only [accounts] home may")]
    Original,
}

impl AbsolutePath {
    pub fn new(path: &str) -> Result<Self, PathFault> {
        if !path.starts_with('/') {
            Err(PathFault::Relative)
        } else if let Some(c) = what_breaks_a_line(path) {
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

/// A path with placeholders for what differs from user to user.
#[derive(Clone, Debug)]
pub struct HomeTemplate(Vec<Part>);

#[derive(Clone, Debug)]
enum Part {
    Text(String),
    Name,
    Initial,
    Uid,
    Original,
    LowercaseOriginal,
}

impl HomeTemplate {
    pub fn new(template: &str) -> Result<Self, PathFault> {
        let (mut parts, mut rest) = (Vec::new(), template);
        while let Some((text, after)) = rest.split_once('%') {
            let (letter, after) = after.split_at_checked(1).ok_or(PathFault::Placeholder)?;
            let part = match letter {
                "u" => Part::Name,
                "l" => Part::Initial,
                "U" => Part::Uid,
                "o" => Part::Original,
                "h" => Part::LowercaseOriginal,
                "%" => Part::Text("%".into()),
                _ => return Err(PathFault::Placeholder),
            };
            parts.extend([Part::Text(text.into()), part]);
            rest = after;
        }
        parts.push(Part::Text(rest.into()));
        let template = Self(parts);
        template.fill(&"n".repeat(255), u32::MAX, "/o")?;
        Ok(template)
    }

    pub fn uses_original(&self) -> bool {
        (self.0.iter()).any(|it| matches!(it, Part::Original | Part::LowercaseOriginal))
    }

    /// For one that is itself the original.
    pub fn without_original(self) -> Result<Self, PathFault> {
        match self.uses_original() {
            true => Err(PathFault::Original),
            false => Ok(self),
        }
    }

    /// It can fail for one user, as `/home/.%l` does for the name `.x`.
    pub fn expand(&self, name: &str, uid: Uid, original: &str) -> Result<AbsolutePath, PathFault> {
        self.fill(name, uid.get(), original)
    }

    fn fill(&self, name: &str, uid: u32, original: &str) -> Result<AbsolutePath, PathFault> {
        let mut path = String::with_capacity(64);
        for part in &self.0 {
            match part {
                Part::Text(text) => path += text,
                Part::Name => path += name,
                Part::Initial => path.extend(name.chars().next()),
                Part::Uid => path += &uid.to_string(),
                Part::Original => path += original,
                Part::LowercaseOriginal => path += &original.to_lowercase(),
            }
        }
        AbsolutePath::new(&path)
    }
}

impl Default for HomeTemplate {
    fn default() -> Self {
        Self(vec![Part::Text("/home/".into()), Part::Name])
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
    fn a_template_expands_its_placeholders_and_nothing_in_their_values() {
        let expand = |template: &str, name: &str| {
            HomeTemplate::new(template)?.expand(name, Uid::new(7001).unwrap(), "/Old/%u")
        };
        for (template, name, home) in [
            ("/%%u/%u/%u", "ann", "/%u/ann/ann"),
            ("/home/%l/%U", "ann", "/home/a/7001"),
            ("/home/%l", "łukasz", "/home/ł"),
            ("%o/x", "ann", "/Old/%u/x"),
            ("/nfs%h", "ann", "/nfs/old/%u"),
        ] {
            assert_eq!(expand(template, name).unwrap().as_str(), home);
        }
        for template in ["/home/%d", "/home/%", "/home/%é", "%u", "%o/.."] {
            assert!(HomeTemplate::new(template).is_err(), "{template}");
        }
        assert_eq!(expand("/home/.%l", ".x"), Err(PathFault::Parent));
    }
}

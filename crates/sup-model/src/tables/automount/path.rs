//! Where something is mounted.

use std::fmt;

use serde::{Deserialize, Serialize};
use sup_io::text::is_made_of;

use super::fault::MountFault;

pub const WILDCARD: &str = "*";
/// A map's file is named after its path, and a draft's name is longer still.
const MOST_BYTES: usize = 200;

/// Absolute and not `/`, with no `.`, `..` or empty part. A part may be the wildcard.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct MountPath(String);

impl MountPath {
    pub fn parse(text: &str) -> Result<Self, MountFault> {
        let parts = text.strip_prefix('/').ok_or(MountFault::Key)?.split('/');
        let mut parts = parts.filter(|it| !it.is_empty());
        let top = Self(String::new()).join(parts.next().unwrap_or_default())?;
        parts.try_fold(top, |path, part| path.join(part))
    }

    /// With no wildcard.
    pub fn fixed(text: &str) -> Result<Self, MountFault> {
        match text.contains(WILDCARD) {
            true => Err(MountFault::Key),
            false => Self::parse(text),
        }
    }

    pub fn join(&self, key: &str) -> Result<Self, MountFault> {
        // A line that starts with `+` includes another map.
        let is_name =
            is_made_of(key, "._-@+") && !key.starts_with(['+', '-']) && !matches!(key, "." | "..");
        if !is_name && key != WILDCARD {
            return Err(MountFault::Key);
        }
        let path = format!("{}/{key}", self.0);
        (path.len() <= MOST_BYTES)
            .then_some(Self(path))
            .ok_or(MountFault::TooLarge)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Its folder, which is empty for `/`, and its last part.
    pub fn split(&self) -> (&str, &str) {
        self.0.rsplit_once('/').unwrap_or_default()
    }

    /// Itself, and then each folder above it but `/`.
    pub fn and_above(&self) -> impl Iterator<Item = &str> {
        let all = std::iter::successors(Some(self.as_str()), |it| Some(it.rsplit_once('/')?.0));
        all.filter(|it| !it.is_empty())
    }
}

impl fmt::Display for MountPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::text::Printable;

/// Where a setting stands.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: Arc<Path>,
    pub line: Option<usize>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// None of these quotes a line of the file, since it might hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("there is no configuration at {}. Write one there, or name another with -c", .0.display())]
    NoFile(PathBuf),
    #[error("cannot read {}: {cause}", .path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{place}: this is not valid TOML: {}", Printable(.message))]
    Syntax { place: Place, message: String },
    #[error("{place}: unknown key `{}`; the nearest known key is `{nearest}`", Printable(.key))]
    UnknownKey {
        place: Place,
        key: String,
        nearest: String,
    },
    #[error("{place}: `{key}` is missing; set it to {expected}")]
    Missing {
        place: Place,
        key: String,
        expected: &'static str,
    },
    #[error("{place}: `{key}` {why}")]
    Invalid {
        place: Place,
        key: String,
        why: String,
    },
}

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use sup_io::failure::{Class, Classified};
use sup_io::text::Printable;

/// Where a setting stands.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: Arc<Path>,
    pub line: Option<usize>,
    /// Another tool's option that the setting was translated from.
    pub option: Option<Arc<str>>,
}

impl Place {
    pub fn new(file: &Arc<Path>, line: Option<usize>) -> Self {
        let (file, option) = (Arc::clone(file), None);
        Self { file, line, option }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))?;
        (self.option.as_ref()).map_or(Ok(()), |option| write!(f, " ({})", Printable(option)))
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
    #[error("{place}: {}", Printable(.why))]
    Malformed { place: Place, why: String },
    #[error("{} is {format}. Convert it with `sup-builder migrate`", .path.display())]
    NeedsMigration { path: PathBuf, format: &'static str },
    #[error("{}", .0.join("\nerror: "))]
    NotHonoured(Vec<String>),
    #[error("{place}: unknown key `{}`; the nearest known key is `{nearest}`{remark}", Printable(.key))]
    UnknownKey {
        place: Place,
        key: String,
        nearest: String,
        remark: Box<str>,
    },
    #[error("{place}: `{key}` is missing; set it to {expected}")]
    Missing {
        place: Place,
        key: String,
        expected: String,
    },
    #[error("{place}: `{}` {why}", Printable(.key))]
    Invalid {
        place: Place,
        key: String,
        why: String,
    },
}

impl ConfigError {
    /// Whether a file is only out of this user's reach.
    pub fn is_closed(&self) -> bool {
        matches!(self, Self::Unreadable { cause, .. } if cause.kind() == io::ErrorKind::PermissionDenied)
    }
}

impl Classified for ConfigError {
    fn class(&self) -> Class {
        Class::Configuration
    }
}

//! The name under which a node answers.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

const LONGEST: usize = 128;
const ENDING: &str = ".receipt";

/// In lower case, and safe in a path, a URL and a host list.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct NodeName(String);

#[derive(Debug, thiserror::Error)]
#[error("must be at most {LONGEST} letters, digits and . _ -, and start with a letter or a digit")]
pub struct BadNodeName;

sup_config::from_text!(NodeName, "a host's name in quotes", try str::parse);

impl NodeName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Of its receipt.
    pub fn file_name(&self) -> String {
        format!("{self}{ENDING}")
    }

    /// `None` for a file that no node would write.
    pub(super) fn of_file(file: &str) -> Option<Self> {
        let stem = file.strip_suffix(ENDING)?;
        stem.parse().ok().filter(|it: &Self| it.0 == stem)
    }
}

impl FromStr for NodeName {
    type Err = BadNodeName;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_good = sup_net::s3::is_plain_name(text)
            && text.len() <= LONGEST
            && text.starts_with(|it: char| it.is_ascii_alphanumeric());
        (is_good.then(|| Self(text.to_ascii_lowercase()))).ok_or(BadNodeName)
    }
}

impl fmt::Display for NodeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

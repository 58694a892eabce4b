use core::fmt;

/// The format that this crate reads and writes. A new section does not raise it.
pub const FORMAT_VERSION: u32 = 1;

/// Why bytes cannot be read as a cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The bytes do not begin like a cache.
    NotACache,
    /// The format has changed in a way that this reader cannot skip.
    LaterFormat,
    /// The file is shorter or longer than its header says.
    WrongLength,
    /// An offset, a length or an id is one that the writer never produces.
    Damaged,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotACache => f.write_str("it is not a SUP cache"),
            Self::LaterFormat => write!(
                f,
                "it is of a later format than {FORMAT_VERSION}, which this release reads"
            ),
            Self::WrongLength => f.write_str("it is not as long as its header says"),
            Self::Damaged => f.write_str("it holds an impossible offset, length or id"),
        }
    }
}

impl core::error::Error for Error {}

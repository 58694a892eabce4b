//! A number of bytes, as the configuration writes it.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSize(usize);

const UNITS: [(&str, usize); 4] = [
    ("GiB", 1 << 30),
    ("MiB", 1 << 20),
    ("KiB", 1 << 10),
    ("B", 1),
];

impl ByteSize {
    pub const fn new(bytes: usize) -> Self {
        Self(bytes)
    }

    pub const fn kibibytes(count: usize) -> Self {
        Self(count << 10)
    }

    pub const fn mebibytes(count: usize) -> Self {
        Self(count << 20)
    }

    /// Such as `64MiB`.
    pub fn parse(text: &str) -> Option<Self> {
        UNITS.iter().find_map(|(unit, size)| {
            let count: usize = text.strip_suffix(unit)?.trim().parse().ok()?;
            count.checked_mul(*size).map(Self)
        })
    }

    pub fn bytes(self) -> usize {
        self.0
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = UNITS
            .into_iter()
            .find(|(_, size)| self.0.is_multiple_of(*size));
        let (unit, size) = whole.unwrap_or(("B", 1));
        write!(f, "{} {unit}", self.0 / size)
    }
}

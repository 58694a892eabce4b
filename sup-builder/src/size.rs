//! A number of bytes, as the configuration writes it.

use std::fmt;

use toml::Value;

use crate::config::Setting;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSize(usize);

const UNITS: [(&str, usize); 4] = [
    ("GiB", 1 << 30),
    ("MiB", 1 << 20),
    ("KiB", 1 << 10),
    ("B", 1),
];

impl ByteSize {
    pub const fn kibibytes(count: usize) -> Self {
        Self(count << 10)
    }

    pub const fn mebibytes(count: usize) -> Self {
        Self(count << 20)
    }

    pub fn bytes(self) -> usize {
        self.0
    }
}

impl Setting for ByteSize {
    const EXPECTED: &'static str = "a size above zero, such as \"64MiB\", or a number of bytes";

    fn read(value: &Value) -> Result<Self, String> {
        let bytes = match value {
            Value::Integer(bytes) => usize::try_from(*bytes).ok(),
            Value::String(text) => UNITS.iter().find_map(|(unit, size)| {
                let count: usize = text.strip_suffix(unit)?.trim().parse().ok()?;
                count.checked_mul(*size)
            }),
            _ => None,
        };
        (bytes.filter(|&bytes| bytes > 0).map(Self)).ok_or_else(Self::mismatch)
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

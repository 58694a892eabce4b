//! bincode's numbers and strings, for a walk that must know where it is and builds nothing.
//!
//! - An unsigned number below 251 is one byte. Otherwise 251, 252 or 253 comes before 2, 4 or 8 bytes,
//!   the lowest first. A signed n is written as 2n, or as -2n - 1 if it is negative.
//! - A string, in UTF-8, or a list is its length and then its items.
//! - A flag is 0 or 1. An optional value is 0, or 1 and the value.

#[derive(Clone)]
pub struct Cursor<'a> {
    whole: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    pub fn new(whole: &'a [u8]) -> Self {
        Self { whole, rest: whole }
    }

    pub fn at(&self) -> usize {
        self.whole.len() - self.rest.len()
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn since(&self, start: usize) -> &'a [u8] {
        self.whole.get(start..self.at()).unwrap_or_default()
    }

    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..length)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (taken, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*taken)
    }

    /// Four bytes, the lowest first.
    pub fn word(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    #[inline]
    pub fn number(&mut self) -> Option<u64> {
        match self.array()? {
            [small @ ..251] => Some(small.into()),
            [251] => self.array().map(|it| u16::from_le_bytes(it).into()),
            [252] => self.word().map(u64::from),
            [253] => self.array().map(u64::from_le_bytes),
            _ => None,
        }
    }

    #[inline]
    pub fn length(&mut self) -> Option<usize> {
        self.number()?.try_into().ok()
    }

    /// A string, or a list of bytes.
    #[inline]
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.length()?;
        self.take(length)
    }

    #[inline]
    pub fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    pub fn skip_optional_number(&mut self) -> Option<()> {
        if self.number()? != 0 {
            self.number()?;
        }
        Some(())
    }

    /// `each` must take at least a byte.
    pub fn list(&mut self, mut each: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        (0..self.number()?).try_for_each(|_| each(self))
    }
}

#[inline]
pub fn put_number(number: u64, to: &mut Vec<u8>) {
    let bytes = number.to_le_bytes();
    let (mark, length) = match number {
        ..251 => return to.push(bytes[0]),
        251..0x1_0000 => (251, 2),
        0x1_0000..0x1_0000_0000 => (252, 4),
        _ => (253, 8),
    };
    to.push(mark);
    to.extend_from_slice(&bytes[..length]);
}

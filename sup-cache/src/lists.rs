//! A section that holds one run of bytes per user.

use crate::Error;
use crate::bytes::{Word, take_run, take_words};

pub(crate) struct Lists<'a> {
    /// One more than there are lists: each ends where the next starts.
    bounds: &'a [Word],
    data: &'a [u8],
}

impl<'a> Lists<'a> {
    pub(crate) fn open(section: &'a [u8]) -> Result<Self, Error> {
        let ([bounds], rest) = take_words(section)?;
        let (bounds, data) = take_run(rest, bounds)?;
        Ok(Self { bounds, data })
    }

    #[inline]
    pub(crate) fn get(&self, ordinal: usize) -> Result<&'a [u8], Error> {
        let bounds = self.bounds.get(ordinal..).and_then(<[Word]>::first_chunk);
        let [start, end] =
            (bounds.ok_or(Error::Damaged)?).map(|at| u32::from_le_bytes(at) as usize);
        self.data.get(start..end).ok_or(Error::Damaged)
    }
}

#[cfg(feature = "write")]
pub(crate) mod write {
    use alloc::vec::Vec;

    use crate::WriteError;
    use crate::bytes::Word;
    use crate::write::{push_words, word};

    /// Builds a section in which `fill` appends the bytes of each item's list.
    pub(crate) fn build<T>(
        items: &[T],
        fill: impl Fn(&T, &mut Vec<u8>) -> Result<(), WriteError>,
    ) -> Result<Vec<u8>, WriteError> {
        let (mut section, start) = (Vec::new(), (items.len() + 2) * size_of::<Word>());
        push_words(&mut section, [word(items.len() + 1)?]);
        section.resize(start, 0);
        for (item, place) in items.iter().zip(2..) {
            fill(item, &mut section)?;
            let end = word(section.len() - start)?.to_le_bytes();
            let bound = section.as_chunks_mut().0.get_mut(place);
            *bound.ok_or(WriteError::TooLarge)? = end;
        }
        Ok(section)
    }
}

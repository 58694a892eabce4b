//! A section that holds one run of bytes per user.

use crate::bytes::{Word, take_run, take_words};
use crate::error::Error;

/// Nothing of it is read until a list is needed.
pub(crate) struct Lists<'a>(pub(crate) &'a [u8]);

impl<'a> Lists<'a> {
    #[inline]
    pub(crate) fn get(&self, ordinal: usize) -> Result<&'a [u8], Error> {
        let ([count], rest) = take_words(self.0)?;
        // One more than there are lists: each ends where the next starts.
        let (bounds, data) = take_run(rest, count)?;
        let bounds = bounds.get(ordinal..).and_then(<[Word]>::first_chunk);
        let [start, end] =
            (bounds.ok_or(Error::Damaged)?).map(|at| u32::from_le_bytes(at) as usize);
        data.get(start..end).ok_or(Error::Damaged)
    }
}

#[cfg(feature = "write")]
pub(crate) mod write {
    use alloc::vec::Vec;

    use crate::bytes::Word;
    use crate::words::{WriteError, push_words, word};

    /// Builds a section in which `fill` appends the bytes of the list of each of `count` items.
    pub(crate) fn append<T>(
        file: &mut Vec<u8>,
        count: usize,
        items: impl Iterator<Item = T>,
        fill: impl Fn(T, &mut Vec<u8>) -> Result<(), WriteError>,
    ) -> Result<(), WriteError> {
        push_words(file, [word(count + 1)?, 0]);
        let (ends, start) = (file.len(), file.len() + count * size_of::<Word>());
        file.resize(start, 0);
        for (item, at) in items.zip((ends..).step_by(size_of::<Word>())) {
            fill(item, file)?;
            let end = word(file.len() - start)?.to_le_bytes();
            *file
                .get_mut(at..)
                .and_then(<[u8]>::first_chunk_mut)
                .ok_or(WriteError::TooLarge)? = end;
        }
        Ok(())
    }
}

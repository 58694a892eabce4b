//! A section of records in name order, and the ways to reach one.

use core::marker::PhantomData;

use crate::index::{Index, Probe};
use crate::{Error, hash};

/// One kind of record in the cache.
pub trait Record<'a>: Sized {
    /// Reads the record at the front of `bytes`, and returns it with the bytes that follow.
    fn take(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), Error>;

    /// The name, without its NUL.
    fn name(&self) -> &'a [u8];
}

/// A place in a walk over records. The default is the start.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position(usize);

/// All records of one kind.
pub struct Records<'a, R> {
    bytes: &'a [u8],
    by_name: Index<'a>,
    kind: PhantomData<R>,
}

impl<'a, R: Record<'a>> Records<'a, R> {
    pub(crate) fn open(bytes: &'a [u8], by_name: &'a [u8]) -> Result<Self, Error> {
        Ok(Self {
            bytes,
            by_name: Index::open(by_name)?,
            kind: PhantomData,
        })
    }

    /// The record whose name is exactly these bytes.
    #[inline(always)]
    pub fn by_name(&self, name: &[u8]) -> Result<Option<R>, Error> {
        self.find(&self.by_name, hash::of_name(name), name, |found| {
            found.name()
        })
    }

    #[inline(always)]
    pub(crate) fn find<K: Ord + Copy>(
        &self,
        index: &Index<'a>,
        hash: u32,
        key: K,
        key_of: impl Fn(&R) -> K + Copy,
    ) -> Result<Option<R>, Error> {
        let mut probe = index.probe(hash);
        // At most two rounds, written as a loop so that the record is unpacked in one place.
        for _ in 0..2 {
            match probe {
                Probe::Absent => break,
                Probe::Candidate(offset) => {
                    let record = self.at(offset)?;
                    if key_of(&record) == key {
                        return Ok(Some(record));
                    }
                }
                Probe::Further => {}
            }
            let compare = move |offset| Ok(key_of(&self.at(offset)?).cmp(&key));
            probe = (index.search(hash, &compare)?).map_or(Probe::Absent, Probe::Candidate);
        }
        Ok(None)
    }

    #[inline(always)]
    fn at(&self, offset: u32) -> Result<R, Error> {
        let bytes = self.bytes.get(offset as usize..).ok_or(Error::Damaged)?;
        Ok(R::take(bytes)?.0)
    }

    /// The record at `position` and the position after it, or `None` at the end.
    #[inline]
    pub fn next(&self, position: Position) -> Result<Option<(R, Position)>, Error> {
        match self.bytes.get(position.0..) {
            None => Err(Error::Damaged),
            Some([]) => Ok(None),
            Some(bytes) => {
                let (record, rest) = R::take(bytes)?;
                Ok(Some((record, Position(self.bytes.len() - rest.len()))))
            }
        }
    }

    /// Every record in name order. An error is the last item.
    pub fn iter(&self) -> impl Iterator<Item = Result<R, Error>> {
        let mut position = Some(Position::default());
        core::iter::from_fn(move || {
            let step = self.next(position.take()?).transpose()?;
            Some(step.map(|(record, next)| {
                position = Some(next);
                record
            }))
        })
    }
}

/// The text of a user or group: `x`, the name and further strings, each ending in NUL.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) name: &'a [u8],
}

impl<'a> Text<'a> {
    /// The password field. It is checked on every read, since an empty one would need no password.
    pub(crate) const PASSWORD: &'static [u8; 2] = b"x\0";
    pub(crate) const NAME_AT: usize = Self::PASSWORD.len();

    #[inline(always)]
    pub(crate) fn take(
        bytes: &'a [u8],
        text_len: u32,
        name_len: u32,
    ) -> Result<(Self, &'a [u8]), Error> {
        let (bytes, rest) = (bytes.split_at_checked(text_len as usize)).ok_or(Error::Damaged)?;
        let (password, strings) = bytes.split_first_chunk().ok_or(Error::Damaged)?;
        match strings.split_at_checked(name_len as usize) {
            Some((name, tail @ [0, ..]))
                if password == Self::PASSWORD && tail.last() == Some(&0) =>
            {
                Ok((Self { bytes, name }, rest))
            }
            _ => Err(Error::Damaged),
        }
    }
}

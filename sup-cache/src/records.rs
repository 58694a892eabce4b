//! A section of records in name order, and the ways to reach one.

use core::marker::PhantomData;

use crate::bytes::take_words;
use crate::early::Key;
use crate::error::Error;
use crate::hash;
use crate::index::{Index, Probe};

/// One kind of record. If it has an id, that is its first word.
pub trait Record<'a>: Sized {
    /// Reads the record at the front of `bytes`, and returns it with the bytes that follow.
    fn take(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), Error>;

    /// The name of the record at the front of `bytes`. The rest need not be read or checked.
    fn peek_name(bytes: &'a [u8]) -> Result<&'a [u8], Error> {
        Ok(Self::take(bytes)?.0.name())
    }

    /// The name, without its NUL.
    fn name(&self) -> &'a [u8];
}

/// A place in a walk over records. The default is the start.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position(pub(crate) usize);

/// A name that is ready to be looked up.
#[derive(Clone, Copy)]
pub struct HashedName<'a> {
    bytes: &'a [u8],
    hash: u32,
}

impl<'a> HashedName<'a> {
    /// Hashes the name.
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        let hash = hash::of_name(bytes);
        Self { bytes, hash }
    }

    /// The same as [`Key::of_name`].
    #[inline(always)]
    pub fn key(self) -> Key {
        Key(self.hash)
    }
}

/// All records of one kind.
pub struct Records<'a, R> {
    bytes: &'a [u8],
    pub(crate) by_name: Index<'a>,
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
        self.by_hashed_name(HashedName::new(name))
    }

    /// The same, for a caller that has hashed the name before it had the cache at hand.
    #[inline(always)]
    pub fn by_hashed_name(&self, name: HashedName<'_>) -> Result<Option<R>, Error> {
        let name_of = |record| R::peek_name(record);
        self.find(&self.by_name, name.hash, name.bytes, name_of)
    }

    /// The record with this id, by an index of ids.
    #[inline(always)]
    pub(crate) fn by_id(&self, index: &Index<'a>, id: u32) -> Result<Option<R>, Error> {
        let id_of = |record| take_words(record).map(|([id], _)| id);
        self.find(index, hash::of_id(id), id, id_of)
    }

    /// Only the key of a candidate is read. The rest is unpacked once the record is known.
    #[inline(always)]
    fn find<K: Ord + Copy>(
        &self,
        index: &Index<'a>,
        hash: u32,
        key: K,
        key_of: impl Fn(&'a [u8]) -> Result<K, Error> + Copy,
    ) -> Result<Option<R>, Error> {
        let record = match index.probe(hash) {
            Probe::Absent => return Ok(None),
            Probe::Candidate(offset) if key_of(self.at(offset)?)? == key => self.at(offset)?,
            _ => match self.search(index, hash, key, key_of)? {
                Some(offset) => self.at(offset)?,
                None => return Ok(None),
            },
        };
        Ok(Some(R::take(record)?.0))
    }

    #[cold]
    #[inline(never)]
    fn search<K: Ord>(
        &self,
        index: &Index<'a>,
        hash: u32,
        key: K,
        key_of: impl Fn(&'a [u8]) -> Result<K, Error>,
    ) -> Result<Option<u32>, Error> {
        index.search(hash, &|offset| Ok(key_of(self.at(offset)?)?.cmp(&key)))
    }

    #[inline(always)]
    fn at(&self, offset: u32) -> Result<&'a [u8], Error> {
        self.bytes.get(offset as usize..).ok_or(Error::Damaged)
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
    pub(crate) fn peek_name(bytes: &'a [u8], name_len: u32) -> Result<&'a [u8], Error> {
        let strings = bytes.get(Self::NAME_AT..).ok_or(Error::Damaged)?;
        strings.get(..name_len as usize).ok_or(Error::Damaged)
    }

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

use crate::bytes::{Word, is_safe_id, string_at, take_run, take_words};
use crate::error::Error;
use crate::records::{Record, Text};

/// A group entry. Its gid is not 0.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    gid: u32,
    members: &'a [Word],
    text: Text<'a>,
}

impl<'a> Record<'a> for Group<'a> {
    #[inline(always)]
    fn take(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), Error> {
        let ([gid, members, text_len, name_len], rest) = take_words(bytes)?;
        let (text, rest) = Text::take(rest, text_len, name_len)?;
        let (members, rest) = take_run(rest, members)?;
        if !is_safe_id(gid) {
            return Err(Error::Damaged);
        }
        Ok((Self { gid, members, text }, rest))
    }

    #[inline(always)]
    fn peek_name(bytes: &'a [u8]) -> Result<&'a [u8], Error> {
        let ([_, _, _, name_len], text) = take_words(bytes)?;
        Text::peek_name(text, name_len)
    }

    #[inline(always)]
    fn name(&self) -> &'a [u8] {
        self.text.name
    }
}

impl<'a> Group<'a> {
    /// Where the password field starts in [`Group::text`].
    pub const PASSWORD_AT: usize = 0;
    /// Where the name starts in [`Group::text`].
    pub const NAME_AT: usize = Text::NAME_AT;

    /// The group id.
    #[inline(always)]
    pub fn gid(&self) -> u32 {
        self.gid
    }

    /// All strings of the entry, each ending in NUL, ready to be copied as one.
    #[inline(always)]
    pub fn text(&self) -> &'a [u8] {
        self.text.bytes
    }

    /// How many members it has, in constant time.
    #[inline(always)]
    pub fn member_count(&self) -> usize {
        self.members.len()
    }

    /// Where each member's name starts in [`Group::text`], once all are seen to lie within it.
    #[inline(always)]
    pub fn member_offsets(&self) -> Result<impl Iterator<Item = usize> + use<'a>, Error> {
        let offsets = self.members.iter().map(|&word| u32::from_le_bytes(word));
        let text_len = u32::try_from(self.text().len()).map_err(|_| Error::Damaged)?;
        // No early exit, so that the compiler checks several at once.
        if (offsets.clone()).fold(false, |outside, at| outside | (at >= text_len)) {
            return Err(Error::Damaged);
        }
        Ok(offsets.map(|at| at as usize))
    }

    /// The members' names in order.
    pub fn members(&self) -> Result<impl Iterator<Item = &'a [u8]> + use<'a>, Error> {
        let text = self.text();
        Ok(self.member_offsets()?.map(move |at| string_at(text, at)))
    }

    /// Adds the same to `names`, once it is seen that they fill the text one after another. Each then
    /// ends where the next begins, so no name is searched for its end.
    #[cfg(feature = "write")]
    pub(crate) fn list_members(&self, names: &mut alloc::vec::Vec<&'a [u8]>) -> Result<(), Error> {
        let (text, mut start) = (self.text(), Self::NAME_AT);
        for (place, next) in self.member_offsets()?.chain([text.len()]).enumerate() {
            let Some([name @ .., 0]) = text.get(start..next) else {
                return Err(Error::Damaged);
            };
            // The first is the group's own.
            names.extend((place > 0).then_some(name));
            start = next;
        }
        let has_no_other_ends = crate::bytes::occurrences(0, text) == self.member_count() + 2;
        has_no_other_ends.then_some(()).ok_or(Error::Damaged)
    }
}

use crate::bytes::{is_safe_id, string_at, take_words};
use crate::error::Error;
use crate::records::{Record, Text};

/// A passwd entry. Neither id is 0, and every string ends within [`User::text`].
#[derive(Clone, Copy)]
pub struct User<'a> {
    uid: u32,
    gid: u32,
    ordinal: u32,
    text: Text<'a>,
    offsets: UserOffsets,
}

/// Where each string of a passwd entry starts in [`User::text`].
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the fields of passwd(5)")]
pub struct UserOffsets {
    pub password: usize,
    pub name: usize,
    pub gecos: usize,
    pub home: usize,
    pub shell: usize,
}

impl<'a> Record<'a> for User<'a> {
    #[inline(always)]
    fn take(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), Error> {
        let ([uid, gid, ordinal, text_len, name_len, home, shell], rest) = take_words(bytes)?;
        let (text, rest) = Text::take(rest, text_len, name_len)?;
        let offsets = UserOffsets {
            password: 0,
            name: Text::NAME_AT,
            gecos: Text::NAME_AT + text.name.len() + 1,
            home: home as usize,
            shell: shell as usize,
        };
        let in_order = offsets.gecos < offsets.home && home < shell && shell < text_len;
        if !(in_order && is_safe_id(uid) && is_safe_id(gid)) {
            return Err(Error::Damaged);
        }
        let user = Self {
            uid,
            gid,
            ordinal,
            text,
            offsets,
        };
        Ok((user, rest))
    }

    #[inline(always)]
    fn peek_name(bytes: &'a [u8]) -> Result<&'a [u8], Error> {
        let ([_, _, _, _, name_len, _, _], text) = take_words(bytes)?;
        Text::peek_name(text, name_len)
    }

    #[inline(always)]
    fn name(&self) -> &'a [u8] {
        self.text.name
    }
}

impl<'a> User<'a> {
    /// The user id.
    #[inline(always)]
    pub fn uid(&self) -> u32 {
        self.uid
    }

    /// The primary group id.
    #[inline(always)]
    pub fn gid(&self) -> u32 {
        self.gid
    }

    /// All strings of the entry, each ending in NUL, ready to be copied as one.
    #[inline(always)]
    pub fn text(&self) -> &'a [u8] {
        self.text.bytes
    }

    /// Where the strings start. Each offset is less than the text's length.
    #[inline(always)]
    pub fn offsets(&self) -> UserOffsets {
        self.offsets
    }

    /// The full name or comment.
    pub fn gecos(&self) -> &'a [u8] {
        string_at(self.text(), self.offsets.gecos)
    }

    /// The home folder.
    pub fn home(&self) -> &'a [u8] {
        string_at(self.text(), self.offsets.home)
    }

    /// The login shell.
    pub fn shell(&self) -> &'a [u8] {
        string_at(self.text(), self.offsets.shell)
    }

    /// The user's row in the sections that have one per user.
    #[inline(always)]
    pub(crate) fn ordinal(&self) -> usize {
        self.ordinal as usize
    }
}

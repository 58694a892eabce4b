use crate::bytes::take_words;
use crate::error::Error;
use crate::records::Record;

/// A netgroup. Nested ones are only named: glibc expands them, through all its services.
#[derive(Clone, Copy)]
pub struct Netgroup<'a> {
    name: &'a [u8],
    members: &'a [u8],
}

impl<'a> Record<'a> for Netgroup<'a> {
    fn take(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), Error> {
        let ([name_len, members_len], rest) = take_words(bytes)?;
        let (name, rest) = (rest.split_at_checked(name_len as usize)).ok_or(Error::Damaged)?;
        let (members, rest) =
            (rest.split_at_checked(members_len as usize)).ok_or(Error::Damaged)?;
        Ok((Self { name, members }, rest))
    }

    fn name(&self) -> &'a [u8] {
        self.name
    }
}

impl<'a> Netgroup<'a> {
    /// All members, in the form that [`NetgroupMember::take`] reads.
    pub fn encoded_members(&self) -> &'a [u8] {
        self.members
    }

    /// The members in order. An error is the last item.
    pub fn members(&self) -> impl Iterator<Item = Result<NetgroupMember<'a>, Error>> + use<'a> {
        let mut rest = self.members;
        core::iter::from_fn(move || {
            let bytes = core::mem::take(&mut rest);
            let taken = NetgroupMember::take(bytes).transpose()?;
            Some(taken.map(|(member, after)| {
                rest = after;
                member
            }))
        })
    }
}

/// One member of a netgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NetgroupMember<'a> {
    /// Host, user and domain. An empty one matches anything.
    Triple([&'a [u8]; 3]),
    /// The name of another netgroup.
    Netgroup(&'a [u8]),
}

impl<'a> NetgroupMember<'a> {
    pub(crate) const TRIPLE: u8 = b'T';
    pub(crate) const NETGROUP: u8 = b'N';

    /// The member at the front of `bytes` with the bytes that follow, or `None` at the end.
    pub fn take(bytes: &'a [u8]) -> Result<Option<(Self, &'a [u8])>, Error> {
        let Some((&kind, mut rest)) = bytes.split_first() else {
            return Ok(None);
        };
        let mut string = || {
            let mut parts = rest.splitn(2, |&byte| byte == 0);
            let (string, after) = parts.next().zip(parts.next()).ok_or(Error::Damaged)?;
            rest = after;
            Ok(string)
        };
        let member = match kind {
            Self::TRIPLE => Self::Triple([string()?, string()?, string()?]),
            Self::NETGROUP => Self::Netgroup(string()?),
            _ => return Err(Error::Damaged),
        };
        Ok(Some((member, rest)))
    }
}

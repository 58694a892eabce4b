//! The replies of RFC 4511. They are read in place, and only as deep as their shape goes.

use asn1_rs::{Class, FromBer, Header, Length, Tag};
use sup_io::text::lossy;

use super::error::Fault;
use super::outcome::Outcome;

pub const PAGING: &str = "1.2.840.113556.1.4.319";
const SYNC_DONE: &str = "1.3.6.1.4.1.4203.1.9.1.3";
const OCTET_STRING: u8 = 0x04;
const SEQUENCE: u8 = 0x30;
const SET: u8 = 0x31;
const ENTRY: u32 = 4;
const REFERENCE: u32 = 19;
const INTERMEDIATE: u32 = 25;
const REFERRAL: u32 = 3;
const SASL_TOKEN: u32 = 7;

pub enum Reply<'a> {
    /// With what follows it, which is its controls.
    Entry(Parts<'a>, Parts<'a>),
    Intermediate(Parts<'a>),
    /// It is not followed: the password would go to a server that nobody has configured.
    Reference,
    /// It is for no request. A server says so that it is hanging up.
    Notice,
    End(Outcome),
}

/// What is left to read of a constructed value.
#[derive(Clone, Copy)]
pub struct Parts<'a>(pub &'a [u8]);

impl<'a> Parts<'a> {
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Like the others, it moves on only if it gives something.
    #[inline(always)]
    pub fn take(&mut self, fits: fn(&Header<'_>) -> bool) -> Option<(Header<'a>, &'a [u8])> {
        let (rest, header) = Header::from_ber(self.0).ok().filter(|it| fits(&it.1))?;
        let contents;
        (contents, self.0) = rest.split_at_checked(header.length().definite().ok()?)?;
        Some((header, contents))
    }

    #[inline]
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        (self.take_short(OCTET_STRING)).or_else(|| Some(self.take(|it| it.is_primitive())?.1))
    }

    #[inline]
    pub fn parts(&mut self) -> Option<Self> {
        let short = self.take_short(SEQUENCE).or_else(|| self.take_short(SET));
        (short.or_else(|| Some(self.take(|it| it.is_constructed())?.1))).map(Self)
    }

    /// Nearly all of an entry is such values, whose header is a known byte and a length below 128.
    #[inline(always)]
    fn take_short(&mut self, identifier: u8) -> Option<&'a [u8]> {
        let (&[first, length], rest) = self.0.split_first_chunk()?;
        (first == identifier && length < 0x80).then_some(())?;
        let contents;
        (contents, self.0) = rest.split_at_checked(length.into())?;
        Some(contents)
    }

    pub fn number(&mut self) -> Option<u32> {
        let mut digits = self.bytes()?.iter();
        digits.try_fold(0_u32, |sum, &digit| {
            Some(sum.checked_mul(256)? | u32::from(digit))
        })
    }
}

/// Of the message that `bytes` start with, once its header has come.
pub fn message_length(bytes: &[u8]) -> Result<Option<usize>, Fault> {
    match *bytes {
        [SEQUENCE, 0x81, length, ..] => return Ok(Some(3 + usize::from(length))),
        [SEQUENCE, 0x82, high, low, ..] => {
            return Ok(Some(4 + usize::from(u16::from_be_bytes([high, low]))));
        }
        _ => {}
    }
    match Header::from_ber(bytes) {
        Err(error) if error.is_incomplete() => Ok(None),
        Ok((rest, header)) if header.tag() == Tag::Sequence => match header.length() {
            Length::Definite(length) => Ok(Some(length.saturating_add(bytes.len() - rest.len()))),
            Length::Indefinite => Err(Fault::Garbled),
        },
        _ => Err(Fault::Garbled),
    }
}

impl<'a> Reply<'a> {
    /// To the request with this `id`, whose reply ends in the operation `answer`.
    pub fn parse(message: &'a [u8], id: u32, answer: u32) -> Option<Self> {
        let mut message = Parts(message).parts()?;
        let (own_id, (header, operation)) = (
            message.number()?,
            message.take(|it| it.class() == Class::Application)?,
        );
        match header.tag().0 {
            _ if own_id == 0 => Some(Self::Notice),
            _ if own_id != id => None,
            ENTRY => Some(Self::Entry(Parts(operation), message)),
            INTERMEDIATE => Some(Self::Intermediate(Parts(operation))),
            REFERENCE => Some(Self::Reference),
            kind if kind == answer => outcome(Parts(operation), message).map(Self::End),
            _ => None,
        }
    }
}

fn outcome(mut result: Parts<'_>, rest: Parts<'_>) -> Option<Outcome> {
    const MOST_TEXTS: usize = 10;
    let (code, _matched_dn) = (result.number()?, result.bytes()?);
    let mut texts = vec![result.bytes()?];
    if let Some((_, uris)) = result.take(|it| it.tag().0 == REFERRAL) {
        let mut uris = Parts(uris);
        texts.extend(std::iter::from_fn(|| uris.bytes()).take(MOST_TEXTS));
    }
    let texts = texts.into_iter().filter(|it| !it.is_empty()).map(lossy);
    let sasl_token = result.take(|it| it.tag().0 == SASL_TOKEN);

    let (mut cookie, mut total) = (None, 0);
    if let Some(mut value) = control(rest, PAGING)? {
        total = Parts(value.0).number().unwrap_or(0);
        cookie = Some(value.bytes().and(value.bytes())?.into());
    }
    Some(Outcome {
        code,
        text: Vec::from_iter(texts).join(", "),
        cookie,
        total,
        sasl_token: sasl_token.map_or(Vec::new(), |it| it.1.into()),
        sync_done: control(rest, SYNC_DONE)?.map(|it| it.0.into()),
    })
}

/// The parts of one control's value, from what follows an operation. `None` if that is garbled.
pub fn control<'a>(mut rest: Parts<'a>, kind: &str) -> Option<Option<Parts<'a>>> {
    let (mut controls, mut found) = (if rest.is_empty() { rest } else { rest.parts()? }, None);
    while !controls.is_empty() {
        let mut control = controls.parts()?;
        if control.bytes()? == kind.as_bytes() {
            // Its criticality may come between.
            found = Some(Parts(std::iter::from_fn(|| control.bytes()).last()?).parts()?);
        }
    }
    Some(found)
}

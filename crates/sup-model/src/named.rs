//! Pieces of bytes, each after its name, so that a reader can skip those that it does not know.

use bincode::config::standard;
use bincode::error::EncodeError;
use bincode::serde::{borrow_decode_from_slice, encode_into_std_write};
use serde::Deserialize;

pub fn push(name: &str, content: &[u8], plain: &mut Vec<u8>) -> Result<(), EncodeError> {
    encode_into_std_write((name, content), plain, standard()).map(drop)
}

pub fn find<'a>(additions: &'a [u8], wanted: &str) -> Option<&'a [u8]> {
    values::<(&str, &[u8])>(additions).find_map(|(name, it)| (name == wanted).then_some(it))
}

/// One after another, for as long as they can be read.
pub fn values<'a, T: Deserialize<'a>>(mut rest: &'a [u8]) -> impl Iterator<Item = T> {
    std::iter::from_fn(move || {
        let (value, length) = borrow_decode_from_slice(rest, standard()).ok()?;
        rest = rest.get(length..)?;
        Some(value)
    })
}

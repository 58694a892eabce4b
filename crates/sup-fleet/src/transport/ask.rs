//! What a place is asked for, and what it answers.

use crate::head::Head;
use crate::header::Header;
use crate::validator::Validator;

/// With a validator, a file is wanted only if it has changed.
#[derive(Clone, Copy)]
pub enum Ask<'a> {
    Whole,
    /// The whole, and not from any cache on the way.
    Afresh,
    /// As much as holds a snapshot's header.
    Start(Option<&'a Validator>),
    /// As much as holds a head. Nothing rests on one alone, so it is not asked for twice.
    Head(Option<&'a Validator>),
}

pub enum Download {
    Missing,
    Unchanged,
    Found {
        bytes: Vec<u8>,
        /// Of the whole, even if only the start was asked for.
        size: u64,
        validator: Option<Validator>,
    },
}

/// What a place must hold for a write to succeed.
#[derive(Clone, Copy)]
pub enum Replacing<'a> {
    Anything,
    /// That version, or no file.
    Seen(Option<&'a Validator>),
}

impl<'a> Ask<'a> {
    pub fn known(self) -> Option<&'a Validator> {
        match self {
            Self::Start(known) | Self::Head(known) => known,
            Self::Whole | Self::Afresh => None,
        }
    }

    pub(crate) fn without_condition(self) -> Self {
        match self {
            Self::Start(_) => Self::Start(None),
            Self::Head(_) => Self::Head(None),
            other => other,
        }
    }

    /// `None` if all are wanted.
    pub fn first_bytes(self) -> Option<usize> {
        match self {
            Self::Start(_) => Some(Header::MOST_BYTES),
            Self::Head(_) => Some(Head::MOST_BYTES),
            Self::Whole | Self::Afresh => None,
        }
    }
}

//! What a place is asked for, and what it answers.

use crate::header::Header;
use crate::validator::Validator;

#[derive(Clone, Copy)]
pub enum Ask<'a> {
    Whole,
    /// The whole, and not from any cache on the way.
    Afresh,
    IfChanged(&'a Validator),
    /// The whole, unless it starts with this. It serves where no validator can be relied on.
    UnlessItIs(&'a Header),
    Header,
}

pub enum Download {
    Missing,
    Unchanged(Option<Validator>),
    Found {
        bytes: Vec<u8>,
        /// Of the whole, even if only the header was asked for.
        size: u64,
        validator: Option<Validator>,
    },
}

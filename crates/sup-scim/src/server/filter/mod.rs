//! Filters and attribute paths (RFC 7644, sections 3.4.2.2 and 3.5.2).

mod expression;
mod parse;
#[cfg(test)]
mod tests;

pub use expression::{Filter, Operator, Path, Selection, equality_key};

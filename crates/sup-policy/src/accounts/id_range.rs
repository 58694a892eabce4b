//! A pool of ids, as it is written.

use std::fmt;
use std::ops::RangeInclusive;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdRange(pub RangeInclusive<u32>);

sup_config::from_text!(
    IdRange,
    "a range of ids in quotes, such as \"200000-999999\"",
    |text| {
        let (first, last) = text.split_once('-')?;
        let range = first.trim().parse().ok()?..=last.trim().parse().ok()?;
        (!range.is_empty()).then_some(Self(range))
    }
);

impl fmt::Display for IdRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0.start(), self.0.end())
    }
}

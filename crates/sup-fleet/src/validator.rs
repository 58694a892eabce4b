//! What a place calls one version of its snapshot, and when that may fail to tell two apart.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Validator {
    Tag(String),
    Date(String),
}

impl Validator {
    /// From a reply's `ETag`, `Last-Modified` and `Date`. `None` if a later snapshot could pass for
    /// this one: times are in whole seconds, and nginx's tag is only the time and the size.
    pub fn of_reply([tag, modified, sent]: [Option<&str>; 3], now: i64) -> Option<Self> {
        let modified_at = modified.and_then(second_of);
        let sent_at = sent.and_then(second_of).unwrap_or(now);
        match (tag, modified_at) {
            (Some(tag), Some(time))
                if tag.contains(&format!("\"{time:x}-")) && time.abs_diff(sent_at) <= 1 =>
            {
                None
            }
            (Some(tag), _) => Some(Self::Tag(tag.into())),
            (None, Some(time)) if time < sent_at - 1 => modified.map(|it| Self::Date(it.into())),
            (None, _) => None,
        }
    }

    /// Whether "not modified" can be believed. Most servers say so of any file that is dated
    /// earlier, as a new one is once a clock has been set back.
    pub fn is_reliable(&self, now: i64) -> bool {
        match self {
            Self::Tag(_) => true,
            Self::Date(date) => second_of(date).is_some_and(|it| it < now),
        }
    }

    /// Whether a reply of "not modified" with this `Last-Modified` is about another file.
    pub fn is_belied_by(&self, modified: Option<&str>) -> bool {
        matches!((self, modified), (Self::Date(own), Some(given)) if own != given)
    }
}

/// It differs after any write, and for any file that takes this one's place.
pub fn tag_of_file(it: &Metadata) -> String {
    format!(
        "{}-{}-{}.{}",
        it.ino(),
        it.len(),
        it.ctime(),
        it.ctime_nsec()
    )
}

fn second_of(date: &str) -> Option<i64> {
    let parsed = DateTimeParser::new().parse_timestamp(date);
    parsed.ok().map(Timestamp::as_second)
}

#[cfg(test)]
mod tests {
    use super::*;

    const DATE: &str = "Tue, 01 Jan 2030 00:00:00 GMT";
    const SECOND: i64 = 0x70db_d880;

    #[test]
    fn a_time_counts_only_once_its_second_is_over() {
        let counts = |tag, now| Validator::of_reply([tag, Some(DATE), None], now).is_some();
        let times = [SECOND - 60, SECOND, SECOND + 2];
        assert_eq!(times.map(|now| counts(None, now)), [false, false, true]);
        let nginx = Some("\"70dbd880-1f4\"");
        assert_eq!(times.map(|now| counts(nginx, now)), [true, false, true]);
        assert!(counts(Some("\"a digest\""), SECOND));
    }

    #[test]
    fn the_servers_clock_says_when_that_is() {
        let headers = [None, Some(DATE), Some(DATE)];
        assert_eq!(Validator::of_reply(headers, SECOND + 60), None);
        assert_eq!(
            Validator::of_reply([None, Some("noon"), None], SECOND),
            None
        );
    }

    #[test]
    fn a_date_is_not_relied_on_in_the_future() {
        let date = Validator::Date(DATE.into());
        assert!(date.is_reliable(SECOND + 2) && !date.is_reliable(SECOND - 2));
        assert!(date.is_belied_by(Some("Mon, 31 Dec 2029 23:00:00 GMT")));
        assert!(!date.is_belied_by(Some(DATE)) && !date.is_belied_by(None));
    }
}

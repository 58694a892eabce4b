use std::fmt;
use std::num::NonZeroI32;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sup_cache::{End, SECONDS_PER_DAY};

const DAY: i64 = SECONDS_PER_DAY as i64;

/// A second on a day that shadow(5) can name: from 1970-01-02 UTC, since day 0 means "never".
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(from = "i64", into = "i64")]
pub struct Moment {
    day: NonZeroI32,
    second_of_day: u32,
}

impl From<i64> for Moment {
    fn from(second: i64) -> Self {
        Self::of_second(second)
    }
}

impl From<Moment> for i64 {
    fn from(moment: Moment) -> Self {
        moment.second()
    }
}

impl Moment {
    /// A time out of range becomes the nearest midnight that is in it.
    pub fn of_second(since_1970: i64) -> Self {
        let seconds = since_1970.clamp(DAY, i64::from(i32::MAX) * DAY);
        let day = i32::try_from(seconds / DAY).ok().and_then(NonZeroI32::new);
        Self {
            day: day.unwrap_or(NonZeroI32::MAX),
            second_of_day: u32::try_from(seconds % DAY).unwrap_or(0),
        }
    }

    /// The start of a day of shadow(5). Directories write "never" as 0 or -1, so those give `None`.
    pub fn of_day(days: i64) -> Option<Self> {
        (days > 0).then(|| Self::of_second(days.saturating_mul(DAY)))
    }

    pub fn at(time: SystemTime) -> Self {
        let passed = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        Self::of_second(i64::try_from(passed.as_secs()).unwrap_or(i64::MAX))
    }

    /// That time on the same day, if a day has it.
    pub fn with_second_of_day(self, second_of_day: u32) -> Option<Self> {
        (second_of_day < SECONDS_PER_DAY).then_some(Self {
            second_of_day,
            ..self
        })
    }

    /// The start of its day.
    pub fn midnight(self) -> Self {
        Self {
            second_of_day: 0,
            ..self
        }
    }

    /// Seconds since 1970.
    pub fn second(self) -> i64 {
        i64::from(self.day()) * DAY + i64::from(self.second_of_day)
    }

    /// Days since 1970.
    pub fn day(self) -> i32 {
        self.day.get()
    }

    pub fn second_of_day(self) -> u32 {
        self.second_of_day
    }
}

impl From<End> for Moment {
    fn from(end: End) -> Self {
        Self::of_second(end.instant())
    }
}

/// A midnight is shown as its date alone.
impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const YEAR_10000: i32 = 2_932_897;
        if self.day() >= YEAR_10000 {
            return write!(f, "day {}", self.day());
        }
        let time = UNIX_EPOCH + Duration::from_secs(self.second().unsigned_abs());
        let text = humantime::format_rfc3339(time).to_string();
        match self.second_of_day {
            0 => write!(f, "{text:.10}"),
            _ => f.write_str(&text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_end_before_1970_is_not_taken_for_never() {
        assert_eq!(Some(Moment::of_second(-5)), Moment::of_day(1));
        assert_eq!(Moment::of_day(0), None);
    }

    #[test]
    fn the_time_of_day_is_shown_only_where_there_is_one() {
        let end = Moment::of_second(1_893_456_000 + 15 * 3600);
        assert_eq!(end.to_string(), "2030-01-01T15:00:00Z");
        assert_eq!(end.midnight().to_string(), "2030-01-01");
        assert_eq!(Moment::of_second(i64::MAX).to_string(), "day 2147483647");
    }
}

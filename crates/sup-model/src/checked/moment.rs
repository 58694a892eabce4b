use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const SECONDS_PER_DAY: u64 = 86_400;

/// A day after 1970-01-01 UTC, counted as in shadow(5).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Day(i32);

impl Day {
    /// Directories write "never" as 0 or -1, so those give `None`.
    pub fn new(days: i64) -> Option<Self> {
        (days > 0).then(|| Self(i32::try_from(days).unwrap_or(i32::MAX)))
    }

    pub fn of_second(since_1970: i64) -> Option<Self> {
        Self::new(since_1970 / SECONDS_PER_DAY.cast_signed())
    }

    /// The day of a clock's time, even of one that is set to 1970.
    pub fn at(time: SystemTime) -> Self {
        let seconds = time
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs();
        Self(
            i32::try_from(seconds / SECONDS_PER_DAY)
                .unwrap_or(i32::MAX)
                .max(1),
        )
    }

    pub fn get(self) -> i32 {
        self.0
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const YEAR_10000: i32 = 2_932_897;
        if self.0 >= YEAR_10000 {
            return write!(f, "day {}", self.0);
        }
        let seconds = u64::from(self.0.unsigned_abs()) * SECONDS_PER_DAY;
        let start: SystemTime = UNIX_EPOCH + Duration::from_secs(seconds);
        write!(f, "{:.10}", humantime::format_rfc3339(start).to_string())
    }
}

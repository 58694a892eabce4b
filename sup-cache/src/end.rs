//! When an account ends, to the second.

use crate::account::AccountRow;
use crate::bytes::take_words;
use crate::error::Error;

/// The length of a day in shadow(5), which knows no leap seconds.
pub const SECONDS_PER_DAY: u32 = 86_400;

/// The instant at which an account stops working.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct End {
    day: i32,
    second: u32,
}

impl End {
    pub(crate) fn read(row: &AccountRow) -> Result<Option<Self>, Error> {
        let ([day, flags], _) = take_words(row)?;
        let (day, second) = (i32::try_from(day).map_err(|_| Error::Damaged)?, flags >> 8);
        if second >= SECONDS_PER_DAY {
            return Err(Error::Damaged);
        }
        Ok((day != 0).then_some(Self { day, second }))
    }

    /// Seconds since 1970.
    pub fn instant(self) -> i64 {
        self.midnight_before() + i64::from(self.second)
    }

    /// What shadow(5) must say at `now` for PAM, which counts whole days, to get it right.
    ///
    /// Before the last day it is rounded down, so that a copy of it never outlasts the account.
    pub fn shadow_day(self, now: impl FnOnce() -> i64) -> i32 {
        if self.second == 0 {
            return self.day;
        }
        match now() {
            now if now < self.midnight_before() => self.day,
            now if now < self.instant() => self.day.saturating_add(1),
            // As for a parked user: without PAM, sshd would honour today's number only tomorrow.
            _ => 1,
        }
    }

    fn midnight_before(self) -> i64 {
        i64::from(self.day) * i64::from(SECONDS_PER_DAY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(day: u32, second: u32) -> Result<Option<End>, Error> {
        End::read(&(u64::from(day) | u64::from(second << 8 | 1) << 32).to_le_bytes())
    }

    #[test]
    fn an_account_that_ends_at_three_lasts_until_then_and_no_longer() {
        let end = End {
            day: 20_000,
            second: 15 * 3600,
        };
        assert_eq!(read(20_000, 15 * 3600), Ok(Some(end)));
        let midnight = 20_000 * 86_400;
        assert_eq!(end.instant(), midnight + 15 * 3600);
        for (now, day) in [
            (midnight - 1, 20_000),
            (midnight, 20_001),
            (end.instant() - 1, 20_001),
            (end.instant(), 1),
        ] {
            assert_eq!(end.shadow_day(|| now), day, "at {now}");
        }
    }

    #[test]
    fn an_end_at_midnight_needs_no_clock() {
        let end = End {
            day: 20_000,
            second: 0,
        };
        assert_eq!(end.shadow_day(|| unreachable!()), 20_000);
    }

    #[test]
    fn a_time_beyond_the_day_is_damage() {
        assert_eq!(read(20_000, 86_400), Err(Error::Damaged));
    }
}

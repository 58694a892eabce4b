//! The ageing fields of shadow(5), and the day on which they end an account.

use sup_model::checked::{Moment, Password};
use sup_model::findings::{Bar, Problem};
use sup_model::origin::Origin;
use sup_model::records::{RawPassword, RawUser};

const ENDLESS: i64 = Password::ENDLESS;

/// The strictest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Days {
    Unreadable,
    Some(i64),
    Unset,
}

impl Days {
    /// As for pam_unix, any negative number is as good as none.
    pub fn parse(text: &str) -> Self {
        match text.trim().parse() {
            Ok(days @ 0..) => Self::Some(days),
            Err(_) if !text.trim().is_empty() => Self::Unreadable,
            _ => Self::Unset,
        }
    }
}

/// Last change, min, max, warning and inactive.
#[derive(Clone, Copy)]
pub struct Ageing(pub [Days; 5]);

impl Ageing {
    /// The first day on which shadow and pam_unix refuse the account, whatever it logs in with.
    fn inactive_day(self) -> Days {
        match self.0 {
            // A last change of 0 only asks for a new password, and a maximum of 0 is none.
            [Days::Unset | Days::Some(0), ..]
            | [_, _, Days::Unset | Days::Some(0 | ENDLESS..), ..]
            | [.., Days::Unset | Days::Some(ENDLESS..)] => Days::Unset,
            [
                Days::Some(changed),
                _,
                Days::Some(max),
                _,
                Days::Some(inactive),
            ] => Days::Some(changed.saturating_add(max + inactive)),
            _ => Days::Unreadable,
        }
    }

    /// The limit becomes an expiry, which holds with or without a hash, and travels in snapshots.
    pub fn limit(self, user: &mut RawUser, now: Moment, origin: impl FnOnce() -> Origin) {
        match self.inactive_day() {
            Days::Some(day) => {
                if let Some(end) = Moment::of_day(day) {
                    user.end_for(end, now, || Bar::PastInactiveLimit {
                        day: end.to_string(),
                    });
                }
            }
            Days::Unset => {}
            Days::Unreadable => user.flaw = Some(Problem::UnreadableExpiry(origin()).into()),
        }
    }

    /// A password whose age cannot be told is due for change, or it would last for ever.
    pub fn password(self, hash: &str) -> RawPassword {
        let mut ageing = self.0.map(|days| match days {
            Days::Some(days) => Some(days),
            Days::Unset | Days::Unreadable => None,
        });
        if let [Days::Unreadable, ..] | [_, _, Days::Unreadable, ..] = self.0 {
            ageing[0] = Some(0);
        }
        RawPassword {
            hash: hash.into(),
            ageing,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ageing(changed: &str, max: &str, inactive: &str) -> Ageing {
        Ageing([changed, "", max, "junk", inactive].map(Days::parse))
    }

    #[test]
    fn the_limit_is_the_sum_of_three_fields_and_zero_days_count() {
        for ([changed, max, inactive], day) in [
            (["15000", "90", "7"], 15_097),
            (["15000", " 90 ", "0"], 15_090),
            (["9223372036854775807", "1", "1"], i64::MAX),
        ] {
            assert_eq!(
                ageing(changed, max, inactive).inactive_day(),
                Days::Some(day)
            );
        }
    }

    #[test]
    fn one_field_that_says_never_is_enough() {
        for never in ["", " ", "-1", "-7"] {
            assert_eq!(ageing(never, "90", "junk").inactive_day(), Days::Unset);
            assert_eq!(ageing("15000", never, "7").inactive_day(), Days::Unset);
            assert_eq!(ageing("junk", "90", never).inactive_day(), Days::Unset);
        }
        assert_eq!(ageing("0", "90", "7").inactive_day(), Days::Unset);
        assert_eq!(ageing("15000", "0", "0").inactive_day(), Days::Unset);
        assert_eq!(ageing("15000", "99999", "0").inactive_day(), Days::Unset);
        assert_eq!(ageing("15000", "90", "99999").inactive_day(), Days::Unset);
    }

    #[test]
    fn a_field_that_cannot_be_read_never_lengthens_anything() {
        assert_eq!(
            ageing("2011-01-26", "90", "7").inactive_day(),
            Days::Unreadable
        );
        assert_eq!(ageing("15000", "90", "7d").inactive_day(), Days::Unreadable);
        assert_eq!(ageing("15000", "90d", "").password("").ageing[0], Some(0));
        assert_eq!(
            ageing("15000", "90", "").password("").ageing[0],
            Some(15_000)
        );
    }
}

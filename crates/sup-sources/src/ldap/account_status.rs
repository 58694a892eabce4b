//! How directories say that an account is not valid, now or yet.
//!
//! A mark that can mean only one thing counts under every schema, since many sites reach their
//! directory as plain RFC 2307 with filters of their own. A lockout after wrong passwords never
//! counts, since anyone can bring it about.

use sup_config::{ConfigError, Lazy};
use sup_model::checked::Moment;
use sup_model::findings::{Bar, Problem};
use sup_model::origin::Origin;
use sup_model::records::RawUser;
use sup_net::ldap::Entry;

use super::keys::{AttributeKeys, LdapKeys};
use super::preset::Preset;
use super::time::{from_file_time, from_generalized_time};
use super::vendors::{ad, authentik};

/// What one value of an attribute says. Times are seconds since 1970.
enum Verdict {
    Valid,
    Disabled,
    From(i64),
    Until(i64),
    /// A time that may or may not have come.
    Unreadable,
}

type Judge = fn(&str) -> Verdict;
type Mark = (&'static str, Judge);

const MARKS: &[Mark] = &[
    ("shadowExpire", shadow_day),
    // OpenLDAP's ppolicy
    ("pwdStartTime", start),
    ("pwdEndTime", end),
    ("pwdAccountLockedTime", lock_for_good),
    // 389 DS and FreeIPA
    ("nsAccountLock", unless_false),
    // MIT Kerberos and FreeIPA. The flag is DISALLOW_ALL_TIX.
    ("krbPrincipalExpiration", principal_end),
    ("krbTicketFlags", flag::<0x40>),
    // Heimdal. The flag is `invalid`.
    ("krb5ValidStart", start),
    ("krb5ValidEnd", end),
    ("krb5KDCFlags", flag::<0x80>),
    // Active Directory, and its Lightweight Directory Services
    (ad::ACCOUNT_CONTROL, flag::<0x2>),
    ("accountExpires", file_time),
    ("logonHours", no_hours::<'\0'>),
    ("msDS-UserAccountDisabled", unless_false),
    // Samba's ldapsam
    ("sambaAcctFlags", |flags| disabled_if(flags.contains('D'))),
    ("sambaKickoffTime", kickoff_time),
    ("sambaLogonHours", no_hours::<'0'>),
    // eDirectory
    ("loginDisabled", unless_false),
    ("loginActivationTime", start),
    ("loginExpirationTime", end),
    ("loginAllowedTimeMap", no_hours::<'\0'>),
    // Authentik and GLAuth
    (authentik::ACTIVE, unless_true),
    ("accountStatus", status_word),
];

/// Elsewhere the word may mean anything.
const OF_GOOGLE: Mark = ("suspended", unless_false);

pub fn usual_marks() -> impl Iterator<Item = &'static str> {
    MARKS.iter().map(|mark| mark.0)
}

/// The key that can put other attributes in the place of `usual`.
fn key_for<'k>(usual: &str, keys: &'k AttributeKeys) -> Option<&'k Lazy<Vec<String>>> {
    Some(match usual {
        "shadowExpire" => &keys.shadow_expire,
        "pwdAccountLockedTime" => &keys.locked_time,
        "nsAccountLock" => &keys.account_lock,
        ad::ACCOUNT_CONTROL => &keys.account_control,
        "accountExpires" => &keys.account_expires,
        "loginDisabled" => &keys.login_disabled,
        "loginExpirationTime" => &keys.login_expiration,
        "loginAllowedTimeMap" => &keys.login_time_map,
        _ => return None,
    })
}

/// The marks that count for one source.
#[derive(Default)]
pub struct Marks {
    all: Vec<(String, Judge)>,
    account_control: Vec<String>,
}

impl Marks {
    pub fn new(keys: &LdapKeys, attributes: &AttributeKeys) -> Result<Self, ConfigError> {
        let mut marks = Self::default();
        let of_google = (keys.schema == Preset::Google).then_some(&OF_GOOGLE);
        for &(usual, judge) in MARKS.iter().chain(of_google) {
            let mut names = Vec::from_iter(keys.account_status.then(|| usual.to_owned()));
            if let Some(key) = key_for(usual, attributes) {
                names = key.or(names)?;
            }
            if usual == ad::ACCOUNT_CONTROL {
                marks.account_control.clone_from(&names);
            }
            marks.all.extend(names.into_iter().map(|it| (it, judge)));
        }
        Ok(marks)
    }

    /// Several are operational, and come only when asked for by name.
    pub fn attributes(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|mark| mark.0.as_str())
    }

    /// Every user of AD has these flags, so they are hidden from the bind DN if one comes without.
    pub fn misses_account_control(&self, entry: &Entry) -> bool {
        let mut values = self.account_control.iter().flat_map(|it| entry.values(it));
        !self.account_control.is_empty() && values.next().is_none()
    }

    /// Gives the start of an account that is not valid yet.
    pub fn apply(&self, entry: &Entry, now: Moment, user: &mut RawUser) -> Option<Moment> {
        let mut latest_start = None;
        for (attribute, judge) in &self.all {
            let attribute = attribute.as_str();
            for value in entry.texts(attribute) {
                let value = Some(value.trim_matches(' ')).filter(|it| !it.is_empty());
                match value.map_or(Verdict::Valid, judge) {
                    Verdict::Disabled => user.disable(Bar::Disabled {
                        by: attribute.into(),
                    }),
                    Verdict::Until(end) => {
                        let end = Moment::of_second(end);
                        user.end_for(end, now, || Bar::Ended {
                            end: end.to_string(),
                            by: attribute.into(),
                        });
                    }
                    Verdict::From(start) if now.second() < start => {
                        let start = Moment::of_second(start);
                        latest_start = latest_start.max(Some(start));
                        user.disable(Bar::NotYet {
                            start: start.to_string(),
                            by: attribute.into(),
                        });
                    }
                    Verdict::Valid | Verdict::From(_) => {}
                    Verdict::Unreadable => {
                        let origin = Origin::Named(attribute.into());
                        user.flaw = Some(Problem::UnreadableExpiry(origin).into());
                    }
                }
            }
        }
        latest_start
    }
}

fn disabled_if(is_disabled: bool) -> Verdict {
    match is_disabled {
        true => Verdict::Disabled,
        false => Verdict::Valid,
    }
}

fn is_any(value: &str, words: &[&str]) -> bool {
    words
        .iter()
        .any(|word| word.eq_ignore_ascii_case(value.trim()))
}

fn unless_false(value: &str) -> Verdict {
    disabled_if(!is_any(value, &["false", "no", "0"]))
}

fn unless_true(value: &str) -> Verdict {
    disabled_if(!is_any(value, &["true", "yes", "1"]))
}

/// Mail servers' schemas use the same attribute, with words of their own.
fn status_word(status: &str) -> Verdict {
    disabled_if(is_any(status, &["inactive", "disabled"]))
}

/// Flags that cannot be read may hold it too.
fn flag<const DISABLING: i64>(flags: &str) -> Verdict {
    disabled_if(
        !flags
            .trim()
            .parse()
            .is_ok_and(|flags: i64| flags & DISABLING == 0),
    )
}

/// A week without one permitted hour. Lesser limits come and go faster than a cache can follow.
fn no_hours<const DENIED: char>(week: &str) -> Verdict {
    const SHORTEST_WEEK: usize = 7 * 24 / 8;
    // Trimming may have taken a permitted hour off a week of bits, which is then too short.
    let is_whole = week.len().is_multiple_of(SHORTEST_WEEK);
    disabled_if(is_whole && week.chars().all(|hours| hours == DENIED))
}

fn start(time: &str) -> Verdict {
    from_generalized_time(time.trim()).map_or(Verdict::Unreadable, Verdict::From)
}

fn end(time: &str) -> Verdict {
    from_generalized_time(time.trim()).map_or(Verdict::Unreadable, Verdict::Until)
}

fn principal_end(time: &str) -> Verdict {
    match end(time) {
        Verdict::Until(0) => Verdict::Valid,
        other => other,
    }
}

/// An administrator writes the year 0, or the start of 1970. A lockout writes the present.
fn lock_for_good(time: &str) -> Verdict {
    disabled_if(!matches!(end(time), Verdict::Until(1..)))
}

fn shadow_day(days: &str) -> Verdict {
    match days.trim().parse().map(Moment::of_day) {
        Ok(Some(end)) => Verdict::Until(end.second()),
        Ok(None) => Verdict::Valid,
        Err(_) => Verdict::Unreadable,
    }
}

fn file_time(ticks: &str) -> Verdict {
    match ticks.trim().parse() {
        // Some tools write the largest unsigned number, which reads as -1.
        Ok(-1 | 0 | i64::MAX) => Verdict::Valid,
        Ok(ticks) => Verdict::Until(from_file_time(ticks)),
        Err(_) => Verdict::Unreadable,
    }
}

fn kickoff_time(seconds: &str) -> Verdict {
    match seconds.trim().parse() {
        // Samba's tools write "never" as the largest time of 32 bits, or of 64.
        Ok(0 | 0x7fff_ffff | i64::MAX) => Verdict::Valid,
        Ok(second) => Verdict::Until(second),
        Err(_) => Verdict::Unreadable,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2030-01-01.
    const NOW: i64 = 1_893_456_000;

    fn judged(attributes: &[(&str, &str)]) -> (RawUser, Option<i64>) {
        let mut entry = Entry::default();
        for (name, value) in attributes {
            entry.extend(name, [value.as_bytes()].into_iter());
        }
        let mut user = RawUser::new(Origin::Snapshot, "ann".into());
        let all = Vec::from_iter(MARKS.iter().map(|&(name, judge)| (name.into(), judge)));
        let marks = Marks {
            all,
            ..Marks::default()
        };
        let start = marks.apply(&entry, Moment::of_second(NOW), &mut user);
        (user, start.map(Moment::second))
    }

    #[test]
    fn each_notation_has_its_own_ways_to_say_never() {
        for never in [
            ("accountExpires", "0"),
            ("accountExpires", "-1"),
            ("accountExpires", "9223372036854775807"),
            ("krbPrincipalExpiration", "19700101000000Z"),
            ("sambaKickoffTime", "0"),
            ("sambaKickoffTime", "2147483647"),
            ("shadowExpire", "0"),
            ("pwdEndTime", " "),
        ] {
            let (user, _) = judged(&[never]);
            assert!(user.expiry.is_none() && user.flaw.is_none(), "{never:?}");
        }
        assert!(judged(&[("pwdEndTime", "19700101000000Z")]).0.bar.is_some());
    }

    #[test]
    fn the_earliest_end_holds_and_only_one_that_has_come_is_a_bar() {
        let (user, _) = judged(&[("pwdEndTime", "2030010115Z"), ("shadowExpire", "30000")]);
        assert_eq!(user.expiry.map(Moment::second), Some(NOW + 15 * 3600));
        assert_eq!(user.bar, None);
        let bar = judged(&[("pwdEndTime", "2030010100Z")]).0.bar.unwrap();
        assert!(matches!(*bar, Bar::Ended { by, .. } if by == "pwdEndTime"));
    }

    #[test]
    fn an_account_is_valid_from_its_latest_start() {
        let (user, start) = judged(&[("pwdStartTime", "20300101000000Z")]);
        assert_eq!((user.inactive, start), (false, None));
        let starts = [
            ("pwdStartTime", "20300101000009Z"),
            ("krb5ValidStart", "20300101000001Z"),
        ];
        let (user, start) = judged(&starts);
        assert_eq!((user.inactive, start), (true, Some(NOW + 9)));
    }

    #[test]
    fn one_permitted_hour_in_the_week_is_enough() {
        let week = |last: &str| "\0".repeat(20) + last;
        assert!(judged(&[("logonHours", &week("\0"))]).0.inactive);
        for last in ["\x01", " "] {
            assert!(!judged(&[("logonHours", &week(last))]).0.inactive);
        }
    }

    #[test]
    fn no_time_flag_or_switch_that_cannot_be_read_gives_access() {
        let is_free_text = |name: &str| {
            ["Status", "AcctFlags", "Hours", "Map"]
                .iter()
                .any(|it| name.ends_with(it))
        };
        for name in MARKS
            .iter()
            .map(|mark| mark.0)
            .filter(|name| !is_free_text(name))
        {
            let (user, _) = judged(&[(name, "soon")]);
            assert!(user.inactive || user.flaw.is_some(), "{name}");
        }
    }
}

//! How directories say that an account is disabled, or when it ends.
//!
//! A mark that can mean only one thing counts under every schema, since many sites reach their
//! directory as plain RFC 2307 with filters of their own.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use sup_model::checked::Moment;
use sup_model::findings::Problem;
use sup_model::origin::Origin;
use sup_model::records::RawUser;
use sup_net::ldap::Entry;

use super::preset::Preset;
use super::vendors::{ad, authentik};

const SHADOW_EXPIRY: &str = "shadowExpire";
const AD_EXPIRY: &str = "accountExpires";
const KERBEROS_EXPIRY: &str = "krbPrincipalExpiration";
const GOOGLE_SUSPENDED: &str = "suspended";

/// Attributes, each with the value that disables.
const DISABLING: [(&str, &str); 4] = [
    (authentik::ACTIVE, "false"),
    ("accountStatus", "inactive"),
    ("nsAccountLock", "true"),
    // Any other time is a lockout after wrong passwords, which anyone can bring about.
    ("pwdAccountLockedTime", "000001010000Z"),
];

/// Several are operational, and come only when asked for by name.
pub fn attributes(preset: Preset) -> impl Iterator<Item = &'static str> {
    let own = match preset {
        Preset::FreeIpa => Some(KERBEROS_EXPIRY),
        Preset::Google => Some(GOOGLE_SUSPENDED),
        _ => None,
    };
    let shared = [SHADOW_EXPIRY, AD_EXPIRY, ad::ACCOUNT_CONTROL];
    let disabling = DISABLING.into_iter().map(|(name, _)| name);
    disabling.chain(shared).chain(own)
}

pub fn apply(entry: &Entry, preset: Preset, user: &mut RawUser) {
    user.inactive = DISABLING.iter().any(|(name, value)| entry.has(name, value))
        || ad::is_disabled(entry)
        || preset == Preset::Google && entry.has(GOOGLE_SUSPENDED, "true");

    for days in entry.texts(SHADOW_EXPIRY) {
        user.expire(&days, || Origin::Named(SHADOW_EXPIRY.into()));
    }
    let mut end_at = |attribute: &str, read: fn(&str) -> Option<End>| {
        let origin = || Origin::Named(attribute.into());
        for value in entry.texts(attribute) {
            match read(value.trim()) {
                Some(End::Never) => {}
                Some(End::At(end)) => user.end_at(Moment::of_second(end)),
                None => user.flaw = Some(Problem::UnreadableExpiry(origin()).into()),
            }
        }
    };
    end_at(AD_EXPIRY, from_file_time);
    if preset == Preset::FreeIpa {
        end_at(KERBEROS_EXPIRY, from_generalized_time);
    }
}

#[derive(Debug, PartialEq, Eq)]
enum End {
    Never,
    /// Seconds since 1970.
    At(i64),
}

/// Tenths of a microsecond since 1601.
fn from_file_time(text: &str) -> Option<End> {
    const SECONDS_BEFORE_1970: i64 = 11_644_473_600;
    Some(match text.parse().ok()? {
        // Some tools write the largest unsigned number, which reads as -1.
        -1 | 0 | i64::MAX => End::Never,
        ticks => End::At(ticks / 10_000_000 - SECONDS_BEFORE_1970),
    })
}

/// Such as `20301231235959Z`, the one form that Kerberos writes.
fn from_generalized_time(text: &str) -> Option<End> {
    let time = DateTime::strptime("%Y%m%d%H%M%SZ", text).ok()?;
    // The last hours of the year 9999 are beyond what a `Timestamp` holds.
    let epoch = Offset::UTC.to_datetime(Timestamp::UNIX_EPOCH);
    Some(match time.duration_since(epoch).as_secs() {
        0 => End::Never,
        seconds => End::At(seconds),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_notations_give_the_same_instant() {
        let expected = Some(End::At(1_893_456_000));
        assert_eq!(from_file_time("135379296000000000"), expected);
        assert_eq!(from_generalized_time("20300101000000Z"), expected);
    }

    #[test]
    fn each_notation_has_its_own_ways_to_say_never() {
        for never in ["0", "-1", "9223372036854775807"] {
            assert_eq!(from_file_time(never), Some(End::Never));
        }
        assert_eq!(from_generalized_time("19700101000000Z"), Some(End::Never));
        let last = from_generalized_time("99991231235959Z");
        assert_eq!(last, Some(End::At(253_402_300_799)));
        assert_eq!(from_generalized_time("20301301000000Z"), None);
    }
}

//! Whether a user's account is valid now, and until when.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde_json::Value;
use sup_io::json;
use sup_model::checked::Moment;
use sup_model::findings::{Bar, Problem};
use sup_model::records::RawUser;

use super::path::{Path, Paths};

pub const CORE_USER: &str = "urn:ietf:params:scim:schemas:core:2.0:User";
const QUALIFIED_ACTIVE: &str = "urn:ietf:params:scim:schemas:core:2.0:User:active";

#[derive(Clone, PartialEq)]
pub struct Validity {
    /// A user without `active` is parked.
    pub needs_active: bool,
    pub locked: Vec<Path>,
    pub from: Paths,
    pub until: Paths,
}

impl Validity {
    /// Gives the next start that is still to come, at which the result will be another.
    pub fn apply(&self, resource: &Value, user: &mut RawUser) -> Option<i64> {
        let mut locks = self.locked.iter().flat_map(|path| path.values(resource));
        user.inactive = is_active(resource) == Some(false);
        let mut disable = |by: &str| user.disable(Bar::Disabled { by: by.into() });
        if self.needs_active && is_active(resource).is_none() {
            disable("hiding `active`, as Keycloak does for a user with an admin role");
        }
        if locks.any(|it| !it.eq_ignore_ascii_case("false") && it != "0") {
            disable("[source.attributes] locked");
        }
        let mut starts = Vec::new();
        for start in self.from.all(resource) {
            let by = "[source.attributes] valid_from".into();
            match instant(&start) {
                Some(start) if start <= Timestamp::now().as_second() => {}
                Some(start) => {
                    starts.push(start);
                    let start = Moment::of_second(start).to_string();
                    user.disable(Bar::NotYet { start, by });
                }
                None => user.disable(Bar::Disabled { by }),
            }
        }
        for end in self.until.all(resource) {
            match instant(&end) {
                Some(end) => user.end_at(Moment::of_second(end)),
                // A refusal would put off what follows from being inactive.
                None if user.inactive => {}
                None => user.flaw = Some(Problem::UnreadableExpiry(user.origin.clone()).into()),
            }
        }
        starts.into_iter().min()
    }
}

/// `None` if the resource does not say. A value that is not plainly true, in any place that SCIM
/// has for it, is false.
pub fn is_active(resource: &Value) -> Option<bool> {
    let places = [
        json::field(resource, "active"),
        json::field(resource, QUALIFIED_ACTIVE),
        json::field(resource, CORE_USER).and_then(|core| json::field(core, "active")),
    ];
    let is_true =
        |it| json::text(it).is_some_and(|text| text.eq_ignore_ascii_case("true") || text == "1");
    places.into_iter().flatten().map(is_true).min()
}

/// Seconds since 1970. Without an offset, the text is in UTC.
fn instant(text: &str) -> Option<i64> {
    let text = text.trim();
    let exact = text.parse::<Timestamp>().ok().or_else(|| {
        let time = text
            .strip_suffix('Z')
            .unwrap_or(text)
            .parse::<DateTime>()
            .ok()?;
        // The year 9999, which stands for "never", ends after the last `Timestamp`.
        Some(
            TimeZone::UTC
                .to_timestamp(time)
                .unwrap_or(match time.year() > 0 {
                    true => Timestamp::MAX,
                    false => Timestamp::MIN,
                }),
        )
    });
    exact.map(Timestamp::as_second)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use sup_model::origin::Origin;

    use super::*;

    fn read(resource: &Value) -> RawUser {
        let validity = Validity {
            needs_active: false,
            locked: ["held", "state/locked"].map(Path::new).into(),
            from: [Path::new("from")].into_iter().collect(),
            until: [Path::new("until")].into_iter().collect(),
        };
        let mut user = RawUser::new(Origin::Named("here".into()), "ana".into());
        validity.apply(resource, &mut user);
        user
    }

    #[test]
    fn whatever_is_there_and_not_plainly_valid_parks() {
        for (resource, is_parked) in [
            (json!({}), false),
            (json!({ "active": "" }), true),
            (json!({ "active": [true] }), true),
            (json!({ QUALIFIED_ACTIVE: false }), true),
            (
                json!({ "active": true, CORE_USER: { "Active": "False" } }),
                true,
            ),
            (json!({ "held": "False", "state": { "locked": 0 } }), false),
            (json!({ "held": false, "state": { "locked": "yes" } }), true),
            (json!({ "from": "2020-01-01" }), false),
            (json!({ "from": "2999-01-01T00:00:00Z" }), true),
            (json!({ "from": "soon" }), true),
        ] {
            assert_eq!(read(&resource).inactive, is_parked, "{resource}");
        }
    }

    #[test]
    fn an_end_is_kept_to_the_second_and_an_unreadable_one_refuses() {
        for (until, end) in [
            ("2030-01-01", "2030-01-01"),
            ("2030-01-01T15:00:00", "2030-01-01T15:00:00Z"),
            ("2030-01-01T17:00:00.5+02:00", "2030-01-01T15:00:00Z"),
            ("9999-12-31T23:59:59Z", "9999-12-30T22:00:00Z"),
        ] {
            assert_eq!(
                read(&json!({ "until": until })).expiry.unwrap().to_string(),
                end
            );
        }
        assert!(read(&json!({ "until": "1/2/2030" })).flaw.is_some());
    }
}

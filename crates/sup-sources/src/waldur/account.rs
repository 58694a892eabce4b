//! One offering user, and every reason that Waldur has to keep them out.

use std::collections::HashSet;

use serde_json::Value;
use sup_io::json::{self, text_or_empty as text};
use sup_model::uuid::Uuid;

use super::error::WaldurError;
use super::tree::Tree;

/// Waldur ignores those that it does not have.
pub const FIELDS: [&str; 15] = [
    "uuid",
    "user_uuid",
    "username",
    "user_full_name",
    "user_email",
    "state",
    "runtime_state",
    "is_restricted",
    "has_consent",
    "consent_data",
    "offering_has_active_tos",
    "uidnumber",
    "primarygroup",
    "login_shell",
    "home_directory",
];
/// Without one of these, a guess could let somebody in or take everyone away.
const REQUIRED: [&str; 6] = [
    "user_uuid",
    "state",
    "is_restricted",
    "username",
    "uidnumber",
    "primarygroup",
];
const LIVE: [&str; 6] = [
    "OK",
    "Requested",
    "Creating",
    "Error creating",
    "Pending account linking",
    "Pending additional validation",
];
const DEPARTING: [&str; 4] = [
    "Requested deletion",
    "Deleting",
    "Error deleting",
    "Deleted",
];

pub struct Account {
    pub record: Value,
    pub obstacle: Option<Obstacle>,
}

/// Why an account lets nobody in, although it has not been deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    UnknownState,
    Restricted,
    Blocked,
    NoConsent,
    Deactivated,
    NoRole,
}

impl Obstacle {
    /// What in Waldur says so.
    pub fn evidence(self) -> &'static str {
        match self {
            Self::UnknownState => "a state that SUP does not know",
            Self::Restricted => "is_restricted",
            Self::Blocked => "runtime_state",
            Self::NoConsent => "has_consent: no consent to the offering's terms of service",
            Self::Deactivated => "is_active: the Waldur user is deactivated",
            Self::NoRole => "disabled in glauth_tree: no role in a project on the offering",
        }
    }
}

/// What is known of an offering besides its offering users.
pub struct Offering<'a> {
    pub tree: Option<&'a Tree>,
    /// The UUIDs of Waldur users.
    pub deactivated: &'a HashSet<String>,
    pub requires_consent: bool,
}

impl Offering<'_> {
    pub fn judge(&self, records: Vec<Value>) -> Result<Vec<Account>, WaldurError> {
        let is_hidden =
            |field: &&str| !records.is_empty() && records.iter().all(|it| it.get(field).is_none());
        if let Some(field) = REQUIRED.into_iter().find(is_hidden) {
            return Err(WaldurError::FieldHidden(field));
        }
        let has_seen_terms =
            (records.iter()).any(|it| it["has_consent"] == true || !it["consent_data"].is_null());
        let accounts = records.into_iter().map(|record| {
            let obstacle = match self.own_obstacle(&record, has_seen_terms) {
                None => self.obstacle_in_tree(&record)?,
                obstacle => obstacle,
            };
            Ok(Account { record, obstacle })
        });
        accounts.collect()
    }

    /// A field that an older Waldur lacks bars nobody. One with an unclear value does.
    fn own_obstacle(&self, record: &Value, has_seen_terms: bool) -> Option<Obstacle> {
        let state = text(record, "state");
        let is_blocked =
            json::field(record, "runtime_state").is_some_and(|it| it != "Active" && it != "");
        // Where there are no terms, nobody has consented.
        let has_terms = json::field(record, "offering_has_active_tos");
        let lacks_consent = has_terms.map_or(has_seen_terms, |it| it != false)
            && record.get("has_consent").is_some_and(|it| it != true);
        let person = Uuid::digits(&text(record, "user_uuid"));
        let obstacles = [
            (
                !LIVE.contains(&&*state) && !DEPARTING.contains(&&*state),
                Obstacle::UnknownState,
            ),
            (record["is_restricted"] != false, Obstacle::Restricted),
            (is_blocked, Obstacle::Blocked),
            (self.requires_consent && lacks_consent, Obstacle::NoConsent),
            (self.deactivated.contains(&person), Obstacle::Deactivated),
        ];
        obstacles
            .into_iter()
            .find_map(|(holds, obstacle)| holds.then_some(obstacle))
    }

    /// Waldur lists every offering user who has a name, so a tree that lacks one is not whole.
    fn obstacle_in_tree(&self, record: &Value) -> Result<Option<Obstacle>, WaldurError> {
        let Some(tree) = self.tree.filter(|_| is_whole(record)) else {
            return Ok(None);
        };
        let is_disabled = |user: &Value| user.get("disabled").is_some_and(|it| it != false);
        match tree.entries(record).map(is_disabled).max() {
            Some(false) => Ok(None),
            None if record["state"] == "OK" => {
                Err(WaldurError::NotInTree(text(record, "username")))
            }
            Some(true) | None => Ok(Some(Obstacle::NoRole)),
        }
    }
}

fn has_ids(record: &Value) -> bool {
    !record["uidnumber"].is_null() && !record["primarygroup"].is_null()
}

fn is_whole(record: &Value) -> bool {
    has_ids(record) && !text(record, "username").is_empty()
}

impl Account {
    pub fn text(&self, field: &str) -> String {
        text(&self.record, field)
    }

    pub fn person(&self) -> String {
        let person = Some(self.text("user_uuid")).filter(|uuid| !uuid.is_empty());
        person.unwrap_or_else(|| self.text("uuid"))
    }

    pub fn has_ids(&self) -> bool {
        has_ids(&self.record)
    }

    pub fn is_departing(&self) -> bool {
        DEPARTING.contains(&&*self.text("state"))
    }

    pub fn is_usable(&self) -> bool {
        self.obstacle.is_none() && !self.is_departing()
    }

    /// Still being set up.
    pub fn is_arriving(&self) -> bool {
        self.is_usable() && !is_whole(&self.record)
    }

    /// Departing, but not yet deleted.
    pub fn is_still_held(&self) -> bool {
        self.obstacle.is_none()
            && self.is_departing()
            && self.record["state"] != "Deleted"
            && is_whole(&self.record)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn record(changes: Value) -> Value {
        let mut record = json!({
            "user_uuid": "a1", "username": "ana", "uidnumber": 9001, "primarygroup": 9001,
            "state": "OK", "is_restricted": false,
        });
        for (field, value) in changes.as_object().unwrap() {
            record[field] = value.clone();
        }
        record
    }

    fn obstacle_of_first(
        records: Vec<Value>,
        tree: Option<&Tree>,
    ) -> Result<Option<Obstacle>, WaldurError> {
        let offering = Offering {
            tree,
            deactivated: &["d1".to_owned()].into(),
            requires_consent: true,
        };
        Ok(offering.judge(records)?[0].obstacle)
    }

    #[test]
    fn a_missing_field_bars_nobody_and_an_unclear_one_does() {
        use Obstacle::*;
        for (changes, obstacle) in [
            (json!({}), None),
            (json!({ "state": "Pending account linking" }), None),
            (json!({ "state": null }), Some(UnknownState)),
            (json!({ "is_restricted": "true" }), Some(Restricted)),
            (json!({ "is_restricted": null }), Some(Restricted)),
            (json!({ "runtime_state": "Active" }), None),
            (
                json!({ "runtime_state": "Pending account linking" }),
                Some(Blocked),
            ),
            (json!({ "runtime_state": "Something new" }), Some(Blocked)),
            (json!({ "user_uuid": "D-1" }), Some(Deactivated)),
            (json!({ "has_consent": false }), None),
            (
                json!({ "has_consent": false, "consent_data": { "version": "1" } }),
                Some(NoConsent),
            ),
            (
                json!({ "has_consent": false, "offering_has_active_tos": false }),
                None,
            ),
            (
                json!({ "has_consent": false, "offering_has_active_tos": true }),
                Some(NoConsent),
            ),
            (
                json!({ "has_consent": null, "offering_has_active_tos": true }),
                Some(NoConsent),
            ),
            (
                json!({ "has_consent": true, "offering_has_active_tos": true, "requires_reconsent": true }),
                None,
            ),
        ] {
            assert_eq!(
                obstacle_of_first(vec![record(changes.clone())], None).unwrap(),
                obstacle,
                "{changes}"
            );
        }
    }

    #[test]
    fn one_consent_shows_that_an_older_waldurs_offering_has_terms() {
        let records = [false, true].map(|it| record(json!({ "has_consent": it })));
        assert_eq!(
            obstacle_of_first(records.into(), None).unwrap(),
            Some(Obstacle::NoConsent)
        );
    }

    #[test]
    fn the_tree_must_have_the_account_and_a_namesake_does_not_speak_for_it() {
        let user = |uid: u32, disabled: Value| json!({ "username": "ana", "uidnumber": uid, "disabled": disabled });
        let obstacle = |state: &str, users: &[Value]| {
            let tree = Tree::new(json!({ "users": users })).unwrap();
            obstacle_of_first(vec![record(json!({ "state": state }))], Some(&tree)).ok()
        };
        let barred = Some(Some(Obstacle::NoRole));
        assert_eq!(
            obstacle("OK", &[user(9001, false.into()), user(9002, true.into())]),
            Some(None)
        );
        assert_eq!(
            obstacle("OK", &[user(9001, true.into()), user(9002, false.into())]),
            barred
        );
        assert_eq!(obstacle("OK", &[user(9001, Value::Null)]), barred);
        assert_eq!(obstacle("OK", &[user(9002, false.into())]), None);
        assert_eq!(obstacle("Creating", &[]), barred);
    }
}

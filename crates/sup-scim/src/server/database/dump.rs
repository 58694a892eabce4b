//! The database's contents as a backup holds them: no free page, and nothing like a secret.

use std::collections::HashSet;
use std::time::Duration;

use rusqlite::{ErrorCode, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sup_io::json::text_or_empty;
use sup_model::checked::{KeyFault, SshKey};
use sup_model::origin::Origin;
use sup_store::Store;

use super::acknowledged::Acknowledged;
use super::tally::Tally;
use super::{Database, Edits};
use crate::server::error::{Fault, ServerError};
use crate::server::schema::Kind;

/// `serve` drops passwords, but keeps any other attribute that a provider sends.
const SECRET_NAME_ENDINGS: [&str; 14] = [
    "password",
    "passwords",
    "passwd",
    "pwd",
    "passphrase",
    "passwordhash",
    "nthash",
    "secret",
    "secrets",
    "token",
    "tokens",
    "credentials",
    "apikey",
    "privatekey",
];
/// Of hashes as crypt(3) and LDAP write them, in lower case.
const HASH_STARTS: [&str; 19] = [
    "$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$7$", "$y$", "$gy$", "$argon2", "$pbkdf2",
    "$scrypt", "pbkdf2_", "{crypt}", "{sha", "{ssha", "{md5}", "{pbkdf2", "{argon2",
];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Dump {
    users: Vec<Value>,
    groups: Vec<Value>,
    /// How many it had taken.
    changes: i64,
    /// It is known to lack changes, so no sync takes it without `--force`.
    #[serde(skip)]
    pub has_gap: bool,
}

impl Database {
    /// As of one moment, whatever is pushed meanwhile.
    pub fn dump(&self) -> Result<Dump, ServerError> {
        let mut dump = Dump::default();
        let scanned = self.scan(|row| {
            match row.kind {
                Kind::User => dump.users.push(row.parse()?),
                Kind::Group => dump.groups.push(row.parse()?),
            }
            Ok(())
        })?;
        dump.changes = scanned.changes;
        match scanned.is_whole {
            true => Ok(dump),
            false => Err(ServerError::Incomplete(self.path.clone())),
        }
    }

    /// Whether a `serve` has it open. One that is damaged may not tell.
    pub fn is_in_use(store: &Store) -> bool {
        let Ok(database) = Self::open(store) else {
            return false;
        };
        let _ = database.connection.busy_timeout(Duration::from_secs(1));
        let alone = "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK";
        (database.connection.execute_batch(alone))
            .is_err_and(|it| it.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
    }
}

impl Dump {
    pub fn drop_secrets(&mut self) {
        for (kind, resources) in [
            (Kind::User, &mut self.users),
            (Kind::Group, &mut self.groups),
        ] {
            for resource in resources {
                let name = resource[kind.naming_attribute()].clone();
                retain(resource, &|name, text| !is_secret(name, text));
                resource[kind.naming_attribute()] = name;
            }
        }
    }

    /// Whether it has grown out of `earlier`. No two databases give out the same id.
    pub fn continues(&self, earlier: &Self) -> bool {
        let ids = |it: &Self| {
            let resources = it.users.iter().chain(&it.groups);
            HashSet::<_>::from_iter(resources.map(|it| text_or_empty(it, "id")))
        };
        let earlier_ids = ids(earlier);
        self.changes >= earlier.changes
            && (earlier_ids.is_empty() || !ids(self).is_disjoint(&earlier_ids))
    }

    /// Whether `serve` has acknowledged more in `store` than this holds.
    pub fn is_behind(&self, store: &Store) -> bool {
        let acknowledged = Acknowledged::beside(&Database::path(store)).read();
        acknowledged.is_ok_and(|it| it > self.changes)
    }

    pub fn deactivate(&mut self, user: &Origin) {
        if let Some(user) = find(&mut self.users, user) {
            user["active"] = false.into();
        }
    }

    /// Drops each value of the user's that holds `text`.
    pub fn remove_value(&mut self, user: &Origin, text: &str) {
        if let Some(user) = find(&mut self.users, user) {
            retain(user, &|_, value| !value.contains(text));
        }
    }

    pub fn set_membership(&mut self, group: &Origin, member: &Origin, is_member: bool) {
        let (Some(group), Some(id)) = (find(&mut self.groups, group), id_in(member)) else {
            return;
        };
        let mut members = group["members"].as_array().cloned().unwrap_or_default();
        members.retain(|it| it["value"] != id);
        members.extend(is_member.then(|| json!({"value": id})));
        group["members"] = members.into();
    }

    /// Makes the database of a `store` that has none.
    pub fn write(&self, store: &Store) -> Result<(), ServerError> {
        Database::create(store)?;
        let database = Database::open(store)?;
        let mut edits = Edits::default();
        for (kind, resources) in [(Kind::User, &self.users), (Kind::Group, &self.groups)] {
            (resources.iter()).for_each(|it| edits.put_back(kind, it));
        }
        let fill = || {
            let connection = &database.connection;
            (edits.write(connection)).map_err(|_| Fault::Unsound("a resource cannot be stored"))?;
            Tally::add_to(connection)?;
            let count = "UPDATE tally SET changes = ?, has_gap = ?";
            connection.execute(count, params![self.changes, self.has_gap])?;
            Ok(database.acknowledged.write(self.changes, true)?)
        };
        database.write(fill).map_err(|cause| database.blame(cause))
    }
}

/// The origin of a pushed record ends in its id.
fn id_in(origin: &Origin) -> Option<&str> {
    match origin {
        Origin::Named(name) => name.rsplit(' ').next(),
        _ => None,
    }
}

fn find<'a>(resources: &'a mut [Value], origin: &Origin) -> Option<&'a mut Value> {
    let id = id_in(origin)?;
    resources.iter_mut().find(|it| it["id"] == id)
}

fn is_secret(name: &str, text: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['_', '-'], "");
    let start = String::from_iter(text.chars().take(8)).to_ascii_lowercase();
    SECRET_NAME_ENDINGS.iter().any(|it| name.ends_with(it))
        || HASH_STARTS.iter().any(|it| start.starts_with(it))
        || matches!(SshKey::all_in(text)[..], [Err(KeyFault::Private)])
}

/// Keeps the texts that `is_kept` allows under the name of each attribute that they are in.
fn retain(resource: &mut Value, is_kept: &impl Fn(&str, &str) -> bool) {
    fn keeps(value: &mut Value, names: &[&str], is_kept: &impl Fn(&str, &str) -> bool) -> bool {
        match value {
            Value::String(text) => return names.iter().all(|name| is_kept(name, text)),
            Value::Array(items) => items.retain_mut(|it| keeps(it, names, is_kept)),
            Value::Object(parts) => {
                parts.retain(|name, it| keeps(it, &[names, &[name.as_str()]].concat(), is_kept));
            }
            _ => {}
        }
        true
    }
    keeps(resource, &[], is_kept);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_by_their_name_or_their_form_and_all_else_stays() {
        let plain = json!({
            "userName": "$6$odd", "active": false, "passwordExpiry": "2030-01-01",
            "urn:x": {"keys": ["ssh-ed25519 AAAA"], "credentials": [{}]},
        });
        let mut pushed = plain.clone();
        pushed["password_hash"] = "0a1b".into();
        pushed["urn:x"] = json!({
            "keys": ["ssh-ed25519 AAAA", "-----BEGIN OPENSSH PRIVATE KEY-----"],
            "credentials": [{"value": "hunter2"}], "shadow": "$y$j9T$x", "ldap": "{SSHA512}x",
            "refreshToken": "t",
        });
        let mut dump = Dump {
            users: vec![pushed],
            ..Dump::default()
        };
        dump.drop_secrets();
        assert_eq!(dump.users, [plain]);
    }
}

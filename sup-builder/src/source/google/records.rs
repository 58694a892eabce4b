//! Google's users and groups as raw records.

use serde_json::Value;

use crate::source::json::{list_field, text_or_empty as text};
use crate::source::{Handle, Member, Origin, RawGroup, RawId, RawUser, StableId};

pub fn id(record: &Value) -> String {
    text(record, "id")
}

/// Its numbers are unique across all of Google's customers.
fn stable_id(record: &Value) -> Option<StableId> {
    StableId::spell(&id(record), || "google".into())
}

fn local_part(email: &str) -> String {
    email.split('@').next().unwrap_or_default().to_lowercase()
}

/// `now` is in microseconds since 1970.
pub fn user(user: &Value, system_id: &str, now: i64) -> RawUser {
    let accounts = list_field(user, "posixAccounts").iter().filter(|account| {
        text(account, "systemId") == system_id && account["operatingSystemType"] != "windows"
    });
    let account =
        accounts.min_by_key(|it| (it["primary"] != true, text(it, "uid"), text(it, "username")));
    let account = account.unwrap_or(&Value::Null);
    let or_else = |text: String, other: String| if text.is_empty() { other } else { text };
    // An expiry that cannot be read may have come.
    let keys = list_field(user, "sshPublicKeys").iter().filter(|key| {
        match &*text(key, "expirationTimeUsec") {
            "" | "0" => true,
            expiry => expiry.parse().is_ok_and(|expiry: i64| now < expiry),
        }
    });
    let email = text(user, "primaryEmail");
    let name = or_else(text(account, "username"), local_part(&email));
    RawUser {
        handle: Some(Handle(id(user).into())),
        stable_id: stable_id(user),
        uid: RawId::parse(&text(account, "uid")),
        gid: RawId::parse(&text(account, "gid")),
        gecos: or_else(text(account, "gecos"), text(&user["name"], "fullName")).into(),
        home: text(account, "homeDirectory").into(),
        shell: text(account, "shell").into(),
        inactive: user["suspended"] == true || user["archived"] == true,
        keys: keys.map(|key| text(key, "key")).collect(),
        email: email.as_str().into(),
        ..RawUser::new(Origin::Named(email.into()), name.into())
    }
}

/// Google has flattened the `members` already. It has no gids.
pub fn group(group: &Value, members: &[Value], users: &[Value]) -> RawGroup {
    let mut ids = Vec::new();
    for member in members {
        match &*text(member, "type") {
            "USER" => ids.push(id(member)),
            // Everyone in that organisation.
            "CUSTOMER" => ids.extend(
                users
                    .iter()
                    .filter(|it| text(it, "customerId") == id(member))
                    .map(id),
            ),
            _ => {}
        }
    }
    ids.retain(|id| !id.is_empty());
    let email = text(group, "email");
    RawGroup {
        name: local_part(&email),
        origin: Origin::Named(email.into()),
        handle: None,
        stable_id: stable_id(group),
        gid: RawId::Missing,
        members: ids
            .into_iter()
            .map(|id| Member::Handle(Handle(id.into())))
            .collect(),
        may_grant: group["adminCreated"] == true,
    }
}

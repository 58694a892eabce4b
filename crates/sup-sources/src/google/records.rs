//! Google's users and groups as raw records.

use std::collections::HashMap;

use serde_json::Value;
use sup_io::json::{list_field, text_or_empty as text};
use sup_model::origin::Origin;
use sup_model::records::{Handle, Member, Members, RawGroup, RawId, RawUser, StableId};

pub fn id(record: &Value) -> String {
    text(record, "id")
}

pub fn customer(user: &Value) -> String {
    text(user, "customerId")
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

/// The users whom a member stands for. `by_customer` has the ids of each organisation's.
pub fn users_meant(member: &Value, by_customer: &HashMap<String, Vec<String>>) -> Vec<Member> {
    let ids = match &*text(member, "type") {
        "USER" => vec![id(member)],
        "CUSTOMER" => by_customer.get(&id(member)).cloned().unwrap_or_default(),
        _ => Vec::new(),
    };
    let ids = ids.into_iter().filter(|id| !id.is_empty());
    ids.map(|id| Member::Handle(Handle(id.into()))).collect()
}

/// Without its members. Google has no gids.
pub fn group(group: &Value) -> RawGroup {
    let email = text(group, "email");
    RawGroup {
        name: local_part(&email),
        origin: Origin::Named(email.into()),
        handle: None,
        stable_id: stable_id(group),
        gid: RawId::Missing,
        members: Members::default(),
        may_grant: group["adminCreated"] == true,
    }
}

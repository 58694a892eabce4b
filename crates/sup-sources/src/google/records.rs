//! Google's users and groups as raw records.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use sup_io::json::{field, list_field, text_or_empty as text};
use sup_model::checked::SshKey;
use sup_model::origin::Origin;
use sup_model::records::{
    Alternative, Handle, Member, Members, RawGroup, RawId, RawUser, StableId,
};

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

/// A flag that is there and not plainly false counts. Google writes "never" as the start of 1970.
fn is_shut_out(user: &Value) -> bool {
    let is_set = |flag| field(user, flag).is_some_and(|it| it != false && it != "false");
    let deleted = text(user, "deletionTime");
    is_set("suspended")
        || is_set("archived")
        || !deleted.is_empty() && !deleted.starts_with("1970-01-01T00:00:00")
}

/// `now` is in microseconds since 1970.
pub fn user(user: &Value, system_id: &str, now: i64) -> RawUser {
    let accounts = list_field(user, "posixAccounts").iter().filter(|account| {
        text(account, "systemId") == system_id && account["operatingSystemType"] != "windows"
    });
    let mut accounts = Vec::from_iter(accounts);
    accounts.sort_by_key(|it| (it["primary"] != true, text(it, "uid"), text(it, "username")));
    let account = accounts.first().copied().unwrap_or(&Value::Null);
    let others = accounts.iter().skip(1).flat_map(|it| {
        let fields = ["username", "uid", "gid", "homeDirectory"];
        Alternative::of_account(fields.map(|field| text(it, field)))
    });
    let or_else = |text: String, other: String| if text.is_empty() { other } else { text };
    // An expiry that cannot be read may have come.
    let keys = list_field(user, "sshPublicKeys").iter().filter_map(|key| {
        let line = text(key, "key");
        match &*text(key, "expirationTimeUsec") {
            "" | "0" => Some(line),
            expiry => {
                let expiry = expiry.parse().ok().filter(|&expiry: &i64| now < expiry)?;
                Some(SshKey::ending(&line, expiry / 1_000_000))
            }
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
        inactive: is_shut_out(user),
        keys: keys.collect(),
        alternatives: others.collect(),
        email: email.as_str().into(),
        ..RawUser::new(Origin::Named(email.into()), name.into())
    }
}

/// What the members of groups are checked against.
#[derive(Default)]
pub struct UserIds {
    by_customer: HashMap<String, Vec<String>>,
    shut_out: HashSet<String>,
    all: HashSet<String>,
}

impl UserIds {
    pub fn add(&mut self, user: &Value) {
        let own = self.by_customer.entry(text(user, "customerId"));
        own.or_default().push(id(user));
        self.all.insert(id(user));
        self.shut_out.extend(is_shut_out(user).then(|| id(user)));
    }

    /// The users whom a member stands for. One who is parked anyway stays a member, so that their
    /// name goes on resolving where the group is in `[access]`.
    pub fn meant_by(&self, member: &Value) -> Vec<Member> {
        let is_valid = matches!(
            &*text(member, "status"),
            "ACTIVE" | "UNKNOWN" | "UNDEFINED" | ""
        );
        let ids = match &*text(member, "type") {
            _ if !is_valid && !self.shut_out.contains(&id(member)) => Vec::new(),
            "USER" if self.all.contains(&id(member)) => vec![id(member)],
            "USER" | "EXTERNAL" => {
                let email = Some(text(member, "email")).filter(|it| !it.is_empty());
                return vec![Member::Unknown(email.unwrap_or_else(|| id(member)).into())];
            }
            "CUSTOMER" => self
                .by_customer
                .get(&id(member))
                .cloned()
                .unwrap_or_default(),
            _ => Vec::new(),
        };
        let ids = ids.into_iter().filter(|id| !id.is_empty());
        ids.map(|id| Member::Handle(Handle(id.into()))).collect()
    }
}

/// How many members a group's list holds at the least.
pub fn direct_members(group: &Value) -> usize {
    text(group, "directMembersCount").parse().unwrap_or(0)
}

/// Without its members. Google has no gids.
pub fn group(group: &Value) -> RawGroup {
    let email = text(group, "email");
    RawGroup {
        alternatives: Vec::new(),
        name: local_part(&email),
        origin: Origin::Named(email.into()),
        handle: None,
        stable_id: stable_id(group),
        gid: RawId::Missing,
        members: Members::default(),
        may_grant: group["adminCreated"] == true,
    }
}

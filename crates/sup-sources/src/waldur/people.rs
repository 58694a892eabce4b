//! One account for each person, from their offering users.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;
use sup_io::json::{list_field, text_or_empty as text};
use sup_io::text::Printable;
use sup_model::findings::Problem;
use sup_model::origin::Origin;
use sup_model::records::{Handle, Member, RawGroup, RawId, RawUser, StableId};

use super::error::WaldurError;

pub const FIELDS: [&str; 11] = [
    "uuid",
    "user_uuid",
    "username",
    "user_full_name",
    "user_email",
    "state",
    "is_restricted",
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

#[derive(Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnMissingIds {
    Error,
    Skip,
}

pub struct People<'a> {
    /// Each person's offering users that have a name and have not left, the one that counts first.
    accounts: BTreeMap<String, Vec<&'a Value>>,
    /// `None` for a name that several people have.
    by_username: HashMap<String, Option<String>>,
}

fn has_ids(account: &Value) -> bool {
    !account["uidnumber"].is_null() && !account["primarygroup"].is_null()
}

/// A state that a later Waldur adds lets nobody in, and is no departure either.
fn is_usable(account: &Value) -> bool {
    LIVE.contains(&&*text(account, "state")) && account["is_restricted"] != true
}

fn is_whole(account: &Value) -> bool {
    has_ids(account) && !text(account, "username").is_empty()
}

/// Departing, but not yet deleted.
fn is_still_held(account: &Value) -> bool {
    let state = text(account, "state");
    DEPARTING.contains(&&*state)
        && state != "Deleted"
        && is_whole(account)
        && account["is_restricted"] != true
}

fn person_of(account: &Value) -> String {
    let person = Some(text(account, "user_uuid")).filter(|uuid| !uuid.is_empty());
    person.unwrap_or_else(|| text(account, "uuid"))
}

fn stable_id(uuid: &str) -> Option<StableId> {
    StableId::spell(uuid, || "waldur".into())
}

impl<'a> People<'a> {
    pub fn of(all: &'a [Value], on_missing_ids: OnMissingIds) -> Result<Self, WaldurError> {
        let is_hidden =
            |field: &&str| !all.is_empty() && all.iter().all(|it| it.get(field).is_none());
        if let Some(field) = REQUIRED.into_iter().find(is_hidden) {
            return Err(WaldurError::FieldHidden(field));
        }

        let (mut accounts, mut by_username) = (BTreeMap::<_, Vec<_>>::new(), HashMap::new());
        // An offering that is still setting somebody up keeps the account that another is giving up.
        let is_arriving = |it: &&Value| is_usable(it) && !is_whole(it);
        let arriving: HashSet<String> = all.iter().filter(is_arriving).map(person_of).collect();
        for account in all {
            let (name, person) = (text(account, "username"), person_of(account));
            let is_departing = DEPARTING.contains(&&*text(account, "state"));
            if name.is_empty()
                || is_departing && !(arriving.contains(&person) && is_still_held(account))
                || on_missing_ids == OnMissingIds::Skip && !has_ids(account)
            {
                continue;
            }
            let holder = by_username
                .entry(name)
                .or_insert_with(|| Some(person.clone()));
            holder.take_if(|holder| *holder != person);
            accounts.entry(person).or_default().push(account);
        }
        for own in accounts.values_mut() {
            own.sort_by_key(|it| (!has_ids(it), !is_usable(it), !is_still_held(it)));
        }
        Ok(Self {
            accounts,
            by_username,
        })
    }

    pub fn disagreements(&self) -> impl Iterator<Item = String> {
        let identity = |it: &Value| {
            ["username", "uidnumber", "primarygroup"]
                .map(|field| text(it, field))
                .join(":")
        };
        self.accounts.values().filter_map(move |own| {
            let (first, others) = own.split_first()?;
            let other = others
                .iter()
                .find(|it| has_ids(it) && identity(it) != identity(first))?;
            Some(format!(
                "one person is {} on one offering and {} on another, and the first counts. Set the \
                 account scope to \"Per service provider\" in Waldur",
                Printable(&identity(first)),
                Printable(&identity(other))
            ))
        })
    }

    pub fn users(&self, keys: &Keys) -> Vec<RawUser> {
        let users = self.accounts.iter().filter_map(|(person, own)| {
            let account = *own.first()?;
            let name = text(account, "username");
            let keys = match keys {
                Keys::ByUserUuid(keys) => keys.get(person),
                Keys::ByAccount(keys) => keys.get(&(name.clone(), text(account, "uidnumber"))),
            };
            let origin = Origin::Named(format!("offering user {}", text(account, "uuid")).into());
            Some(RawUser {
                handle: Some(Handle(person.as_str().into())),
                stable_id: stable_id(person),
                email: text(account, "user_email").into(),
                uid: RawId::parse(&text(account, "uidnumber")),
                gid: RawId::parse(&text(account, "primarygroup")),
                gecos: text(account, "user_full_name").into(),
                home: text(account, "home_directory").into(),
                shell: text(account, "login_shell").into(),
                inactive: !is_usable(account) && !is_still_held(account),
                keys: keys.cloned().unwrap_or_default().into(),
                flaw: (!has_ids(account)).then(|| Problem::NoWaldurIds.into()),
                ..RawUser::new(origin, name.into())
            })
        });
        users.collect()
    }

    fn holder(&self, username: &str) -> Option<&str> {
        self.by_username.get(username)?.as_deref()
    }

    /// Its members are those of the whole provider, so some are not here.
    pub fn group(&self, group: &Value) -> RawGroup {
        let members = list_field(group, "members")
            .iter()
            .filter_map(|name| self.holder(name.as_str()?));
        let uuid = text(group, "uuid");
        RawGroup {
            origin: Origin::Named(format!("project group {uuid}").into()),
            handle: None,
            stable_id: stable_id(&uuid),
            name: text(group, "name"),
            gid: RawId::parse(&text(group, "gid")),
            members: members
                .map(|person| Member::Handle(Handle(person.into())))
                .collect(),
            may_grant: true,
        }
    }
}

/// Each person's SSH keys.
pub enum Keys {
    ByUserUuid(HashMap<String, Vec<String>>),
    /// By username and uid, since another offering may give the name to somebody else.
    ByAccount(HashMap<(String, String), Vec<String>>),
}

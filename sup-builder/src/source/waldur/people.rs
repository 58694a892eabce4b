//! One account for each person, from their offering users.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::{Keys, WaldurError};
use crate::findings::Problem;
use crate::source::json::{list_field, text_or_empty as text};
use crate::source::{Handle, Member, Origin, RawGroup, RawId, RawUser, StableId};
use crate::text::Printable;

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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnMissingIds {
    Error,
    Skip,
}

pub struct People<'a> {
    /// Each person's offering users that have a name and are not departing, the one that counts first.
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

fn stable_id(uuid: &str) -> Option<StableId> {
    StableId::spell(uuid, || super::TYPE.into())
}

impl<'a> People<'a> {
    pub fn of(all: &'a [Value], on_missing_ids: OnMissingIds) -> Result<Self, WaldurError> {
        let required = ["user_uuid", "state", "username", "uidnumber"].into_iter();
        let mut hidden = required
            .filter(|field| !all.is_empty() && all.iter().all(|it| it.get(field).is_none()));
        hidden
            .next()
            .map_or(Ok(()), |field| Err(WaldurError::FieldHidden(field)))?;

        let (mut accounts, mut by_username) = (BTreeMap::<_, Vec<_>>::new(), HashMap::new());
        for account in all {
            let (name, is_departing) = (
                text(account, "username"),
                DEPARTING.contains(&&*text(account, "state")),
            );
            if name.is_empty()
                || is_departing
                || on_missing_ids == OnMissingIds::Skip && !has_ids(account)
            {
                continue;
            }
            let person = Some(text(account, "user_uuid")).filter(|uuid| !uuid.is_empty());
            let person = person.unwrap_or_else(|| text(account, "uuid"));
            let bearer = by_username
                .entry(name)
                .or_insert_with(|| Some(person.clone()));
            bearer.take_if(|bearer| *bearer != person);
            accounts.entry(person).or_default().push(account);
        }
        for own in accounts.values_mut() {
            own.sort_by_key(|it| (!has_ids(it), !is_usable(it)));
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
                Keys::ByUsername(keys) => keys.get(&name).filter(|_| self.bearer(&name).is_some()),
            };
            let origin = Origin::Named(format!("offering user {}", text(account, "uuid")).into());
            Some(RawUser {
                handle: Some(Handle(person.as_str().into())),
                stable_id: stable_id(person),
                email: text(account, "user_email"),
                uid: RawId::parse(&text(account, "uidnumber")),
                gid: RawId::parse(&text(account, "primarygroup")),
                gecos: text(account, "user_full_name"),
                home: text(account, "home_directory"),
                shell: text(account, "login_shell"),
                inactive: !own.iter().any(|it| is_usable(it)),
                keys: keys.cloned().unwrap_or_default(),
                flaw: (!has_ids(account)).then(|| Problem::NoWaldurIds.into()),
                ..RawUser::new(origin, name)
            })
        });
        users.collect()
    }

    fn bearer(&self, username: &str) -> Option<&str> {
        self.by_username.get(username)?.as_deref()
    }

    /// Its members are those of the whole provider, so some are not here.
    pub fn group(&self, group: &Value) -> RawGroup {
        let members = list_field(group, "members")
            .iter()
            .filter_map(|name| self.bearer(name.as_str()?));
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

//! One account for each person, from their offering users.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;
use sup_io::json::text_or_empty as text;
use sup_io::text::Printable;
use sup_model::findings::{Bar, Problem};
use sup_model::origin::Origin;
use sup_model::records::{
    Alternative, Handle, Member, Members, RawGroup, RawId, RawUser, StableId,
};

use super::account::Account;
use super::error::WaldurError;

#[derive(Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnMissingIds {
    Error,
    Skip,
}

pub struct People<'a> {
    /// Each person's offering users that have a name and have not left, the one that counts first.
    accounts: BTreeMap<String, Vec<&'a Account>>,
    /// `None` for a name that several people have.
    by_username: HashMap<String, Option<String>>,
}

fn stable_id(uuid: &str) -> Option<StableId> {
    StableId::spell(uuid, || "waldur".into())
}

impl<'a> People<'a> {
    pub fn of(all: &'a [Account], on_missing_ids: OnMissingIds) -> Self {
        let (mut accounts, mut by_username) = (BTreeMap::<_, Vec<_>>::new(), HashMap::new());
        // An offering that is still setting somebody up keeps the account that another is giving up.
        let arriving = all.iter().filter(|it| it.is_arriving());
        let arriving: HashSet<String> = arriving.map(Account::person).collect();
        for account in all {
            let (name, person) = (account.text("username"), account.person());
            if name.is_empty()
                || account.is_departing()
                    && !(arriving.contains(&person) && account.is_still_held())
                || on_missing_ids == OnMissingIds::Skip && !account.has_ids()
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
            own.sort_by_key(|it| (!it.has_ids(), !it.is_usable(), !it.is_still_held()));
        }
        Self {
            accounts,
            by_username,
        }
    }

    pub fn disagreements(&self) -> impl Iterator<Item = String> {
        let identity = |it: &Account| {
            ["username", "uidnumber", "primarygroup"]
                .map(|field| it.text(field))
                .join(":")
        };
        self.accounts.values().filter_map(move |own| {
            let (first, others) = own.split_first()?;
            let other = others
                .iter()
                .find(|it| it.has_ids() && identity(it) != identity(first))?;
            Some(format!(
                "one person is {} on one offering and {} on another, and only one counts. Set the \
                 account scope to \"Per service provider\" in Waldur",
                Printable(&identity(first)),
                Printable(&identity(other))
            ))
        })
    }

    pub fn users(&self, keys: &Keys) -> Vec<RawUser> {
        let users = self.accounts.iter().filter_map(|(person, own)| {
            let account = *own.first()?;
            let name = account.text("username");
            let in_tree = || {
                keys.by_account
                    .get(&(name.clone(), account.text("uidnumber")))
            };
            let keys = keys.by_user_uuid.get(person).or_else(in_tree);
            let others = own.iter().skip(1).flat_map(|it| {
                let fields = ["username", "uidnumber", "primarygroup", "home_directory"];
                Alternative::of_account(fields.map(|field| it.text(field)))
            });
            let origin = format!("offering user {}", account.text("uuid"));
            let mut user = RawUser {
                handle: Some(Handle(person.as_str().into())),
                stable_id: stable_id(person),
                email: account.text("user_email").into(),
                uid: RawId::parse(&account.text("uidnumber")),
                gid: RawId::parse(&account.text("primarygroup")),
                gecos: account.text("user_full_name").into(),
                home: account.text("home_directory").into(),
                shell: account.text("login_shell").into(),
                keys: keys.cloned().unwrap_or_default().into(),
                alternatives: others.collect(),
                flaw: (!account.has_ids()).then(|| Problem::NoWaldurIds.into()),
                ..RawUser::new(Origin::Named(origin.into()), name.into())
            };
            if let Some(obstacle) = account.obstacle {
                let by = obstacle.evidence().into();
                user.disable(Bar::Disabled { by });
            }
            Some(user)
        });
        users.collect()
    }

    /// Its members are those of the whole provider, so some are not here.
    pub fn group(&self, group: &Value, may_grant: bool) -> Result<RawGroup, WaldurError> {
        let (uuid, name) = (text(group, "uuid"), text(group, "name"));
        let members = group["members"].as_array();
        let Some(members) = members.filter(|it| it.iter().all(Value::is_string)) else {
            let (record, field) = ("project group", "members");
            return Err(WaldurError::ListMissing {
                record,
                name,
                field,
            });
        };
        let names = members.iter().filter_map(Value::as_str);
        let members = names.filter_map(|name| match self.by_username.get(name) {
            Some(holder) => Some(Member::Handle(Handle(holder.as_deref()?.into()))),
            None => Some(Member::Unknown(name.into())),
        });
        Ok(RawGroup {
            alternatives: Vec::new(),
            origin: Origin::Named(format!("project group {uuid}").into()),
            handle: None,
            stable_id: stable_id(&uuid),
            name,
            gid: RawId::parse(&text(group, "gid")),
            members: Members {
                is_wider: true,
                ..members.collect()
            },
            may_grant,
        })
    }
}

/// Each person's SSH keys.
pub struct Keys {
    /// The provider's list. It lacks people who are only on offerings that are not shared.
    pub by_user_uuid: HashMap<String, Vec<String>>,
    /// The trees', by username and uid, since another offering may give the name to somebody else.
    pub by_account: HashMap<(String, String), Vec<String>>,
}

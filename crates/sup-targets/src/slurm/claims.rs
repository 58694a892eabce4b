//! Which parts of Slurm's database are SUP's. Slurm has no place for such a mark on an association,
//! so they are kept in the state folder. A claim is written down before its change is made.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sup_engine::Live;
use sup_policy::local_accounts::LocalAccounts;
use sup_store::{Key, Store, StoreError, Transaction, Writer};

use super::desired::Desired;
use super::names::{Label, is_passable};
use super::state::{Bars, Level, State};
use super::step::{Action, Step};
use crate::wildcard::{Wildcard, any_matches};

type ByCluster = BTreeMap<Label, Claims>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claims {
    /// The accounts that SUP made or adopted, with what it has set on each, by sacctmgr's key.
    pub accounts: BTreeMap<Label, BTreeMap<String, Given>>,
    pub users: BTreeMap<String, Claim>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Given {
    pub value: String,
    /// How Slurm then listed it, such as `01:00:00` for `60`. `None` until it is read back.
    pub shown: Option<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    /// Who bears the name. `None` for one who was adopted and is not in the directory.
    pub uid: Option<u32>,
    /// SUP's associations. One that it has barred holds the limits from before.
    pub accounts: BTreeMap<Label, Option<Bars>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raised: Option<Raised>,
    /// Their groups that went away as a whole, which a refusal may explain.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lost_groups: Vec<String>,
    /// A sync has warned that they left and keep what was made by hand.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_reported: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Raised {
    /// The level that they had by hand, and go back to.
    pub from: Level,
    /// The highest that SUP has given.
    pub to: Level,
}

impl Claims {
    pub fn load(store: &Store, cluster: &Label) -> Result<Self, StoreError> {
        Ok(store
            .get::<ByCluster>(Key::Slurm)?
            .remove(cluster)
            .unwrap_or_default())
    }

    pub fn save(&self, store: &Store, writer: &Writer, cluster: &Label) -> Result<(), StoreError> {
        let mut all: ByCluster = store.get(Key::Slurm)?;

        all.insert(cluster.clone(), self.clone());
        writer.set(Key::Slurm, &all)
    }

    /// Once the cache is replaced, nothing else says who was in a group that is now refused.
    pub fn note_lost_groups(live: Live<'_>, transaction: &mut Transaction) {
        // A damaged entry fails the target, and must not hold up the cache.
        if !live.plan.groups.removed.is_empty()
            && let Ok(mut all) = live.store.get::<ByCluster>(Key::Slurm)
        {
            all.values_mut()
                .for_each(|claims| claims.add_lost_groups(live));
            transaction.set(Key::Slurm, &all);
        }
    }

    pub fn add_lost_groups(&mut self, live: Live<'_>) {
        for (name, groups) in live.plan.lost_groups() {
            if let Some(Claim { lost_groups, .. }) = self.users.get_mut(name) {
                lost_groups.extend(groups);
                lost_groups.sort_unstable();
                lost_groups.dedup();
            }
        }
    }

    /// Takes over what is in the chosen accounts. Local accounts are never the directory's.
    pub fn adopt(
        &mut self,
        chosen: &[Wildcard],
        desired: &Desired,
        state: &State,
        local: &LocalAccounts,
    ) {
        let is_adopted =
            |account: &Label| desired.fills(account) && any_matches(chosen, account.as_str());
        for account in state.accounts.keys().filter(|it| is_adopted(it)) {
            self.accounts.entry(account.clone()).or_default();
        }
        for (name, user) in &state.users {
            let person = desired.people.get(name);
            let accounts = user.accounts.keys().filter(|it| is_adopted(it));
            for account in accounts
                .filter(|_| is_passable(name) && (person.is_some() || !local.has_user(name)))
            {
                let claim = self.users.entry(name.clone()).or_default();
                claim.uid = claim.uid.or(person.map(|it| it.uid));
                claim.accounts.entry(account.clone()).or_default();
                if person.is_some_and(|it| it.level == user.level && it.level > Level::None) {
                    claim.raised.get_or_insert(Raised {
                        from: Level::None,
                        to: user.level,
                    });
                }
            }
        }
    }

    /// Brings the claims in line with what has just been read.
    pub fn settle(&mut self, desired: &Desired, state: &State) {
        self.accounts
            .retain(|name, _| state.accounts.contains_key(name));
        for (name, values) in &mut self.accounts {
            for (key, given) in values {
                let shown = state
                    .accounts
                    .get(name)
                    .map(|account| account.value(key).into());
                given.shown = given.shown.take().or(shown);
            }
        }
        self.follow_renames(desired, state);
        self.users.retain(|name, claim| {
            let Some(user) = state.users.get(name) else {
                return false;
            };
            claim
                .accounts
                .retain(|account, _| user.accounts.contains_key(account));
            for (account, bars) in &mut claim.accounts {
                bars.take_if(|before| user.accounts.get(account) == Some(before));
            }
            // A level above any that SUP gave was set by hand.
            claim
                .raised
                .take_if(|raised| user.level <= raised.from || user.level > raised.to);
            claim
                .raised
                .iter_mut()
                .for_each(|raised| raised.to = user.level);
            claim.uid = claim.uid.or(desired.people.get(name).map(|it| it.uid));
            let is_here = claim
                .uid
                .is_some_and(|uid| desired.names_by_uid.contains_key(&uid));
            let is_replaced = desired
                .people
                .get(name)
                .is_some_and(|it| Some(it.uid) != claim.uid);
            claim.is_reported &= !is_here;
            user.all_accounts().next().is_some()
                || claim.raised.is_some()
                || is_here && !is_replaced
        });
        // Even for one who was added by hand, so that a rename is followed.
        for (name, person) in desired
            .people
            .iter()
            .filter(|(name, _)| state.users.contains_key(*name))
        {
            let uid = Some(person.uid);
            self.users.entry(name.clone()).or_insert_with(|| Claim {
                uid,
                ..Claim::default()
            });
        }
    }

    /// A rename shows as the old name gone and the new one there, whoever made it.
    fn follow_renames(&mut self, desired: &Desired, state: &State) {
        let renamed = self.users.iter().filter_map(|(old, claim)| {
            let new = desired.names_by_uid.get(&claim.uid?)?;
            let is_done = !state.users.contains_key(old) && state.users.contains_key(new);
            (is_done && !self.users.contains_key(new)).then(|| (old.clone(), new.clone()))
        });
        for (old, new) in Vec::from_iter(renamed) {
            let claim = self.users.remove(&old).unwrap_or_default();
            self.users.insert(new, claim);
        }
    }

    /// Before the step is taken.
    pub fn announce(&mut self, Step { action, name }: &Step, desired: &Desired, state: &State) {
        if let Action::AddAccount(..) = action {
            self.accounts.entry(Label::listed(name)).or_default();
        }
        if action.is_on_accounts() {
            return;
        }
        let user = state.users.get(name);
        let claim = self.users.entry(name.clone()).or_insert_with(|| Claim {
            uid: desired.people.get(name).map(|person| person.uid),
            ..Claim::default()
        });
        match action {
            Action::Join { account, .. } => _ = claim.accounts.insert(account.clone(), None),
            Action::Bar(account) => {
                let before = claim.accounts.entry(account.clone()).or_default();
                *before = before
                    .take()
                    .or(user.and_then(|it| it.accounts.get(account).cloned()));
            }
            &Action::SetLevel(level) => {
                let from = user.map(|user| user.level).unwrap_or_default();
                let raised = claim.raised.get_or_insert(Raised { from, to: level });
                raised.to = raised.to.max(level);
            }
            _ => {}
        }
    }

    /// After sacctmgr has accepted the step.
    pub fn confirm(&mut self, Step { action, name }: &Step, desired: &Desired) {
        let (Action::AddAccount(_, values) | Action::SetAccount(values)) = action else {
            return;
        };
        let account = Label::listed(name);
        let wanted = desired.accounts.get(&account).map(|shape| &shape.values);
        let given = self.accounts.entry(account).or_default();
        for &(key, _) in values {
            match wanted.and_then(|values| values.get(key)).cloned() {
                Some(value) => given.insert(key.into(), Given { value, shown: None }),
                None => given.remove(key),
            };
        }
    }
}

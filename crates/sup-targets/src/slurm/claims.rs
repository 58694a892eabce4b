//! Which parts of Slurm's database are SUP's. Slurm has no place for such a mark on an association,
//! so they are kept in the state folder. A claim is written down before its change is made.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sup_engine::Live;
use sup_store::{Key, Store, StoreError, Transaction, Writer};

use super::desired::Desired;
use super::holds::Holds;
use super::names::Label;
use super::receipt::{MOST_GAINS, Receipt, gain};
use super::state::{Association, Bars, Level, State, User, barred};
use super::step::{Action, Step};
use super::suspension::Suspension;

pub type ByCluster = BTreeMap<Label, Claims>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claims {
    /// The accounts that SUP made or adopted, with what it has set on each, by sacctmgr's key.
    pub accounts: BTreeMap<Label, BTreeMap<String, Given>>,
    pub users: BTreeMap<String, Claim>,
    /// By uid, for everybody who is locked or has jobs that a lock has held.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub holds: BTreeMap<u32, Holds>,
    /// `default_account`. After a change it is the former one, until everybody has moved on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_account: Option<Label>,
    /// Rises whenever SUP comes to own an account, an association or a level. The `Receipt` has a copy.
    pub serial: u64,
    /// What each of the latest rises was for, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gains: Vec<u32>,
    /// They are from a backup, and Slurm has not been read since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub are_restored: bool,
    /// This host has lost an earlier record, and Slurm has not been read since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub are_lost: bool,
    /// There was no record of the cluster.
    #[serde(skip)]
    pub are_new: bool,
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
    /// An association was to be barred, and Slurm has not been read since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_unverified_bar: bool,
    /// Associations that SUP may have made, by a record that is lost.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub doubted_accounts: BTreeSet<Label>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_level_doubted: bool,
    #[serde(skip_serializing_if = "Suspension::is_empty")]
    pub suspension: Suspension,
    /// What a lock has set aside. All else here is about the user as they are beneath it.
    #[serde(skip_serializing_if = "Suspension::is_empty")]
    pub lock: Suspension,
}

impl Claim {
    pub fn is_doubted(&self) -> bool {
        self.is_level_doubted || !self.doubted_accounts.is_empty()
    }

    /// The user's associations that are not SUP's.
    pub fn hand_made<'a>(
        &'a self,
        user: &'a User,
    ) -> impl Iterator<Item = (Association, &'a Bars)> {
        user.associations()
            .filter(|(it, _)| it.partition.is_some() || !self.accounts.contains_key(&it.account))
    }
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
        let new = Self {
            are_new: true,
            ..Self::default()
        };
        Ok(store
            .get::<ByCluster>(Key::Slurm)?
            .remove(cluster)
            .unwrap_or(new))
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

    /// What Slurm held when it was last read, as far as SUP had a hand in it.
    pub fn presumed_state(&self) -> State {
        let users = self.users.iter().map(|(name, claim)| {
            let own = claim.accounts.iter().map(|(account, before)| {
                let is_barred = before.is_some() && !claim.has_unverified_bar;
                (
                    account.clone(),
                    if is_barred { barred() } else { Bars::default() },
                )
            });
            let doubted = (claim.doubted_accounts.iter()).map(|it| (it.clone(), Bars::default()));
            let mut user = User {
                level: claim.raised.map(|it| it.to).unwrap_or_default(),
                accounts: own.chain(doubted).collect(),
                // Unknown, and no reason to call for their removal.
                is_elsewhere: true,
                ..User::default()
            };
            if !claim.lock.is_empty() && !claim.has_unverified_bar {
                user.freeze();
                user.level = Level::None;
            }
            (name.clone(), user)
        });
        State {
            users: users.collect(),
            ..State::default()
        }
    }

    pub fn is_doubted(&self, name: &str) -> bool {
        self.users.get(name).is_some_and(Claim::is_doubted)
    }

    pub fn own_anything(&self) -> bool {
        (self.users.values())
            .any(|it| !it.accounts.is_empty() || it.raised.is_some() || it.is_doubted())
    }

    pub fn count_gains(&mut self, gains: impl IntoIterator<Item = u32>) {
        for gain in gains {
            self.serial = self.serial.saturating_add(1);
            self.gains.push(gain);
        }
        (self.gains).drain(..self.gains.len().saturating_sub(MOST_GAINS));
    }

    pub fn receipt(&self) -> Receipt {
        let raised =
            (self.users.iter()).filter(|(_, it)| it.raised.is_some() || it.is_level_doubted);
        Receipt::new(self.serial, &self.gains, raised.map(|it| it.0.as_str()))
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
            claim.lock.settle(user, state);
            let user = &*claim.lock.beneath(user);
            claim
                .accounts
                .retain(|account, _| user.accounts.contains_key(account));
            for (account, bars) in &mut claim.accounts {
                bars.take_if(|before| user.accounts.get(account) == Some(before));
            }
            claim.has_unverified_bar = false;
            (claim.doubted_accounts).retain(|account| user.accounts.contains_key(account));
            claim.is_level_doubted &= user.level > Level::None || claim.suspension.level.is_some();
            claim.suspension.settle(user, state);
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
            !user.has_no_association()
                || !claim.suspension.is_empty()
                || !claim.lock.is_empty()
                || claim.raised.is_some()
                || is_here && !is_replaced
        });
        // Even for one who was added by hand, so that a rename is followed.
        let people = desired.people.iter().map(|(name, it)| (name, it.uid));
        let outsiders = desired.outsiders.iter().map(|(name, it)| (name, it.uid));
        for (name, uid) in people.chain(outsiders) {
            if state.users.contains_key(name) {
                self.users
                    .entry(name.clone())
                    .or_default()
                    .uid
                    .get_or_insert(uid);
            }
        }
        let former = self.default_account.take().filter(|former| {
            let members = (self.users.iter()).filter(|it| it.1.accounts.contains_key(former));
            let people = members.filter(|it| desired.people.contains_key(it.0));
            let mut users = people.filter_map(|it| state.users.get(it.0));
            users.any(|it| it.default_account.as_ref() == Some(former))
        });
        self.default_account = former.or_else(|| Some(desired.default_account.clone()));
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
            self.count_gains([gain("", Some(&Label::listed(name)))]);
        }
        if action.is_on_accounts() {
            return;
        }
        let user = state.users.get(name);
        if let Some((claim, user)) = self.users.get_mut(name).zip(user)
            && desired.is_locked(name, claim.uid)
        {
            claim.has_unverified_bar = true;
            return claim.lock.announce(action, user, state);
        }
        let beneath = user.map(|user| match self.users.get(name) {
            Some(claim) => claim.lock.beneath(user),
            None => Cow::Borrowed(user),
        });
        let user = beneath.as_deref();
        self.count_gains(match (action, self.users.get(name)) {
            (Action::SetLevel(level), _) if user.is_none_or(|it| *level > it.level) => {
                vec![gain(name, None)]
            }
            (Action::Join { account, .. }, _) => vec![gain(name, Some(account))],
            (Action::Rename(new), Some(claim)) => {
                let own = claim
                    .accounts
                    .keys()
                    .map(Some)
                    .chain(claim.raised.map(|_| None));
                own.map(|it| gain(new, it)).collect()
            }
            _ => Vec::new(),
        });
        let claim = self.users.entry(name.clone()).or_insert_with(|| Claim {
            uid: desired.people.get(name).map(|person| person.uid),
            ..Claim::default()
        });
        match action {
            Action::Join { account, .. } => _ = claim.accounts.insert(account.clone(), None),
            Action::Bar(account) => {
                claim.has_unverified_bar = true;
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
            other => (user.iter()).for_each(|it| claim.suspension.announce(other, it, state)),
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

#[cfg(test)]
mod tests {
    use super::*;

    /// It is the only copy of what `unlock` puts back, so it must open in every later release.
    const LOCKED: &str = r#"{
        "accounts": {}, "serial": 1,
        "holds": {"2001": {"name": "a", "jobs": {
            "7": "waiting", "8_2": "held_by_user", "9+1": "waiting", "11": "cron"
        }}},
        "users": {"a": {"uid": 2001, "accounts": {"sup": null}, "lock": {
            "associations": [[{"account": "sup", "partition": null}, ["5", ""]]],
            "starts": [[{"account": "own", "partition": "main"}, ["", "3"]]],
            "level": "Operator", "coordinates": ["own"]
        }}}
    }"#;

    #[test]
    fn what_a_lock_has_noted_opens_whole() {
        let claims: Claims = serde_json::from_str(LOCKED).unwrap();
        let stored: serde_json::Value = serde_json::from_str(LOCKED).unwrap();
        assert_eq!(serde_json::to_value(&claims).unwrap(), stored);
    }
}

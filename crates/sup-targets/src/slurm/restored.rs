//! Claims from a backup. The `Receipt` says what SUP has come to own since, so they need no `adopt`.

use std::collections::HashSet;

use serde_json::Value;

use super::claims::{ByCluster, Claim, Claims};
use super::desired::Desired;
use super::receipt::gain;
use super::state::{Association, Bars, Level, State, is_barred};

fn parse(entry: Option<Value>) -> ByCluster {
    (entry.and_then(|it| serde_json::from_value(it).ok())).unwrap_or_default()
}

/// Whether the entry leaves nothing in doubt.
pub fn is_whole_record(entry: &Value) -> bool {
    let all = parse(Some(entry.clone()));
    !all.is_empty() && all.values().all(Claims::are_whole)
}

/// The entry after a restore. For each cluster, this host's claims stay if they are whole and no older.
pub fn restored_record(own: Option<Value>, backed_up: Option<Value>) -> Option<Value> {
    let mut all = parse(own);
    for (cluster, mut claims) in parse(backed_up) {
        if !(all.get(&cluster)).is_some_and(|it| it.are_whole() && it.serial >= claims.serial) {
            claims.are_restored = true;
            all.insert(cluster, claims);
        }
    }
    (!all.is_empty()).then(|| serde_json::to_value(all).ok())?
}

impl Claims {
    fn are_whole(&self) -> bool {
        !self.are_lost && !self.users.values().any(Claim::is_doubted)
    }

    /// Takes over what SUP has made since the backup. Where the receipt does not reach back so far, it
    /// takes what the directory calls for, and the claims stay outdated for the rest.
    pub fn catch_up(&mut self, desired: &Desired, state: &State) {
        if !std::mem::take(&mut self.are_restored) {
            return;
        }
        let known = HashSet::<u32>::from_iter(self.users.values().filter_map(|it| it.uid));
        self.settle(desired, state);
        let receipt = state.receipt.clone().unwrap_or_default();
        let missed = usize::try_from(receipt.serial.saturating_sub(self.serial));
        let missed = missed.unwrap_or(usize::MAX);
        let is_told = state.receipt.is_some() && missed <= receipt.gains.len();
        let gains = HashSet::<&u32>::from_iter(receipt.gains.iter().rev().take(missed));
        for account in state.accounts.keys() {
            if gains.contains(&gain("", Some(account))) {
                self.accounts.entry(account.clone()).or_default();
            }
        }
        for (name, user) in &state.users {
            // Release 0.1.0 left no receipt, so only a newcomer shows that it has made anything.
            let person = (desired.people.get(name))
                .filter(|it| state.receipt.is_some() || !known.contains(&it.uid));
            for account in user.accounts.keys() {
                let is_called_for = person.is_some_and(|it| it.accounts.contains(account));
                if gains.contains(&gain(name, Some(account))) || !is_told && is_called_for {
                    self.users
                        .entry(name.clone())
                        .or_default()
                        .take_over(account);
                }
            }
            let is_called_for = person.is_some_and(|it| it.level == user.level);
            let is_gained = gains.contains(&gain(name, None)) || !is_told && is_called_for;
            if is_gained && user.level > Level::None && receipt.may_have_raised(name) {
                let claim = self.users.entry(name.clone()).or_default();
                claim.take_over_level(user.level);
                (claim.raised.iter_mut()).for_each(|it| it.to = it.to.max(user.level));
            }
        }
        self.take_over_bars(desired, state);
        if is_told && missed > 0 {
            (self.serial, self.gains) = (receipt.serial, receipt.gains);
        }
    }

    /// A bar on an association of SUP's is SUP's own, if they are locked or have no login. Otherwise it
    /// would outlast their return. The limits that it replaced are lost.
    fn take_over_bars(&mut self, desired: &Desired, state: &State) {
        for (name, claim) in &mut self.users {
            let Some(user) = state.users.get(name) else {
                continue;
            };
            let is_locked = desired.is_locked(name, claim.uid);
            for (account, before) in claim.accounts.iter_mut().filter(|it| it.1.is_none()) {
                let (association, lock) = (Association::of(account), &mut claim.lock);
                if is_locked && user.is_frozen(&association) {
                    for kept in [&mut lock.associations, &mut lock.starts] {
                        if kept.iter().all(|it| it.0 != association) {
                            kept.push((association.clone(), Bars::default()));
                        }
                    }
                } else if !desired.people.contains_key(name)
                    && !lock.has(&association)
                    && user.bars(&association).is_some_and(is_barred)
                {
                    *before = Some(Bars::default());
                }
            }
        }
    }
}

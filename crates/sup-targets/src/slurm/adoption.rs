//! What is in Slurm without a claim: taking it over, and the doubt that a lost record leaves.

use std::collections::BTreeSet;

use sup_io::text::some_of;
use sup_policy::local_accounts::LocalAccounts;

use super::claims::{Claim, Claims, Raised};
use super::desired::Desired;
use super::error::SlurmError;
use super::names::{Label, is_passable};
use super::receipt::gain;
use super::settings::Settings;
use super::state::{Association, Level, State, User};
use sup_config::wildcard::any_matches;

/// An error offers a wildcard in place of more accounts than this.
const MOST_ACCOUNTS_NAMED: usize = 10;

/// All whom SUP could have added. Local accounts are never the directory's.
fn candidates<'a>(
    desired: &'a Desired,
    state: &'a State,
    local: &'a LocalAccounts,
) -> impl Iterator<Item = (&'a String, &'a User)> {
    state.users.iter().filter(|(name, _)| {
        is_passable(name) && (desired.people.contains_key(*name) || !local.has_user(name))
    })
}

impl Claims {
    /// Whether SUP has made more in Slurm than these claims say.
    pub fn are_outdated(&self, state: &State) -> bool {
        let receipt = state.receipt.as_ref();
        self.are_lost || receipt.is_some_and(|it| self.are_new || it.serial > self.serial)
    }

    /// Marks all that SUP may have made. The doubt lasts until `resolve_doubts` or a restored record.
    pub fn doubt(
        &mut self,
        was_filled: impl Fn(&Label) -> bool,
        desired: &Desired,
        state: &State,
        local: &LocalAccounts,
    ) {
        let receipt = state.receipt.clone().unwrap_or_default();
        for (name, user) in candidates(desired, state, local) {
            let own = self.users.get(name);
            let is_unclaimed = |it: &&Label| own.is_none_or(|own| !own.accounts.contains_key(*it));
            let accounts = user.accounts.keys().filter(|it| was_filled(it));
            let is_in_reach = accounts.clone().next().is_some();
            let accounts = Vec::from_iter(accounts.filter(is_unclaimed).cloned());
            let level = is_in_reach
                && user.level > Level::None
                && own.is_none_or(|it| it.raised.is_none())
                && receipt.may_have_raised(name);
            if level || !accounts.is_empty() {
                let claim = self.users.entry(name.clone()).or_default();
                claim.doubted_accounts.extend(accounts);
                claim.is_level_doubted |= level;
            }
        }
        if receipt.serial > self.serial {
            (self.serial, self.gains) = (receipt.serial, receipt.gains);
        }
        self.are_lost = false;
    }

    /// Follows `adopt` and `disown`, and says what it has taken over. Levels go with the default
    /// account.
    pub fn resolve_doubts(&mut self, settings: &Settings, state: &State) -> Vec<String> {
        let is_adopted = |account: &Label| any_matches(&settings.adopt, account.as_str());
        let is_decided = |account: &Label| {
            is_adopted(account) || any_matches(&settings.disown, account.as_str())
        };
        let (mut associations, mut levels) = (Vec::new(), Vec::new());
        for (name, claim) in &mut self.users {
            let (decided, open): (BTreeSet<_>, _) = std::mem::take(&mut claim.doubted_accounts)
                .into_iter()
                .partition(is_decided);
            claim.doubted_accounts = open;
            for account in decided.into_iter().filter(is_adopted) {
                claim.take_over(&account);
                associations.push((account, name));
            }
            if claim.is_level_doubted && is_decided(&settings.default_account) {
                claim.is_level_doubted = false;
                let user = state.users.get(name);
                if let Some(user) = user.filter(|_| is_adopted(&settings.default_account)) {
                    claim.suspension.level = None;
                    claim.take_over_level(user.level);
                    levels.push(name);
                }
            }
        }
        associations.sort();
        let by_account = associations.chunk_by(|a, b| a.0 == b.0).map(|alike| {
            let names = some_of(&Vec::from_iter(alike.iter().map(|it| it.1)));
            format!("take over {names} in account {}", alike[0].0)
        });
        let by_level = (levels.iter()).map(|name| format!("take over the AdminLevel of {name}"));
        let changes = Vec::from_iter(by_account.chain(by_level));
        let gains = (associations
            .iter()
            .map(|(account, name)| gain(name, Some(account))))
        .chain(levels.iter().map(|name| gain(name, None)));
        let gains = Vec::from_iter(gains);
        self.count_gains(gains);
        changes
    }

    /// Takes over what is in the accounts that `adopt` names.
    pub fn adopt(
        &mut self,
        settings: &Settings,
        desired: &Desired,
        state: &State,
        local: &LocalAccounts,
    ) {
        let is_adopted = |account: &Label| {
            desired.fills(account) && any_matches(&settings.adopt, account.as_str())
        };
        for account in state.accounts.keys().filter(|it| is_adopted(it)) {
            self.accounts.entry(account.clone()).or_default();
        }
        let mut gains = Vec::new();
        for (name, user) in candidates(desired, state, local) {
            let person = desired.people.get(name);
            for account in user.accounts.keys().filter(|it| is_adopted(it)) {
                let claim = self.users.entry(name.clone()).or_default();
                claim.uid = claim.uid.or(person.map(|it| it.uid));
                gains.extend(claim.take_over(account).then(|| gain(name, Some(account))));
                if person.is_some_and(|it| it.level == user.level && it.level > Level::None) {
                    gains.extend(claim.take_over_level(user.level).then(|| gain(name, None)));
                }
            }
        }
        self.count_gains(gains);
    }

    /// Fails for as long as anything is in doubt.
    pub fn check_doubts(&self, default_account: &Label) -> Result<(), SlurmError> {
        let doubted = Vec::from_iter(self.users.iter().filter(|(_, it)| it.is_doubted()));
        let accounts = doubted.iter().flat_map(|(_, claim)| {
            let for_level = claim.is_level_doubted.then_some(default_account);
            claim.doubted_accounts.iter().chain(for_level)
        });
        let accounts = match Vec::from_iter(BTreeSet::from_iter(accounts.map(Label::as_str))) {
            accounts if accounts.is_empty() => return Ok(()),
            accounts if accounts.len() > MOST_ACCOUNTS_NAMED => vec!["*"],
            accounts => accounts,
        };
        Err(SlurmError::LostOwnership {
            users: some_of(&Vec::from_iter(doubted.iter().map(|it| it.0))),
            accounts: format!("{accounts:?}"),
        })
    }
}

impl Claim {
    /// Like `take_over_level`, it says whether that is news.
    pub fn take_over(&mut self, account: &Label) -> bool {
        let is_new = !self.accounts.contains_key(account);
        if is_new {
            let before = self.suspension.release(&Association::of(account));
            self.accounts.insert(account.clone(), before);
        }
        is_new
    }

    pub fn take_over_level(&mut self, to: Level) -> bool {
        let (is_new, from) = (self.raised.is_none(), Level::None);
        self.raised.get_or_insert(Raised { from, to });
        is_new
    }
}

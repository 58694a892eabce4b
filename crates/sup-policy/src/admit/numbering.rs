//! Which id each record is published with.

use foldhash::HashSet;
use sup_model::findings::{IdField, Problem};

use super::candidate::{Candidate, admissible};
use crate::accounts::{Accounts, OnIdMismatch};
use crate::ledger::{Holder, IdIndex, Register};
use crate::local_accounts::LocalAccounts;

pub struct Numbering<'a> {
    pub field: IdField,
    pub register: &'a Register,
    pub by_id: &'a IdIndex,
    pub rules: &'a Accounts,
    pub local: &'a LocalAccounts,
}

impl Numbering<'_> {
    /// Leaves `id` unset for those who have none, in the source or the ledger.
    pub fn decide<T>(&self, candidates: &mut [Candidate<T>]) {
        // A new group may share the gid of one that has it in the source too.
        let still_claimed = |it: &Candidate<T>| {
            it.claimed_id
                .filter(|&id| it.holder.is_some_and(|place| self.register[place].id == id))
        };
        let groups = candidates.iter().filter(|_| self.field == IdField::Gid);
        let shareable: HashSet<u32> = groups.filter_map(still_claimed).collect();

        for candidate in admissible(candidates) {
            let holder = candidate.holder.map(|place| &self.register[place]);
            let Some(claimed) = candidate.claimed_id else {
                // Without a pool, taking the id away in the source takes the account away.
                let may_keep = |it: &&Holder| it.is_assigned || self.rules.id_pool.is_some();
                candidate.id = holder.filter(may_keep).map(|it| it.id);
                continue;
            };
            let is_own = holder.map_or(shareable.contains(&claimed), |it| it.id == claimed);
            let other = || {
                self.by_id
                    .get(claimed)
                    .find(|&place| Some(place) != candidate.holder)
            };
            if let Some(other) = (!is_own).then(other).flatten() {
                let other = self.register[other].name.as_str().into();
                candidate.refuse(Problem::IdHeld(self.field, claimed, other));
                continue;
            }
            let (id, warning) = match holder {
                // Under a local account's name, the source's number is never published.
                Some(holder)
                    if holder.id != claimed
                        && self.local.id_of(self.field, candidate.name()).is_none() =>
                {
                    self.mismatch(holder.id, claimed, &candidate.source_name)
                }
                _ => (claimed, None),
            };
            // "adopt" could not settle this one, so it must not stop every run.
            if self.rules.on_id_mismatch == OnIdMismatch::Fail
                && warning.is_some()
                && let Some(local) = self.local.holder(self.field, claimed)
            {
                candidate.refuse(Problem::LocalId(self.field, claimed, local.into()));
                continue;
            }
            candidate.id = Some(id);
            candidate.warnings.extend(warning);
        }
    }

    fn mismatch(&self, kept: u32, claimed: u32, in_source: &str) -> (u32, Option<Problem>) {
        let field = self.field;
        // This node would not publish the old number, and the files that bear it are not theirs.
        if self.local.has_id(field, kept) || self.rules.check_id(field, kept).is_err() {
            return (claimed, None);
        }
        let is_admins =
            field == IdField::Gid && self.rules.groups.gid_of(in_source) == Some(claimed);
        let policy = match is_admins {
            true => OnIdMismatch::Adopt,
            false => self.rules.on_id_mismatch,
        };
        match policy {
            // Files must not be handed to a local account.
            OnIdMismatch::Adopt if !self.local.has_id(field, claimed) => (
                claimed,
                Some(Problem::Renumbered {
                    field,
                    old: kept,
                    new: claimed,
                }),
            ),
            _ => (
                kept,
                Some(Problem::IdMismatch {
                    field,
                    kept,
                    claimed,
                }),
            ),
        }
    }
}

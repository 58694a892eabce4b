//! Subordinate ids: each user has the source's ranges, or else one from the pool.

mod claims;
mod fence;
mod pool;

use std::ops::RangeInclusive;

use foldhash::{HashMap, HashSet};
use sup_model::checked::{Gid, Moment, fold_case};
use sup_model::directory::{Directory, Standing, User};
use sup_model::findings::{Finding, Kind, Problem, SubidFault};
use sup_model::nesting::{self, Reach};
use sup_model::tables::subids::{Span, SubidRange};

use super::people::Given;
use crate::accounts::Accounts;
use crate::admit::error::AdmitError;
use crate::ledger::{Book, Subids};
use crate::local_accounts::LocalAccounts;
use claims::Claims;
pub use fence::Fence;

/// What ranges depend on besides the sources.
pub struct Ranges<'a> {
    pub rules: &'a Accounts,
    pub local: &'a LocalAccounts,
    pub book: &'a mut Book,
    pub fence: Fence,
    pub now: Moment,
}

impl Ranges<'_> {
    /// Gives every range of the ledger, once that is up to date.
    pub fn admit(
        mut self,
        sources: &[Given<'_>],
        directory: &Directory,
        findings: &mut Vec<Finding>,
    ) -> Result<Vec<SubidRange>, AdmitError> {
        let rules = self.rules;
        let are_given = sources.iter().any(|it| !it.tables.subids.is_empty());
        if !are_given && rules.subids.pool.is_none() && self.book.notes.subids.is_empty() {
            return Ok(Vec::new());
        }
        self.follow_owners();
        let real_ids = self.real_ids(directory);
        let claims = Claims {
            rules,
            real_ids: &real_ids,
        };
        let (ledger, mut claimed) = (&mut self.book.notes.subids, HashSet::default());
        for source in sources {
            claimed.extend(claims.settle(source, ledger, findings));
        }
        let entitled = entitled(rules, directory, findings);
        let mut lacking = put_in_force(ledger, &entitled, &claimed, rules.subids.pool.is_some());
        lacking.retain(|it| !it.is_parked_at(self.now));
        if let Some(pool) = rules.subids.pool.as_ref().filter(|_| !lacking.is_empty()) {
            let spans = self.take(&pool.0, &lacking, sources, &real_ids)?;
            let fault = match self.book.notes.awaits_import {
                true => SubidFault::AwaitsImport,
                false => SubidFault::PoolFull,
            };
            let problem = Problem::Subids(fault.into());
            let left_out = lacking[spans.len()..].iter();
            findings.extend(
                left_out.map(|it| Finding::new(Kind::User, it.name.as_str(), problem.clone())),
            );
            let given = lacking.iter().zip(spans).map(|(user, span)| SubidRange {
                uids: span,
                gids: span,
                uid: user.uid.get(),
                name: user.name.as_str().into(),
                is_from_source: false,
                is_in_force: true,
            });
            self.book.notes.subids.overrule(given.collect());
        }
        let mut rows = self.book.notes.subids.held.clone();
        rows.sort_unstable();
        Ok(rows)
    }

    /// Through renames and renumberings.
    fn follow_owners(&mut self) {
        let (users, by_id) = (&self.book.users, self.book.users.by_id());
        for range in &mut self.book.notes.subids.held {
            if let Some(holder) = by_id.get(range.uid).next().map(|it| &users[it]) {
                (range.uid, range.name) = (holder.id, holder.name.to_string());
            }
        }
    }

    fn real_ids(&self, directory: &Directory) -> Vec<u32> {
        let users = directory
            .users
            .iter()
            .flat_map(|it| [it.uid.get(), it.gid.get()]);
        let groups = directory.groups.iter().filter_map(|it| it.identity.gid());
        let gids = groups.chain(self.rules.primary_gid).map(Gid::get);
        let mut ids = Vec::from_iter(
            users
                .chain(gids)
                .chain(self.book.real_ids())
                .chain(self.local.ids()),
        );
        ids.sort_unstable();
        ids
    }

    /// As many as there are, up to one for each of these users.
    fn take(
        &self,
        pool: &RangeInclusive<u32>,
        users: &[&User],
        sources: &[Given<'_>],
        real_ids: &[u32],
    ) -> Result<Vec<Span>, AdmitError> {
        let notes = &self.book.notes;
        match (notes.awaits_import, users) {
            // No cache has told what the lost ledger gave out, so all would lose their ranges.
            (true, [first, ..]) if notes.subids.is_empty() => {
                return Err(AdmitError::AwaitsImport(first.name.as_str().into()));
            }
            (true, _) => return Ok(Vec::new()),
            (false, _) => {}
        }
        let released = HashSet::from_iter(
            notes
                .subids
                .released
                .iter()
                .flat_map(|it| it.spans())
                .map(Span::ids),
        );
        let claimed = sources
            .iter()
            .flat_map(|it| &it.tables.subids)
            .filter_map(|it| it.spans);
        let spans = claimed
            .chain(notes.subids.held.iter().map(SubidRange::spans))
            .flatten();
        let ids = real_ids
            .iter()
            .chain(&self.fence.ids_seen)
            .chain(&notes.spent);
        // A range that was just released is still in SUP's part of this host's files.
        let local = self
            .local
            .subids
            .iter()
            .filter(|it| !released.contains(*it));
        let mut taken = Vec::from_iter(
            spans
                .map(Span::ids)
                .chain(ids.map(|&id| id..=id))
                .chain(local.cloned()),
        );

        // FreeIPA knows nothing of the pool, and gives out its own from the bottom.
        let is_from_the_top = sources.iter().any(|it| it.tables.gives_subids);
        let free = |taken, count| {
            let free = pool::free_spans(pool, self.rules.subids.size, taken);
            match is_from_the_top {
                true => Vec::from_iter(free.rev().take(count)),
                false => Vec::from_iter(free.take(count)),
            }
        };
        let mut spans = free(taken.iter().cloned().chain(released).collect(), users.len());
        taken.extend(spans.iter().map(|it| it.ids()));
        spans.extend(free(taken, users.len() - spans.len()));
        Ok(spans)
    }
}

/// In name order. A parked user keeps their range, and each node leaves it out.
fn entitled<'a>(
    rules: &Accounts,
    directory: &'a Directory,
    findings: &mut Vec<Finding>,
) -> Vec<&'a User> {
    let users = directory
        .users
        .iter()
        .zip(0..)
        .filter(|it| it.0.standing != Standing::Left);
    let Some(names) = &rules.subids.groups else {
        return users.map(|it| it.0).collect();
    };
    let mut roots = Vec::new();
    for name in names {
        let meant = rules.group_meant_by(name);
        let root = directory.groups.iter().zip(0..).find(|(it, _)| {
            it.may_grant && !it.is_refused() && fold_case(it.identity.name()) == fold_case(&meant)
        });
        match root {
            Some((_, place)) => roots.push(place),
            None => findings.push(Finding::new(
                Kind::Group,
                name,
                Problem::Subids(SubidFault::UnknownGroup.into()),
            )),
        }
    }
    let (mut members, mut gids) = (HashSet::<u32>::default(), HashSet::default());
    for group in nesting::within(directory, roots, Reach::Grant(&|_| true)) {
        members.extend(&group.members);
        gids.extend(group.identity.gid());
    }
    let users = users.filter(|(user, place)| members.contains(place) || gids.contains(&user.gid));
    users.map(|it| it.0).collect()
}

/// Gives those of the `entitled` who are left with none.
fn put_in_force<'a>(
    ledger: &mut Subids,
    entitled: &[&'a User],
    claimed: &HashSet<Span>,
    has_pool: bool,
) -> Vec<&'a User> {
    let mut is_served = HashMap::from_iter(entitled.iter().map(|it| (it.uid.get(), false)));
    let mut ranges = Vec::from_iter(&mut ledger.held);
    ranges.sort_by_key(|it| (!it.is_from_source, !it.is_in_force));
    for range in ranges {
        range.is_in_force = is_served.get_mut(&range.uid).is_some_and(|is_served| {
            let is_due = match range.is_from_source {
                true => claimed.contains(&range.uids),
                false => has_pool && !*is_served,
            };
            *is_served |= is_due;
            is_due
        });
    }
    let lacking = entitled
        .iter()
        .filter(|it| is_served.get(&it.uid.get()) == Some(&false));
    lacking.copied().collect()
}

/// Whether a user whose account opens may be owed a range, which only a whole admission gives.
pub fn may_lack_range(directory: &Directory, rules: &Accounts, opened: &[u32]) -> bool {
    if opened.is_empty() || rules.subids.pool.is_none() {
        return false;
    }
    let rows = directory.tables.rows::<SubidRange>().unwrap_or_default();
    let served = HashSet::from_iter(rows.iter().filter(|it| it.is_in_force).map(|it| it.uid));
    opened.iter().any(|uid| !served.contains(uid))
}

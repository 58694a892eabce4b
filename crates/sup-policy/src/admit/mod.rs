//! Turns raw records into a `Directory`, leaving out those that fail, and brings the ledger's book
//! up to date. It touches no file, and its result does not depend on the order of the records.
//!
//! Each record is given one value for each field (`alternatives`), checked alone (`check`), found in
//! the ledger (`recognise`), left its old name if it is a leaver's (`retired`), weighed against its
//! rivals (`duplicates`), numbered and named, and at last remembered.

mod admitted;
mod alternatives;
mod candidate;
mod check;
mod claims;
mod digest;
mod duplicates;
mod error;
mod groups;
#[cfg(test)]
mod histories;
mod members;
mod name_mends;
#[cfg(test)]
mod name_mends_tests;
mod naming;
mod numbering;
mod outline;
mod plain_facts;
mod pool;
mod precedent;
mod primary_gid;
mod published_names;
mod recognise;
mod regrouping;
mod remember;
#[cfg(test)]
mod restored_tests;
mod retired;
#[cfg(test)]
mod retired_tests;
mod rivals;
pub mod several;
#[cfg(test)]
mod subids_tests;
pub mod tables;
#[cfg(test)]
mod tests;
mod users;

use foldhash::{HashMap, HashSet};
use sup_model::checked::{Gid, Moment, fold_case};
use sup_model::directory::{Directory, Group, Netgroup, RefusedNames, Standing, User};
use sup_model::findings::{Finding, IdField, Kind, Problem};
use sup_model::origin::Origin;
use sup_model::reason::Reason;
use sup_model::records::{RawNetgroup, RawRecords};
use sup_model::tables::Tables;

use crate::accounts::{Accounts, OnIdMismatch};
use crate::ledger::{Book, Register};
use crate::local_accounts::LocalAccounts;
use candidate::Candidate;
use pool::Pool;
use regrouping::Regrouping;
use rivals::Rivals;
use tables::subids::{Fence, Ranges};

pub use admitted::Admitted;
pub use error::AdmitError;
pub use outline::{Outline, UserDigests};
pub use precedent::Precedent;

/// What a run knows besides the records and the ledger.
pub struct Admission<'a> {
    pub rules: &'a Accounts,
    pub local: &'a LocalAccounts,
    /// Whether the live cache has this uid or gid.
    pub is_published: &'a dyn Fn(u32) -> bool,
    /// Seconds since 1970.
    pub now: i64,
}

impl Admission<'_> {
    pub fn admit(&self, mut raw: RawRecords, book: &mut Book) -> Result<Admitted, AdmitError> {
        let pending = [tables::Pending::take(&mut raw)];
        let fence = Fence::new(&pending, [&raw], book, self.rules);
        let mut admitted = self.admit_people(raw, book, &fence, None)?;
        self.admit_tables(&pending, fence, &mut admitted, book)?;
        Ok(admitted)
    }

    fn admit_tables(
        &self,
        sources: &[tables::Pending],
        fence: Fence,
        admitted: &mut Admitted,
        book: &mut Book,
    ) -> Result<(), AdmitError> {
        let ranges = Ranges {
            rules: self.rules,
            local: self.local,
            book,
            fence,
            now: Moment::of_second(self.now),
        };
        tables::admit(sources, ranges, admitted)
    }

    /// `rivals` are the other sources, if there are any.
    fn admit_people(
        &self,
        mut raw: RawRecords,
        book: &mut Book,
        fence: &Fence,
        rivals: Option<&Rivals<'_>>,
    ) -> Result<Admitted, AdmitError> {
        alternatives::keep_known(&mut raw, book);
        let is_in_use = |id| (self.is_published)(id) || fence.holds(id);
        let (rules, mut findings) = (self.rules, raw.findings);
        let mut pool = rules.id_pool.as_ref().map(|range| {
            let of_users = raw.users.iter().flat_map(|user| [&user.uid, &user.gid]);
            let of_records = of_users.chain(raw.groups.iter().map(|group| &group.gid));
            let in_use = of_records
                .filter_map(|id| id.number())
                .chain(self.local.ids())
                .chain(rules.groups.gids())
                .chain(rules.primary_gid.map(Gid::get));
            Pool::new(range, book, in_use, &is_in_use)
        });
        let unreadable = plain_facts::unreadable(&raw.groups, &findings, rules);
        let regrouping = Regrouping::apply(&mut raw.users, &mut raw.groups, rules, &mut findings);
        let mut users = Vec::from_iter(raw.users.into_iter().map(|user| Candidate {
            has_ended: plain_facts::has_ended(&user, self.now),
            ..check::user(user, rules)
        }));
        let mut groups = Vec::from_iter(
            raw.groups
                .into_iter()
                .map(|group| check::group(group, rules)),
        );
        add_malformed(&mut users, Kind::User, &mut findings);
        add_malformed(&mut groups, Kind::Group, &mut findings);

        let drafts = Self::set_drafts_aside(&mut groups);
        fence.refuse_intruders(&mut groups, |_| None, book);
        fence.refuse_intruders(&mut users, |it| it.gid.map(Gid::get), book);
        let facts = self.settle_groups(&mut groups, &drafts, book, pool.as_mut(), rivals)?;
        let ignored = self.settle_users(&mut users, book, &facts, pool.as_mut(), rivals)?;
        if let Some(rivals) = rivals {
            rivals.give_up_names(IdField::Uid, &users, &mut book.users, self.now);
            rivals.give_up_names(IdField::Gid, &groups, &mut book.groups, self.now);
        }
        book.notes.contested_uids =
            recognise::contested(&users, &book.users, &book.notes.contested_uids);
        let register = rules.ledger.then_some(&book.users);
        let plain = plain_facts::of(&users, &groups, &drafts, register, unreadable);
        let for_nodes = self.for_nodes(&users);
        users.extend(ignored);
        let users = self.finish_users(users, &mut book.users, &facts, &mut findings);
        let groups = self.finish_groups(groups, drafts, &mut book.groups, &mut findings);

        let ((users, user_origins), (mut groups, group_origins)) =
            members::link(users, groups, &mut findings);
        regrouping.keep_memberships((&users, &user_origins), (&mut groups, &group_origins));
        findings.extend(shared_gids(&groups));
        let netgroups = netgroups(raw.netgroups, rivals, &mut findings);
        let reasons = reasons(&findings, &users, &user_origins);
        let mut lineage = book.lineage();
        if rules.gives_ids_or_names() {
            lineage.recent = book.recent_ids();
        }
        Ok(Admitted {
            directory: Directory {
                users,
                groups,
                nesting_depth: rules.group_nesting,
                netgroups,
                tables: Tables::default(),
                refused: RefusedNames {
                    plain,
                    reasons,
                    ..RefusedNames::among(&findings)
                },
                lineage,
                for_nodes,
            },
            user_origins,
            group_origins,
            findings,
        })
    }

    fn stop_at_mismatch<T>(
        &self,
        candidates: &[Candidate<T>],
        kind: Kind,
    ) -> Result<(), AdmitError> {
        if self.rules.on_id_mismatch != OnIdMismatch::Fail {
            return Ok(());
        }
        let first = candidates
            .iter()
            .filter(|it| it.record.is_ok())
            .find_map(|it| {
                let problem = it
                    .warnings
                    .iter()
                    .find(|it| matches!(it, Problem::IdMismatch { .. }))?;
                Some(Finding::new(kind, it.name(), problem.clone()).at(it.origin.clone()))
            });
        first.map_or(Ok(()), |finding| Err(AdmitError::Mismatch(finding.into())))
    }
}

/// A broken line that is all there is of somebody is their refused record, not their departure.
fn add_malformed<T>(candidates: &mut Vec<Candidate<T>>, kind: Kind, findings: &mut Vec<Finding>) {
    let is_broken = |it: &Finding| it.kind == kind && matches!(it.problem, Problem::Malformed(_));
    if !findings.iter().any(is_broken) {
        return;
    }
    let names: HashSet<String> = candidates
        .iter()
        .map(|it| fold_case(it.name()).into())
        .collect();
    let alone = findings.extract_if(.., |it| {
        is_broken(it) && it.origin.is_some() && !names.contains(&*fold_case(&it.name))
    });
    candidates.extend(
        alone.filter_map(|it| Some(Candidate::new(it.origin?, it.name.into(), Err(it.problem)))),
    );
}

fn netgroups(
    raw: Vec<RawNetgroup>,
    rivals: Option<&Rivals<'_>>,
    findings: &mut Vec<Finding>,
) -> Vec<Netgroup> {
    let mut candidates = Vec::from_iter(raw.into_iter().map(check::netgroup));
    duplicates::merge_twins(&mut candidates);
    duplicates::settle_names(&mut candidates, &Register::default(), |it| Some(it.name()));
    rivals.inspect(|it| it.check_netgroups(&mut candidates));
    candidates
        .iter_mut()
        .for_each(|it| it.report(Kind::Netgroup, findings));
    candidates
        .into_iter()
        .filter_map(|it| it.record.ok())
        .collect()
}

fn reasons(findings: &[Finding], users: &[User], origins: &[Option<Origin>]) -> Vec<Reason> {
    let users = users
        .iter()
        .zip(origins)
        .take_while(|_| !findings.is_empty());
    let stand_ins = users.filter(|(user, _)| user.standing == Standing::Refused);
    Reason::among(
        findings,
        stand_ins.filter_map(|(user, origin)| Some((origin.as_ref()?, user.name.as_str()))),
    )
}

fn shared_gids(groups: &[Group]) -> impl Iterator<Item = Finding> {
    let mut lowest_names = HashMap::default();
    groups.iter().filter_map(move |Group { identity, .. }| {
        let (name, gid) = (identity.name(), identity.gid()?);
        let lowest = *lowest_names.entry(gid).or_insert(name);
        let problem = || Problem::SharedGid(gid.get(), lowest.into());
        (lowest != name).then(|| Finding::new(Kind::Group, name, problem()))
    })
}

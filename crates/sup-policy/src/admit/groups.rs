//! Groups, from candidates to verdicts.

use std::cell::LazyCell;

use sup_model::checked::{Gid, GroupName, is_privileged_group};
use sup_model::directory::{GroupIdentity, LONGEST_NAME};
use sup_model::findings::{Finding, IdField, Kind, Problem};

use super::candidate::{Candidate, admissible};
use super::check::GroupDraft;
use super::error::AdmitError;
use super::members::{Entry, UnlinkedGroup};
use super::numbering::Numbering;
use super::pool::Pool;
use super::primary_gid::GroupFacts;
use super::recognise::recognise;
use super::rivals::Rivals;
use super::{Admission, duplicates, published_names, remember};
use crate::ledger::{Book, Register, State};

impl Admission<'_> {
    /// Merges twins, and takes each candidate's draft, so that its members outlast a refusal. A broken
    /// line has none.
    pub(super) fn set_drafts_aside(
        groups: &mut Vec<Candidate<GroupDraft>>,
    ) -> Vec<Option<GroupDraft>> {
        duplicates::merge_twins(groups);
        let drafts = groups.iter_mut().map(|group| {
            let mut draft = std::mem::take(group.record.as_mut().ok()?);
            if let Some(flaw) = draft.flaw.take() {
                group.refuse(*flaw);
            }
            Some(draft)
        });
        drafts.collect()
    }

    pub(super) fn settle_groups(
        &self,
        groups: &mut [Candidate<GroupDraft>],
        drafts: &[Option<GroupDraft>],
        book: &Book,
        mut pool: Option<&mut Pool<'_>>,
        rivals: Option<&Rivals<'_>>,
    ) -> Result<GroupFacts, AdmitError> {
        let register = &book.groups;
        let by_id = register.by_id();
        // Groups may share a gid, so none is contested.
        recognise(groups, register, &by_id, &Default::default());
        published_names::give(groups, |name| self.rules.group_name(name));
        published_names::recognise(groups, register);
        duplicates::settle_stable_ids(groups);
        let tables = &self.rules.groups;
        (groups.iter_mut())
            .filter(|it| tables.keeps_name_from(it.name(), &it.source_name))
            .for_each(|it| it.refuse(Problem::NameOfTable));
        duplicates::settle_names(groups, register, |it| Some(it.name()));
        published_names::protect_grants(groups, self.rules);
        rivals.inspect(|it| it.check_groups(groups, drafts, register));
        let (field, rules, local) = (IdField::Gid, self.rules, self.local);
        Numbering {
            field,
            register,
            by_id: &by_id,
            rules,
            local,
        }
        .decide(groups);
        self.protect_users_own_gids(groups, book);
        self.stop_at_mismatch(groups, Kind::Group)?;

        for group in admissible(groups).filter(|it| it.claimed_id.is_none()) {
            if rules.ignores_source_group(&group.source_name) {
                group.id = None;
            } else if let Err(fault) = GroupName::new(group.name(), rules.allow_numeric_names) {
                group.id = None;
                let why = pool.is_some().then_some(Problem::BadName(fault));
                (group.warnings).extend(why.map(|why| Problem::Unnumbered(why.into())));
            } else if let (None, Some(pool)) = (group.id, &mut pool) {
                match self.name_clash(group.name()) {
                    // With a gid it would be refused, and could no longer grant anything.
                    Some(why) => group.warnings.push(Problem::Unnumbered(why.into())),
                    None => group.id = Some(pool.take(group.name())?),
                }
            }
            // One with no gid is only a label, and the ledger is about ids.
            group.holder = group.holder.filter(|_| group.id.is_some());
        }
        Ok(GroupFacts::new(groups, register))
    }

    fn name_clash(&self, name: &str) -> Option<Problem> {
        if self.rules.shares(name) || self.local.is_free_group_name(name) {
            return None;
        }
        let local = self.local.id_of(IdField::Gid, name);
        Some(local.map_or(Problem::PrivilegedName, |_| Problem::LocalGroupName))
    }

    /// A user with no gid has their uid for one, which the source cannot know. A group that took
    /// that number would open the user's files to its members.
    fn protect_users_own_gids(&self, groups: &mut [Candidate<GroupDraft>], book: &Book) {
        let by_uid = LazyCell::new(|| book.users.by_id());
        for group in admissible(groups) {
            let held = group.holder.map(|place| book.groups[place].id);

            let Some(gid) = group.id.filter(|&gid| Some(gid) != held) else {
                continue;
            };
            let mut users = by_uid.get(gid).map(|place| &book.users[place]);
            let owner = users.find(|user| {
                let profile = user.profile.as_ref();
                profile.is_some_and(|it| it.is_gid_derived && it.gid == gid)
                    && !user.is_called(group.name())
            });
            if let Some(owner) = owner {
                let owner = owner.name.as_str().into();
                group.refuse(Problem::IdHeld(IdField::Gid, gid, owner));
                // Or the user would be refused for having this group's gid.
                (group.id, group.claimed_id) = (None, None);
            }
        }
    }

    pub(super) fn finish_groups(
        &self,
        groups: Vec<Candidate<GroupDraft>>,
        drafts: Vec<Option<GroupDraft>>,
        register: &mut Register,
        findings: &mut Vec<Finding>,
    ) -> Vec<Entry<UnlinkedGroup>> {
        remember::departures(&groups, register, State::Left, self.now);
        let entries = groups.into_iter().zip(drafts).map(|(mut group, draft)| {
            group.report(Kind::Group, findings);
            let posix = GroupName::new(group.name(), true)
                .ok()
                .zip(group.id.and_then(Gid::new));
            let identity = match posix {
                _ if group.record.is_err() => refused(&group, register),
                Some((name, gid)) => {
                    if self.rules.ledger {
                        remember::admitted(&group, gid.get(), None, register, self.now);
                    }
                    GroupIdentity::Posix { name, gid }
                }
                None => GroupIdentity::Label(group.name().into()),
            };
            Entry {
                record: draft.map(|draft| UnlinkedGroup { identity, draft }),
                origin: Some(group.origin),
                handles: group.handles,
                source_name: group.source_name,
                is_stand_in: false,
            }
        });
        entries.collect()
    }
}

fn refused(group: &Candidate<GroupDraft>, register: &Register) -> GroupIdentity {
    let name = Some(group.name()).filter(|it| it.len() <= LONGEST_NAME);
    GroupIdentity::Refused {
        name: name.unwrap_or_default().into(),
        // Its primary members have the ledger's number.
        gid: (group.holder.map(|place| register[place].id)).or(group.claimed_id),
        carries: !is_privileged_group(group.name())
            && !matches!(group.record, Err(Problem::DuplicateStableId(_))),
    }
}

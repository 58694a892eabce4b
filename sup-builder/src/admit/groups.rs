//! Groups, from candidates to verdicts.

use std::collections::{HashMap, HashSet};

use super::candidate::{Candidate, admissible};
use super::check::GroupDraft;
use super::members::{Entry, UnlinkedGroup};
use super::numbering::Numbering;
use super::pool::Pool;
use super::recognise::recognise;
use super::{Admission, AdmitError, duplicates, remember};
use crate::checked::{Gid, GroupName, fold_case};
use crate::directory::GroupIdentity;
use crate::findings::{Finding, IdField, Kind};
use crate::ledger::{Register, State};

/// What users need to know of the groups, the refused ones included.
#[derive(Default)]
pub struct GroupFacts {
    /// Folded, as are those below.
    pub names: HashSet<String>,
    pub names_by_gid: HashMap<u32, Vec<String>>,
    /// From the source's gid to the one that is kept in its place.
    pub kept_gids: HashMap<u32, u32>,
}

impl Admission<'_> {
    pub(super) fn settle_groups(
        &self,
        groups: &mut Vec<Candidate<GroupDraft>>,
        register: &Register,
        mut pool: Option<&mut Pool<'_>>,
    ) -> Result<GroupFacts, AdmitError> {
        duplicates::merge_twins(groups);
        let by_id = register.by_id();
        recognise(groups, register, &by_id);
        duplicates::settle_stable_ids(groups);
        duplicates::settle_names(groups, register, |it| Some(it.name()));
        let (field, rules, local) = (IdField::Gid, self.rules, self.local);
        Numbering {
            field,
            register,
            by_id: &by_id,
            rules,
            local,
        }
        .decide(groups);
        self.stop_at_mismatch(groups, Kind::Group)?;

        for group in admissible(groups).filter(|it| it.claimed_id.is_none()) {
            if GroupName::new(group.name(), rules.allow_numeric_names).is_err() {
                group.id = None;
            } else if let (None, Some(pool)) = (group.id, &mut pool) {
                group.id = Some(pool.take(group.name())?);
            }
            // One with no gid is only a label, and the ledger is about ids.
            group.holder = group.holder.filter(|_| group.id.is_some());
        }
        Ok(facts(groups))
    }

    pub(super) fn finish_groups(
        &self,
        groups: Vec<Candidate<GroupDraft>>,
        register: &mut Register,
        findings: &mut Vec<Finding>,
    ) -> Vec<Entry<UnlinkedGroup>> {
        remember::departures(&groups, register, State::Left, self.now);
        let entries = groups.into_iter().map(|mut group| {
            group.report(Kind::Group, findings);
            let posix = GroupName::new(group.name(), true)
                .ok()
                .zip(group.id.and_then(Gid::new));
            let identity = match posix {
                Some((name, gid)) if group.record.is_ok() => {
                    if self.rules.ledger {
                        remember::admitted(&group, gid.get(), None, register, self.now);
                    }
                    GroupIdentity::Posix { name, gid }
                }
                _ => GroupIdentity::Label(group.name().into()),
            };
            Entry {
                record: group
                    .record
                    .ok()
                    .map(|draft| UnlinkedGroup { identity, draft }),
                origin: Some(group.origin),
                handles: group.handles,
                source_name: group.source_name,
                is_stand_in: false,
            }
        });
        entries.collect()
    }
}

fn facts(groups: &[Candidate<GroupDraft>]) -> GroupFacts {
    let mut facts = GroupFacts::default();
    let published: HashSet<u32> = groups.iter().filter_map(|it| it.id).collect();
    for group in groups {
        let name = fold_case(group.name()).into_owned();
        for gid in [group.claimed_id, group.id].into_iter().flatten() {
            facts
                .names_by_gid
                .entry(gid)
                .or_default()
                .push(name.clone());
        }
        if let Some((claimed, kept)) = group
            .claimed_id
            .zip(group.id)
            .filter(|(it, _)| !published.contains(it))
        {
            facts.kept_gids.entry(claimed).or_insert(kept);
        }
        facts.names.insert(name);
    }
    facts
}

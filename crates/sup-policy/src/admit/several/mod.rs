//! Admits several sources, one after the other in order of priority. Each meets only its own holders
//! in the ledger and resolves only its own members, so all that passes between two is in `rivals`,
//! which refuses, and in `merge`, which lets members join.

mod heirs;
mod merge;
mod part;
mod shelves;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::mem;

use foldhash::HashSet;
use sup_cache::Grant;
use sup_model::directory::{Directory, GroupIdentity};
use sup_model::findings::Kind;
use sup_model::records::{Projects, RawRecords};

use super::claims::Claims;
use super::rivals::{Granting, Rivals};
use super::tables::Pending;
use super::tables::subids::Fence;
use super::{Admission, AdmitError, Admitted};
use crate::ledger::{Book, Holdings, Name};
use shelves::Shelves;

pub use part::Part;

/// After one of these, the book is half updated and must be dropped.
#[derive(Debug)]
pub enum SourcesError {
    /// The source at this place has no records, and its people cannot be done without.
    Unread(usize),
    /// With the place of the source, if it is one's doing.
    Admit(Option<usize>, AdmitError),
}

impl Admission<'_> {
    /// `parts` are in order of priority. `granting` are the names that the site's settings give
    /// something to.
    pub fn admit_sources<'g>(
        &self,
        parts: &[Part<'_>],
        granting: impl Iterator<Item = (Kind, &'g str, Grant)>,
        book: &mut Book,
    ) -> Result<(Admitted, Projects), SourcesError> {
        let granting = self.granting(granting);
        let order = heirs::settle(parts, book).map_err(SourcesError::Unread)?;
        let mut taken_ids = ids_in_use(parts, book);
        let mut shelves = Shelves::take(book, &order, self.now);
        let mut claims = Claims::default();
        for (place, name) in order.iter().enumerate() {
            (shelves.of(place))
                .for_each(|(field, row)| claims.note_holder(name, field, &row.holder));
        }
        let mut records = Vec::from_iter(parts.iter().map(Part::marked_records));
        let tables =
            |it: &mut Option<_>| Pending::take(it.as_mut().unwrap_or(&mut RawRecords::default()));
        let mut pending = Vec::from_iter(records.iter_mut().map(tables));
        let fence = Fence::new(&pending, records.iter().flatten(), book, self.rules);
        let (mut all, mut projects) = (Admitted::default(), Projects::new());
        let contested = mem::take(&mut book.notes.contested_uids);
        let mut contested_now = BTreeSet::new();
        for (place, name) in order.iter().enumerate() {
            let part = parts.iter().enumerate().find(|it| it.1.rules.name == *name);
            let rules = part.map_or(self.rules, |it| &it.1.rules.accounts);
            // One that is removed has no records, so its people leave.
            let raw = part.map_or(Some(RawRecords::default()), |(at, _)| {
                pending[at].keep_netgroups(|it| claims.owner_of_name(Kind::Netgroup, it).is_none());
                records[at].take()
            });
            let known = book.notes.sources.remove(name);
            let (is_known, mut own) = (known.is_some(), known.unwrap_or_default());
            book.notes.contested_uids.clone_from(&contested);
            let admitted = shelves.lend(place, book, &mut own, |book, own| {
                let rivals = part.map(|(at, part)| Rivals {
                    source: part.rules,
                    own,
                    claims: &claims,
                    granting: (at > 0).then_some(&granting),
                });
                let admission = Admission {
                    rules,
                    is_published: &|id| taken_ids.contains(&id) || (self.is_published)(id),
                    ..*self
                };
                raw.map(|raw| admission.admit_people(raw, book, &fence, rivals.as_ref()))
            });
            let admitted = admitted.transpose();
            let admitted = admitted.map_err(|it| SourcesError::Admit(part.map(|it| it.0), it))?;
            contested_now.append(&mut book.notes.contested_uids);
            taken_ids.extend(own.uids.iter().chain(&own.gids));
            let is_read = admitted.is_some();
            if let Some(mut admitted) = admitted {
                match part.and_then(|it| it.1.records) {
                    Some(records) => {
                        note_names(&mut own, &admitted.directory);
                        if place > 0 && claims.unread.is_none() {
                            own.passed_over = passed_over(&granting, &admitted.directory);
                        }
                        own.behind = order[..place].iter().cloned().collect();
                        for (group, project) in &records.projects {
                            let group = rules.spelling.affixed(group.into());
                            if claims.owner_of_name(Kind::Group, &group).is_none() {
                                projects.insert(group.into(), project.clone());
                            }
                        }
                    }
                    None => admitted.findings.clear(),
                }
                let earlier = (all.directory.groups.len(), all.findings.len());
                merge::add(&mut all, admitted, &claims);
                claims.add_verdicts(
                    name,
                    &all.directory.groups[earlier.0..],
                    &all.findings[earlier.1..],
                );
            } else {
                claims.unread.get_or_insert(name);
            }
            // Only the sources after it have a use for this.
            if place + 1 < order.len() {
                claims.add_ledger(name, book, &own, rules);
                (part.and_then(|it| it.1.records))
                    .inspect(|it| claims.add_records(name, it, rules));
            }
            shelves.take_back(place, book);
            if is_read || is_known {
                book.notes.sources.insert(name.clone(), own);
            }
        }
        shelves.put_back(book, self.now);
        book.notes.contested_uids = contested_now;
        merge::finish(&mut all);
        all.directory.nesting_depth = self.rules.group_nesting;
        all.directory.for_nodes.primary_gid = self.rules.primary_gid;
        all.directory.lineage = book.lineage();
        if parts
            .iter()
            .any(|it| it.rules.accounts.gives_ids_or_names())
        {
            all.directory.lineage.recent = book.recent_ids();
        }
        (self.admit_tables(&pending, fence, &mut all, book))
            .map_err(|it| SourcesError::Admit(None, it))?;
        Ok((all, projects))
    }

    /// A local account that is shared gives all that it has.
    fn granting<'g>(&self, named: impl Iterator<Item = (Kind, &'g str, Grant)>) -> Granting {
        let mut granting = Granting::default();
        let mut note = |kind, name: &str, grant: Grant| {
            let most = granting.entry(Name::new(kind, name)).or_insert(grant);
            *most = grant.max(*most);
        };
        named.for_each(|(kind, name, grant)| note(kind, name, grant));
        for name in &self.rules.share_local {
            note(Kind::User, name, Grant::Sudo);
            note(Kind::Group, name, Grant::Sudo);
        }
        granting
    }
}

/// The pool must give none of them, whichever source draws first.
fn ids_in_use(parts: &[Part<'_>], book: &Book) -> HashSet<u32> {
    let mut ids = HashSet::from_iter(book.holders().flat_map(|(_, it)| it.ids()));
    for part in parts {
        ids.extend(part.rules.accounts.groups.gids());
        let users = part.records.iter().flat_map(|it| &it.users);
        let groups = part.records.iter().flat_map(|it| &it.groups);
        let raw = users
            .flat_map(|it| [&it.uid, &it.gid])
            .chain(groups.map(|it| &it.gid));
        ids.extend(raw.filter_map(|it| it.number()));
    }
    ids
}

fn note_names(own: &mut Holdings, directory: &Directory) {
    let groups = directory.groups.iter().map(|it| &it.identity);
    let labels = groups.filter(|it| matches!(it, GroupIdentity::Label(_)));
    (own.names).extend(labels.map(|it| Name::new(Kind::Group, it.name())));
    let netgroups = directory.netgroups.iter();
    (own.names).extend(netgroups.map(|it| Name::new(Kind::Netgroup, it.name.as_str())));
}

/// A record that is refused for a flaw of its own has been there all the same.
fn passed_over(granting: &Granting, directory: &Directory) -> BTreeSet<Name> {
    let mut names = BTreeSet::from_iter(granting.keys().cloned());
    let users = directory.users.iter().map(|it| it.name.as_str());
    for name in users.chain(directory.refused.users.iter().map(|it| &**it)) {
        names.remove(&Name::new(Kind::User, name));
    }
    let groups = directory.groups.iter().filter(|it| !it.is_refused());
    for name in
        (groups.map(|it| it.identity.name())).chain(directory.refused.groups.iter().map(|it| &**it))
    {
        names.remove(&Name::new(Kind::Group, name));
    }
    names
}

//! A short way through `admit` for the change that is most urgent: somebody is disabled, or has
//! another expiry, shell or key. None of those bears on anybody else or on the ledger, so the last
//! directory is patched. For any other change, or any doubt, all records are admitted again.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use sup_model::directory::{Directory, Standing, User};
use sup_model::findings::{Finding, Problem};
use sup_model::records::RawUser;

use super::Admitted;
use super::check;
use super::outline::{Outline, digest};
use super::retired::before_deletion;
use crate::accounts::{Accounts, NamePolicy};
use crate::ledger::Book;

/// What is kept of an admission, beside its directory.
#[derive(Clone, Serialize, Deserialize)]
pub struct Precedent {
    frame: u64,
    /// Those of the outline, in its order.
    users: Vec<u64>,
    /// For each user in the directory, the digest of their origin, or 0 if anything was said of them.
    origins: Vec<u64>,
    /// Those that a run shows.
    findings: Vec<Finding>,
}

/// Whether it is neither shown nor sent to nodes.
fn leaves_no_trace(problem: &Problem) -> bool {
    matches!(problem, Problem::Barred(_)) && !problem.is_news_to_a_node()
}

impl Precedent {
    /// `None` unless the same records would be admitted in the same way again.
    pub fn of(outline: Outline, admitted: &Admitted, book: &Book) -> Option<Self> {
        let findings = || (admitted.findings.iter()).filter(|it| !leaves_no_trace(&it.problem));
        let is_said_once = |it: &Finding| matches!(it.problem, Problem::NameReused(_));
        if !book.has_only_grown() || findings().any(is_said_once) {
            return None;
        }
        let remarked = HashSet::from_iter(findings().filter_map(|it| it.origin.as_ref()));
        let users = admitted.directory.users.iter().zip(&admitted.user_origins);
        let origins = users.map(|(user, origin)| {
            let is_admitted = matches!(user.standing, Standing::Active | Standing::Inactive);
            let origin = (origin.as_ref()).filter(|it| is_admitted && !remarked.contains(it));
            origin.map_or(0, digest)
        });
        let mut shown = Vec::from_iter(findings().cloned());
        shown.retain_mut(|it| it.fit_to_run(false));
        let precedent = Self {
            frame: outline.frame,
            users: Vec::new(),
            origins: origins.collect(),
            findings: shown,
        };
        Some(precedent.with_users_of(&outline))
    }

    /// After a patch.
    pub fn with_users_of(mut self, outline: &Outline) -> Self {
        self.users = outline.users.iter().map(|it| it.0).collect();
        self
    }

    /// Each user who has changed, with their place in the directory. `None` if a patch will not do.
    pub fn changes<'a>(
        &self,
        outline: &Outline,
        users: &'a [RawUser],
    ) -> Option<Vec<(usize, &'a RawUser)>> {
        (outline.frame == self.frame).then_some(())?;
        let differing =
            (outline.users.iter().zip(&self.users)).filter(|(now, then)| now.0 != **then);
        let changed = differing.map(|(now, _)| users.get(now.1));
        let changed = changed.collect::<Option<Vec<_>>>()?;

        // Two records that are alike may merge or part over any field.
        let names = HashSet::from_iter(changed.iter().map(|it| &it.name));
        let origins = HashSet::from_iter(changed.iter().map(|it| &it.origin));
        let is_alike = |it: &&RawUser| names.contains(&it.name) || origins.contains(&it.origin);
        let counts = [
            names.len(),
            origins.len(),
            users.iter().filter(is_alike).count(),
        ];
        (counts == [changed.len(); 3]).then_some(())?;

        let sought = HashMap::from_iter(changed.iter().map(|it| (digest(&it.origin), *it)));
        let places = self.origins.iter().enumerate();
        let found = Vec::from_iter(places.filter_map(|(at, it)| Some((at, *sought.get(it)?))));
        (found.len() == changed.len()).then_some(found)
    }

    /// `directory` must be the one that this was kept with, and `rules` those of then. It has no origins.
    pub fn patch(
        &self,
        mut directory: Directory,
        changes: &[(usize, &RawUser)],
        rules: &Accounts,
    ) -> Option<Admitted> {
        for &(place, raw) in changes {
            let user = directory.users.get_mut(place)?;
            let has_default_shell = patch_user(user, raw, rules)?;
            let unjudged = &mut directory.for_nodes.unjudged_shells;
            match has_default_shell && rules.shell_lists.is_some() {
                true => unjudged.insert(user.uid),
                false => unjudged.remove(&user.uid),
            };
        }
        Some(Admitted {
            directory,
            user_origins: Vec::new(),
            group_origins: Vec::new(),
            findings: self.findings.clone(),
        })
    }
}

/// Gives whether they have the default shell.
fn patch_user(user: &mut User, raw: &RawUser, rules: &Accounts) -> Option<bool> {
    // A leaver's name that was moved aside is followed or not, as their standing is.
    let has_own_name = rules.names != NamePolicy::Attribute
        || rules.spelling.published(&raw.name) == user.name.as_str();
    let checked = check::user(raw.clone(), rules);
    let is_plain = has_own_name
        && before_deletion(&raw.name).is_none()
        && raw.alternatives.is_empty()
        && checked.warnings.iter().all(leaves_no_trace);
    let draft = checked.record.ok().filter(|_| is_plain)?;
    user.standing = draft.standing();
    (user.expiry, user.shell, user.keys) = (draft.expiry, draft.shell, draft.keys);
    Some(draft.has_default_shell)
}

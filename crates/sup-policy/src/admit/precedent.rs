//! A short way through `admit` for the change that is most urgent: somebody is disabled, or has
//! another expiry, shell or key. None of those bears on anybody else or on the ledger, so the last
//! directory is patched. For any other change, or any doubt, all records are admitted again.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use sup_io::parallel;
use sup_model::checked::Moment;
use sup_model::directory::{Directory, Standing, User};
use sup_model::findings::{Finding, Problem};
use sup_model::records::RawUser;

use super::admitted::Admitted;
use super::check;
use super::digest::digest;
use super::outline::{self, Outline};
use super::retired::before_deletion;
use super::tables::subids::may_lack_range;
use crate::accounts::{Accounts, NamePolicy};
use crate::ledger::Book;

/// What is kept of an admission, beside its directory.
#[derive(Clone, Serialize, Deserialize)]
pub struct Precedent {
    frame: u64,
    /// Those of the outline, in its order.
    users: Vec<(u64, u64)>,
    /// For each user in the directory, the digest of their origin, or 0 if they cannot be patched.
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
        let remarked = findings().filter_map(|it| it.origin.as_ref().map(digest));
        let remarked = HashSet::from_iter(remarked.chain(outline.alike));
        let origins = parallel::map(&admitted.user_origins, |it| it.as_ref().map(digest));
        let users = admitted.directory.users.iter().zip(origins);
        let origins = users.map(|(user, origin)| {
            let is_admitted = matches!(user.standing, Standing::Active | Standing::Inactive);
            (origin.filter(|it| is_admitted && !remarked.contains(it))).unwrap_or(0)
        });
        let mut shown = Vec::from_iter(findings().cloned());
        shown.retain_mut(|it| it.fit_to_run(false));
        Some(Self {
            frame: outline.frame,
            users: outline.users.iter().map(|it| it.0).collect(),
            origins: origins.collect(),
            findings: shown,
        })
    }

    /// Those of a whole read who have changed. `None` if anything else has.
    pub fn changed<'a>(&self, outline: &Outline, users: &'a [RawUser]) -> Option<Vec<&'a RawUser>> {
        (outline.frame == self.frame).then_some(())?;
        let pairs = outline.users.iter().zip(&self.users);
        let differing = pairs.filter(|(now, then)| now.0 != **then);
        differing.map(|(now, _)| users.get(now.1)).collect()
    }

    /// Notes these records in place of their earlier ones, and gives each with its place in the
    /// directory. After `None`, a patch will not do, and this is of no further use.
    pub fn take_in<'a>(
        &mut self,
        changed: &[&'a RawUser],
        now: Moment,
    ) -> Option<Vec<(usize, &'a RawUser)>> {
        for user in changed {
            let digests = outline::user(user, now)?;
            let place = self.users.binary_search_by_key(&digests.0, |it| it.0);
            self.users[place.ok()?] = digests;
        }
        let sought = HashMap::from_iter(changed.iter().map(|it| (digest(&it.origin), *it)));
        let places = self.origins.iter().enumerate();
        let found = Vec::from_iter(places.filter_map(|(at, it)| Some((at, *sought.get(it)?))));
        ([sought.len(), found.len()] == [changed.len(); 2]).then_some(found)
    }

    /// `directory` must be the one that this was kept with, and `rules` those of then.
    pub fn patch(
        &self,
        mut directory: Directory,
        changes: &[(usize, &RawUser)],
        rules: &Accounts,
    ) -> Option<Admitted> {
        let mut opened = Vec::new();
        for &(place, raw) in changes {
            let user = directory.users.get_mut(place)?;
            let before = (user.standing, user.expiry);
            let has_default_shell = patch_user(user, raw, rules)?;
            if user.standing == Standing::Active && before != (user.standing, user.expiry) {
                opened.push(user.uid.get());
            }
            let unjudged = &mut directory.for_nodes.unjudged_shells;
            match has_default_shell && rules.shell_lists.is_some() {
                true => unjudged.insert(user.uid),
                false => unjudged.remove(&user.uid),
            };
        }
        (!may_lack_range(&directory, rules, &opened)).then(|| Admitted {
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

//! Who is parked although the guard refuses the run. The source has said of each that they are
//! disabled or expired, which a wrong filter or a lost group does not bring about.

use foldhash::{HashMap, HashSet};
use sup_cache::{Cache, Grant};
use sup_model::checked::{Moment, fold_case};
use sup_model::directory::{Directory, Standing, User};
use sup_model::overrides::{Effect, Override, Overrides};

use super::limits::Guard;
use super::window::Window;
use crate::plan::Loss;

/// A run that the guard has refused.
pub struct Stalemate<'a> {
    pub refused: &'a Directory,
    pub live: &'a Cache<'a>,
    /// What the services follow, where that is not `live`.
    pub cluster: Option<&'a Cache<'a>>,
    /// On a publisher, what the nodes have.
    pub sent: Option<&'a Directory>,
    pub overrides: &'a Overrides,
    pub window: Option<&'a Window>,
    pub now: Moment,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Disabled,
    Expired,
}

impl Guard {
    /// Nobody, if they are too many. All who have passed since the last approved run count, so
    /// that a mass change cannot trickle through.
    pub fn disabled_that_pass(&self, stalemate: &Stalemate<'_>) -> Vec<Override> {
        let Stalemate { refused, now, .. } = *stalemate;
        let marked = (refused.users.iter()).filter_map(|it| Some((it, stalemate.mark(it)?)));
        let marked = HashMap::from_iter(marked.map(|it| (it.0.uid.get(), it)));
        let pushed = stalemate.window.into_iter().flat_map(Window::shut_out);
        let earlier = pushed.filter(|uid| marked.contains_key(uid));
        let earlier = HashSet::from_iter(earlier.chain(stalemate.overrides.passed_the_guard()));

        let scopes = stalemate.active_in_each_scope();
        let is_due = |uid: &u32| !earlier.contains(uid) && scopes.iter().any(|it| it.contains(uid));
        let is_within_bounds = |uids: &Vec<u32>| {
            scopes.iter().all(|active| {
                let gone = earlier.iter().filter(|it| !active.contains(it)).count();
                let lost = earlier.len() + uids.iter().filter(|it| active.contains(it)).count();
                let before = active.len() + gone;
                !self.max_removed.is_exceeded_by(Loss { before, lost })
            })
        };
        // The end of a term must not hold up one account that is disabled, nor the other way round.
        let choices = [None, Some(Mark::Disabled), Some(Mark::Expired)].map(|only| {
            let chosen = marked
                .iter()
                .filter(|it| only.is_none_or(|only| only == it.1.1));
            Vec::from_iter(chosen.map(|it| *it.0).filter(is_due))
        });
        let mut passing = choices.into_iter().filter(|it| !it.is_empty());
        let mut uids = passing.find(is_within_bounds).unwrap_or_default();
        uids.sort_unstable();
        let disable = |uid| Override::new(marked[&uid].0.name.as_str(), uid, Effect::Disabled, now);
        uids.into_iter().map(disable).collect()
    }
}

impl Stalemate<'_> {
    fn mark(&self, user: &User) -> Option<Mark> {
        let ended = &self.refused.refused.plain.ended_users;
        match user.standing {
            Standing::Inactive => Some(Mark::Disabled),
            Standing::Active => user.is_parked_at(self.now).then_some(Mark::Expired),
            Standing::Refused if ended.contains(&*fold_case(user.name.as_str())) => {
                Some(Mark::Disabled)
            }
            Standing::Refused | Standing::Left => None,
        }
    }

    /// The uids that are not parked in each view and, on a publisher, those in its snapshot. A
    /// locked person counts, or `unlock` would let in somebody whom the source has disabled.
    fn active_in_each_scope(&self) -> Vec<HashSet<u32>> {
        let in_view = |cache: &Cache<'_>| {
            let users = cache.users().iter().flatten();
            let active =
                users.filter(|it| cache.account(it).is_ok_and(|it| it.grant != Grant::Parked));
            let locked = self.overrides.iter().filter(|it| it.effect.is_lock());
            HashSet::from_iter(active.map(|it| it.uid()).chain(locked.map(|it| it.uid)))
        };
        let elsewhere = self.sent.map(|sent| {
            let active = sent.users.iter().filter(|it| !it.is_parked_at(self.now));
            active.map(|it| it.uid.get()).collect()
        });
        let views = [self.live].into_iter().chain(self.cluster);
        views.map(in_view).chain(elsewhere).collect()
    }
}

//! Groups within groups. Nothing here recurses, so depth is no limit, and cycles do no harm.
//! A subgroup whose place fails `counts` is passed over, with all that is within it.

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::directory::{Group, GroupIndex, UserIndex};

/// A cache of 4 GiB holds about twice as many.
const MOST_MEMBERSHIPS: usize = 100_000_000;
/// So few members are worth listing even for a group that is not published.
const FEW: usize = 64;

#[derive(Debug, thiserror::Error)]
#[error(
    "with nested groups flattened there would be more than {MOST_MEMBERSHIPS} memberships. Look \
     for a large group that is nested in many others, and take it out of them"
)]
pub struct TooManyMemberships;

type Members = Rc<[UserIndex]>;

/// The members of each group that `is_published`, with those of its subgroups at any depth:
/// ascending, once each. The others may be left empty.
pub fn flatten(
    groups: &[Group],
    counts: impl Fn(usize) -> bool,
    is_published: impl Fn(usize) -> bool,
) -> Result<Vec<Members>, TooManyMemberships> {
    let mut graph = DiGraph::<(), ()>::new();
    groups.iter().for_each(|_| _ = graph.add_node(()));
    for (group, parent) in groups.iter().zip(0..) {
        graph.extend_with_edges(subgroups(group, &counts).map(|child| (parent, child)));
    }
    let users = groups.iter().filter_map(|it| it.members.last()).max();
    let mut flattening = Flattening {
        groups,
        counts,
        lists: vec![None; groups.len()],
        seen_groups: Seen::new(groups.len()),
        seen_users: Seen::new(users.map_or(0, |last| *last as usize + 1)),
    };

    // The groups of a cycle all have the same members. Subgroups come before their parents.
    let mut total = 0;
    for cycle in kosaraju_scc(&graph) {
        let cycle = Vec::from_iter(cycle.into_iter().map(NodeIndex::index));
        let published = cycle.iter().filter(|it| is_published(**it)).count();
        let list = match published {
            0 => flattening.if_cheap(&cycle),
            _ => Some(flattening.of(&cycle)),
        };
        total += published * list.as_ref().map_or(0, |it| it.len());
        if total > MOST_MEMBERSHIPS {
            return Err(TooManyMemberships);
        }
        cycle
            .iter()
            .for_each(|&it| flattening.lists[it].clone_from(&list));
    }
    Ok(flattening
        .lists
        .into_iter()
        .map(Option::unwrap_or_default)
        .collect())
}

struct Flattening<'a, F> {
    groups: &'a [Group],
    counts: F,
    lists: Vec<Option<Members>>,
    seen_groups: Seen,
    seen_users: Seen,
}

/// Lists whose union is a group's members.
#[derive(Default)]
struct Parts<'a> {
    direct: Vec<&'a [UserIndex]>,
    /// Once each.
    flattened: Vec<Members>,
}

impl Parts<'_> {
    fn all(&self) -> impl Iterator<Item = &[UserIndex]> {
        self.direct
            .iter()
            .copied()
            .chain(self.flattened.iter().map(|it| &**it))
    }

    fn len(&self) -> usize {
        self.all().map(<[_]>::len).sum()
    }
}

impl<'a, F: Fn(usize) -> bool> Flattening<'a, F> {
    /// Merging the subgroups' lists is quick for a deep chain, and slow for a wide diamond, where they
    /// all repeat one another. Walking down to the direct members is the reverse. So the walk is tried
    /// for as long as the merge would take.
    fn of(&mut self, cycle: &[usize]) -> Members {
        let merge = self.parts(cycle, true, usize::MAX).unwrap_or_default();
        let longest = merge.all().map(<[_]>::len).max().unwrap_or(0);
        let is_wasteful = merge.flattened.len() > 1 && merge.len() > 2 * longest;
        let walk = is_wasteful
            .then(|| self.parts(cycle, false, merge.len()))
            .flatten();
        self.union(walk.as_ref().unwrap_or(&merge), &merge.flattened)
    }

    /// A list for each group of a long chain would take room that nothing published calls for. One
    /// that is short or shared spares the walk through it.
    fn if_cheap(&mut self, cycle: &[usize]) -> Option<Members> {
        let own: usize = cycle
            .iter()
            .map(|&it| 1 + self.groups[it].subgroups.len())
            .sum();
        let parts = self.parts(cycle, true, own + FEW)?;
        let is_shared = parts.direct.is_empty() && parts.flattened.len() == 1;
        (is_shared || parts.len() <= FEW).then(|| self.union(&parts, &parts.flattened))
    }

    /// `None` after so many steps, each of which is a group, a link or a direct member.
    fn parts(
        &mut self,
        cycle: &[usize],
        stops_at_lists: bool,
        mut steps: usize,
    ) -> Option<Parts<'a>> {
        let (mut parts, mut lists) = (Parts::default(), HashSet::default());
        let mut waiting = cycle.to_vec();
        self.seen_groups.forget();
        waiting.retain(|&it| self.seen_groups.is_new(it));
        while let Some(index) = waiting.pop() {
            let group = &self.groups[index];
            if let Some(list) = self.lists[index].as_ref().filter(|_| stops_at_lists) {
                if !list.is_empty() && lists.insert(list.as_ptr()) {
                    parts.flattened.push(list.clone());
                }
                continue;
            }
            steps = steps.checked_sub(1 + group.subgroups.len() + group.members.len())?;
            parts
                .direct
                .extend(Some(&group.members[..]).filter(|it| !it.is_empty()));
            let children = subgroups(group, &self.counts).map(|it| it as usize);
            waiting.extend(children.filter(|&it| self.seen_groups.is_new(it)));
        }
        Some(parts)
    }

    /// One of the `subsets` that turns out to be the whole is shared.
    fn union(&mut self, parts: &Parts<'_>, subsets: &[Members]) -> Members {
        match (&parts.direct[..], &parts.flattened[..]) {
            ([], [only]) => return only.clone(),
            ([only], []) if subsets.is_empty() => return (*only).into(),
            _ => self.seen_users.forget(),
        }
        let members = parts.all().flatten().copied();
        let mut members = Vec::from_iter(members.filter(|&it| self.seen_users.is_new(it as usize)));
        let whole = subsets.iter().find(|it| it.len() == members.len());
        whole.cloned().unwrap_or_else(|| {
            // It merges the runs that are in order already.
            members.sort();
            members.into()
        })
    }
}

/// A set of places that is emptied in constant time.
struct Seen {
    rounds: Vec<u32>,
    round: u32,
}

impl Seen {
    fn new(places: usize) -> Self {
        Self {
            rounds: vec![0; places],
            round: 0,
        }
    }

    fn forget(&mut self) {
        self.round += 1;
    }

    fn is_new(&mut self, place: usize) -> bool {
        std::mem::replace(&mut self.rounds[place], self.round) != self.round
    }
}

/// The `roots` and every group within them, once each.
pub fn within(
    groups: &[Group],
    mut roots: Vec<GroupIndex>,
    counts: impl Fn(usize) -> bool,
) -> impl Iterator<Item = &Group> {
    let mut seen = vec![false; groups.len()];
    std::iter::from_fn(move || {
        loop {
            let index = roots.pop()? as usize;
            if !std::mem::replace(&mut seen[index], true) {
                roots.extend(subgroups(&groups[index], &counts));
                return Some(&groups[index]);
            }
        }
    })
}

/// The shortest chain of nested groups from `root` down to a goal.
pub fn route(
    groups: &[Group],
    root: GroupIndex,
    counts: impl Fn(usize) -> bool,
    is_goal: impl Fn(&Group) -> bool,
) -> Option<Vec<GroupIndex>> {
    let mut parents = HashMap::from_iter([(root, None)]);
    let mut queue = VecDeque::from([root]);
    while let Some(index) = queue.pop_front() {
        let group = &groups[index as usize];
        if is_goal(group) {
            let mut chain = Vec::from_iter(std::iter::successors(Some(index), |it| parents[it]));
            chain.reverse();
            return Some(chain);
        }
        for child in subgroups(group, &counts) {
            parents.entry(child).or_insert_with(|| {
                queue.push_back(child);
                Some(index)
            });
        }
    }
    None
}

fn subgroups(group: &Group, counts: impl Fn(usize) -> bool) -> impl Iterator<Item = GroupIndex> {
    group
        .subgroups
        .iter()
        .copied()
        .filter(move |&child| counts(child as usize))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::directory::GroupIdentity;

    fn group(members: &[UserIndex], subgroups: &[GroupIndex]) -> Group {
        Group {
            identity: GroupIdentity::Label("g".into()),
            may_grant: true,
            members: members.into(),
            subgroups: subgroups.into(),
        }
    }

    #[test]
    fn a_cycle_shares_its_members_and_passes_them_up_but_not_down() {
        let groups = [
            group(&[9], &[1]),
            group(&[1], &[2]),
            group(&[2], &[1, 3]),
            group(&[3], &[3]),
        ];
        let flattened: Vec<Vec<_>> = flatten(&groups, |_| true, |_| true)
            .unwrap()
            .iter()
            .map(|m| m.to_vec())
            .collect();
        assert_eq!(flattened, [&[1, 2, 3, 9][..], &[1, 2, 3], &[1, 2, 3], &[3]]);
        assert_eq!(within(&groups, vec![1], |_| true).count(), 3);
    }

    #[test]
    fn a_very_deep_chain_does_not_exhaust_the_stack() {
        let mut groups: Vec<_> = (1..100_000).map(|next| group(&[], &[next])).collect();
        groups.push(group(&[7], &[]));
        assert_eq!(*flatten(&groups, |_| true, |_| true).unwrap()[0], [7]);
    }

    #[test]
    fn any_nesting_gives_what_a_plain_walk_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let (count, most_members, links) = (rng.u32(1..40), rng.usize(1..90), rng.usize(1..8));
            let mut some = |most, range: std::ops::Range<u32>| {
                let picks = (0..rng.usize(..most)).filter_map(|_| rng.choice(range.clone()));
                Vec::from_iter(std::collections::BTreeSet::from_iter(picks))
            };
            let first_child = |parent| if links == 2 { 0 } else { parent };
            let groups = Vec::from_iter((0..count).map(|it| {
                group(
                    &some(most_members, 0..200),
                    &some(links + 1, first_child(it)..count),
                )
            }));
            let (counts, is_published) = (|it: usize| it % 7 != 5, |it: usize| it % 7 < 3);
            let flattened = flatten(&groups, counts, is_published).unwrap();
            for root in (0..count).filter(|it| is_published(*it as usize)) {
                let plain = within(&groups, vec![root], counts).flat_map(|it| &it.members);
                assert!(
                    std::collections::BTreeSet::from_iter(plain)
                        .into_iter()
                        .eq(&*flattened[root as usize])
                );
            }
        }
    }

    #[test]
    fn a_chain_that_is_not_published_takes_no_list_for_each_link() {
        let groups = Vec::from_iter((0..50_000).map(|it| group(&[it], &[(it + 1).min(49_999)])));
        let flattened = flatten(&groups, |_| true, |it| it == 0).unwrap();
        assert_eq!(flattened[0].len(), 50_000);
        assert!(flattened.iter().map(|it| it.len()).sum::<usize>() < 60_000);
    }
}

//! Every group's members at once.

use std::rc::Rc;

use foldhash::HashSet;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::walk::{MOST_MEMBERSHIPS, Reach, Seen, TooManyMemberships, Walk};
use crate::directory::{Directory, Group, UserIndex};

/// So few members are worth listing even for a group that is not published.
const FEW: usize = 64;

type Members = Rc<[UserIndex]>;

/// The members of each group that `is_published`, with those of its subgroups: ascending, once
/// each. The others may be left empty.
pub fn flatten(
    directory: &Directory,
    counts: impl Fn(usize) -> bool,
    is_published: impl Fn(usize) -> bool,
) -> Result<Vec<Members>, TooManyMemberships> {
    let reach = Reach::Grant(&counts);
    if directory.nesting_depth.is_none() {
        return at_any_depth(&directory.groups, reach, is_published);
    }
    // A subgroup's list goes a link deeper than its parent may, so no list can be reused.
    let mut walk = Walk::new(directory, reach);
    let lists = directory.groups.iter().zip(0..).map(|(_, place)| {
        walk.start(is_published(place as usize).then_some(place));
        walk.members(|_| true).map(Members::from)
    });
    lists.collect()
}

fn at_any_depth(
    groups: &[Group],
    reach: Reach<'_>,
    is_published: impl Fn(usize) -> bool,
) -> Result<Vec<Members>, TooManyMemberships> {
    let mut graph = DiGraph::<(), ()>::new();
    groups.iter().for_each(|_| _ = graph.add_node(()));
    for (group, parent) in groups.iter().zip(0..) {
        let children = reach.subgroups(group, groups);
        graph.extend_with_edges(children.map(|child| (parent, child)));
    }
    let users = groups.iter().filter_map(|it| it.members.last()).max();
    let mut flattening = Flattening {
        groups,
        reach,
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

struct Flattening<'a> {
    groups: &'a [Group],
    reach: Reach<'a>,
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

impl<'a> Flattening<'a> {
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
            let children = self
                .reach
                .subgroups(group, self.groups)
                .map(|it| it as usize);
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

//! Groups within groups. Nothing here recurses, so depth is no limit, and cycles do no harm.
//! A subgroup whose place fails `counts` is passed over, with all that is within it.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::directory::{Group, GroupIndex, UserIndex};

/// Each group's members with those of its subgroups at any depth: ascending, once each.
pub fn flatten(groups: &[Group], counts: impl Fn(usize) -> bool) -> Vec<Rc<[UserIndex]>> {
    let mut graph = DiGraph::<(), ()>::new();
    groups.iter().for_each(|_| _ = graph.add_node(()));
    for (group, parent) in groups.iter().zip(0..) {
        graph.extend_with_edges(subgroups(group, &counts).map(|child| (parent, child)));
    }

    // The groups of a cycle all have the same members. Subgroups come before their parents.
    let mut flattened: Vec<Rc<[UserIndex]>> = vec![Rc::default(); groups.len()];
    for cycle in kosaraju_scc(&graph) {
        let mut members = Vec::new();
        for group in cycle.iter().map(|node| &groups[node.index()]) {
            members.extend(&group.members);
            for child in subgroups(group, &counts) {
                members.extend(&*flattened[child as usize]);
            }
        }
        members.sort_unstable();
        members.dedup();
        let members: Rc<[UserIndex]> = members.into();
        for index in cycle.into_iter().map(NodeIndex::index) {
            flattened[index] = Rc::clone(&members);
        }
    }
    flattened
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
    let mut parents = HashMap::from([(root, None)]);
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
        let flattened: Vec<Vec<_>> = flatten(&groups, |_| true)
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
        assert_eq!(*flatten(&groups, |_| true)[0], [7]);
    }
}

//! The way down from some groups to those within them, the nearest first.

use crate::directory::{Directory, Group, GroupIndex, UserIndex};

/// A cache of 4 GiB holds about twice as many.
pub const MOST_MEMBERSHIPS: usize = 100_000_000;

#[derive(Debug, thiserror::Error)]
#[error(
    "with nested groups flattened there would be more than {MOST_MEMBERSHIPS} memberships. Look \
     for a large group that is nested in many others, and take it out of them"
)]
pub struct TooManyMemberships;

/// Which links are followed.
#[derive(Clone, Copy)]
pub enum Reach<'a> {
    /// Those that make somebody a member on a node. It is told whether the group at a place
    /// [counts](Group::counts) there: a privileged one that does not gives nobody anything.
    Grant(&'a dyn Fn(usize) -> bool),
    /// All: also those to a group that carries nobody, and those below the directory's
    /// `nesting_depth`. A denial goes that far, since those may be the people who are meant.
    AnyDepth,
}

impl Reach<'_> {
    pub(super) fn subgroups(
        self,
        group: &Group,
        groups: &[Group],
    ) -> impl Iterator<Item = GroupIndex> {
        let children = group.subgroups.iter().copied();
        children.filter(move |&place| {
            let Self::Grant(counts) = self else {
                return true;
            };
            let child = &groups[place as usize];
            child.carries() && (counts(place as usize) || !child.is_privileged())
        })
    }
}

/// The `roots` and every group within them, once each.
pub fn within<'a>(
    directory: &'a Directory,
    roots: Vec<GroupIndex>,
    reach: Reach<'_>,
) -> impl Iterator<Item = &'a Group> + use<'a> {
    let mut walk = Walk::new(directory, reach);
    walk.start(roots);
    (walk.steps.into_iter()).map(|step| &directory.groups[step.place as usize])
}

/// The shortest chain of nested groups from `root` down to a goal.
pub fn route(
    directory: &Directory,
    root: GroupIndex,
    reach: Reach<'_>,
    is_goal: impl Fn(&Group) -> bool,
) -> Option<Vec<GroupIndex>> {
    let mut walk = Walk::new(directory, reach);
    walk.start([root]);
    let goal = walk.found().position(|(_, group)| is_goal(group))?;
    let way_up = std::iter::successors(Some(goal), |&it| walk.steps[it].parent);
    let mut chain = Vec::from_iter(way_up.map(|it| walk.steps[it].place));
    chain.reverse();
    Some(chain)
}

/// It can be started again and again, at a cost that depends only on what it finds.
pub struct Walk<'a> {
    groups: &'a [Group],
    reach: Reach<'a>,
    depth: u32,
    seen: Seen,
    steps: Vec<Step>,
    is_cut: bool,
    /// The links and members of all starts so far.
    work: usize,
}

#[derive(Clone, Copy)]
struct Step {
    place: GroupIndex,
    links: u32,
    /// A place in `Walk::steps`.
    parent: Option<usize>,
}

impl<'a> Walk<'a> {
    pub fn new(directory: &'a Directory, reach: Reach<'a>) -> Self {
        let depth = directory
            .nesting_depth
            .filter(|_| !matches!(reach, Reach::AnyDepth));
        Self {
            groups: &directory.groups,
            reach,
            depth: depth.unwrap_or(u32::MAX),
            seen: Seen::new(directory.groups.len()),
            steps: Vec::new(),
            is_cut: false,
            work: 0,
        }
    }

    pub fn start(&mut self, roots: impl IntoIterator<Item = GroupIndex>) {
        self.seen.forget();
        self.steps.clear();
        self.is_cut = false;
        (roots.into_iter()).for_each(|root| self.visit(root, 0, None));
        let (groups, mut next) = (self.groups, 0);
        while let Some(&Step { place, links, .. }) = self.steps.get(next) {
            let group = &groups[place as usize];
            self.work = self.work.saturating_add(group.subgroups.len());
            for child in self.reach.subgroups(group, groups) {
                self.visit(child, links + 1, Some(next));
            }
            next += 1;
        }
    }

    fn visit(&mut self, place: GroupIndex, links: u32, parent: Option<usize>) {
        if !self.seen.is_new(place as usize) {
            return;
        }
        match links <= self.depth {
            true => self.steps.push(Step {
                place,
                links,
                parent,
            }),
            false => self.is_cut = true,
        }
    }

    /// The roots first.
    pub fn found(&self) -> impl Iterator<Item = (GroupIndex, &'a Group)> {
        let groups = self.groups;
        (self.steps.iter()).map(move |step| (step.place, &groups[step.place as usize]))
    }

    /// Whether the depth kept it from a group.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// Those of the groups that it found and that are wanted: ascending, once each.
    pub fn members(
        &mut self,
        is_wanted: impl Fn(&Group) -> bool,
    ) -> Result<Vec<UserIndex>, TooManyMemberships> {
        let mut members = Vec::new();
        for (_, group) in self.found().filter(|(_, group)| is_wanted(group)) {
            members.extend(&group.members);
        }
        self.work = self.work.saturating_add(members.len());
        if self.work > MOST_MEMBERSHIPS {
            return Err(TooManyMemberships);
        }
        // It merges the runs that are in order already.
        members.sort();
        members.dedup();
        Ok(members)
    }
}

/// A set of places that is emptied in constant time.
pub struct Seen {
    rounds: Vec<u32>,
    round: u32,
}

impl Seen {
    pub fn new(places: usize) -> Self {
        Self {
            rounds: vec![0; places],
            round: 0,
        }
    }

    pub fn forget(&mut self) {
        self.round += 1;
    }

    pub fn is_new(&mut self, place: usize) -> bool {
        std::mem::replace(&mut self.rounds[place], self.round) != self.round
    }
}

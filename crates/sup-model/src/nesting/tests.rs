use std::collections::BTreeSet;

use super::*;
use crate::directory::{Directory, Group, GroupIdentity, GroupIndex, UserIndex};

pub const GRANT: Reach<'_> = Reach::Grant(&|_| true);

pub fn group(members: &[UserIndex], subgroups: &[GroupIndex]) -> Group {
    Group {
        identity: GroupIdentity::Label("g".into()),
        may_grant: true,
        members: members.into(),
        subgroups: subgroups.into(),
    }
}

pub fn refused(carries: bool) -> GroupIdentity {
    GroupIdentity::Refused {
        name: "a:b".into(),
        gid: Some(5),
        carries,
    }
}

fn directory(groups: impl Into<Vec<Group>>, nesting_depth: Option<u32>) -> Directory {
    Directory {
        groups: groups.into(),
        nesting_depth,
        ..Directory::default()
    }
}

fn lists(directory: &Directory) -> Vec<Vec<UserIndex>> {
    let flattened = flatten(directory, |_| true, |_| true).unwrap();
    flattened.iter().map(|it| it.to_vec()).collect()
}

#[test]
fn a_cycle_shares_its_members_and_passes_them_up_but_not_down() {
    let groups = [
        group(&[9], &[1]),
        group(&[1], &[2]),
        group(&[2], &[1, 3]),
        group(&[3], &[3]),
    ];
    let site = directory(groups, None);
    assert_eq!(
        lists(&site),
        [&[1, 2, 3, 9][..], &[1, 2, 3], &[1, 2, 3], &[3]]
    );
    assert_eq!(within(&site, vec![1], GRANT).count(), 3);
}

#[test]
fn the_depth_counts_links_by_the_shortest_way() {
    let groups = [
        group(&[0], &[1, 2]),
        group(&[1], &[2]),
        group(&[2], &[3]),
        group(&[3], &[4]),
        group(&[4], &[]),
    ];
    let at = |depth| directory(groups.clone(), Some(depth));
    assert_eq!(lists(&at(0)), [[0], [1], [2], [3], [4]]);
    assert_eq!(lists(&at(2))[..2], [&[0, 1, 2, 3][..], &[1, 2, 3]]);
    let to_last = |reach| route(&at(2), 0, reach, |it| it.members == [4]);
    assert_eq!(to_last(Reach::Grant(&|_| true)), None);
    assert_eq!(to_last(Reach::AnyDepth), Some(vec![0, 2, 3, 4]));
}

#[test]
fn a_group_that_carries_nobody_still_passes_a_denial_on() {
    let mut groups = [group(&[], &[1]), group(&[1], &[2]), group(&[2], &[])];
    for (carries, members) in [(true, &[1, 2][..]), (false, &[])] {
        groups[1].identity = refused(carries);
        let site = directory(groups.clone(), None);
        assert_eq!(lists(&site)[0], members);
        assert_eq!(within(&site, vec![0], Reach::AnyDepth).count(), 3);
    }
}

#[test]
fn a_very_deep_chain_does_not_exhaust_the_stack() {
    let mut groups: Vec<_> = (1..100_000).map(|next| group(&[], &[next])).collect();
    groups.push(group(&[7], &[]));
    assert_eq!(lists(&directory(groups, None))[0], [7]);
}

#[test]
fn any_nesting_gives_what_a_plain_walk_does() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let (count, most_members, links) = (rng.u32(1..40), rng.usize(1..90), rng.usize(1..8));
        let mut some = |most, range: std::ops::Range<u32>| {
            let picks = (0..rng.usize(..most)).filter_map(|_| rng.choice(range.clone()));
            Vec::from_iter(BTreeSet::from_iter(picks))
        };
        let first_child = |parent| if links == 2 { 0 } else { parent };
        let mut groups = Vec::from_iter((0..count).map(|it| {
            group(
                &some(most_members, 0..200),
                &some(links + 1, first_child(it)..count),
            )
        }));
        (groups.iter_mut().skip(5).step_by(7)).for_each(|it| it.identity = refused(false));
        let (site, is_published) = (directory(groups, None), |it: usize| it % 7 < 3);
        let flattened = flatten(&site, |_| true, is_published).unwrap();
        for root in (0..count).filter(|it| is_published(*it as usize)) {
            let plain = within(&site, vec![root], GRANT).flat_map(|it| &it.members);
            assert!((BTreeSet::from_iter(plain).into_iter()).eq(&*flattened[root as usize]));
        }
    }
}

#[test]
fn a_chain_that_is_not_published_takes_no_list_for_each_link() {
    let groups = Vec::from_iter((0..50_000).map(|it| group(&[it], &[(it + 1).min(49_999)])));
    let flattened = flatten(&directory(groups, None), |_| true, |it| it == 0).unwrap();
    assert_eq!(flattened[0].len(), 50_000);
    assert!(flattened.iter().map(|it| it.len()).sum::<usize>() < 60_000);
}

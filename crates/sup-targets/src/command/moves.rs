//! Orders renames and moves so that each finds its new name and home free.

use std::collections::HashMap;

use super::event::{Account, Step};

/// An account as it was, and as it is.
pub type Move = (Account, Account);

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Untouched,
    Waiting,
    Aside,
    Done,
}

/// Where people take each other's places in a circle, one of them first steps aside.
pub fn in_order(moves: &[Move]) -> Vec<Step> {
    let vacated = |field: fn(&Account) -> &str| {
        let places = moves.iter().zip(0..);
        let changing = places.filter(|((old, new), _)| field(old) != field(new));
        HashMap::<&str, usize>::from_iter(changing.map(|((old, _), place)| (field(old), place)))
    };
    let (names, homes) = (vacated(|it| &it.name), vacated(|it| &it.home));
    let (mut progress, mut steps) = (vec![Progress::Untouched; moves.len()], Vec::new());
    for first in 0..moves.len() {
        let mut stack = Vec::from_iter((progress[first] == Progress::Untouched).then_some(first));
        while let Some(&mover) = stack.last() {
            if progress[mover] == Progress::Untouched {
                progress[mover] = Progress::Waiting;
            }
            let (old, new) = &moves[mover];
            let holders = [names.get(new.name.as_str()), homes.get(new.home.as_str())];
            let is_in_the_way =
                |it: &usize| matches!(progress[*it], Progress::Untouched | Progress::Waiting);
            match holders.into_iter().flatten().copied().find(is_in_the_way) {
                Some(holder) if progress[holder] == Progress::Untouched => stack.push(holder),
                Some(holder) => {
                    let from = moves[holder].0.clone();
                    steps.push(Step::of_move(from, aside(&moves[holder]), true));
                    progress[holder] = Progress::Aside;
                }
                None => {
                    let from = match progress[mover] {
                        Progress::Aside => aside(&moves[mover]),
                        _ => old.clone(),
                    };
                    steps.push(Step::of_move(from, new.clone(), false));
                    progress[mover] = Progress::Done;
                    stack.pop();
                }
            }
        }
    }
    steps
}

fn aside((old, new): &Move) -> Account {
    let (mut aside, ending) = (old.clone(), format!(".sup-{}", old.uid));
    if old.name != new.name {
        aside.name.push_str(&ending);
    }
    if old.home != new.home {
        aside.home = format!("{}{ending}", old.home.trim_end_matches('/')).into();
    }
    aside
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::event::Kind;
    use super::*;

    fn accounts(names: &[u32], homes: &[u32]) -> Vec<Account> {
        let account = |((name, home), uid)| Account {
            name: format!("u{name}").into(),
            uid,
            gid: uid,
            home: format!("/home/u{home}").into(),
        };
        names.iter().zip(homes).zip(0..6).map(account).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..Default::default() })]

        #[test]
        fn no_step_takes_a_name_or_home_that_is_in_use(
            names in Just(Vec::from_iter(0..8)).prop_shuffle(),
            homes in Just(Vec::from_iter(0..8)).prop_shuffle(),
        ) {
            let (plain, wanted) = (Vec::from_iter(0..8), accounts(&names, &homes));
            let mut held = accounts(&plain, &plain);
            let pairs = held.iter().cloned().zip(wanted.iter().cloned());
            for Step { kind, account } in in_order(&Vec::from_iter(pairs.filter(|it| it.0 != it.1))) {
                let (Kind::Rename { old, .. } | Kind::Change { old, .. }) = kind else {
                    panic!("{kind:?}");
                };
                let mut others = held.iter().filter(|it| it.uid != account.uid);
                prop_assert!(others.all(|it| it.name != account.name && it.home != account.home));
                prop_assert_eq!(std::mem::replace(&mut held[old.uid as usize], account), old);
            }
            prop_assert_eq!(held, wanted);
        }
    }
}

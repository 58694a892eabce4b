//! The figures are those of docs/operations/guard.md.

use std::time::Duration;

use proptest::prelude::*;
use sup_cache::Counts;
use sup_model::findings::{Finding, Kind, Problem};

use super::{Circumstances, Excused, Guard, Mode, Objection, Parking, Proposal, Refusal, Window};
use crate::fixtures::{seeded, settings};
use crate::plan::{Impact, Loss, Parked};

const HOUR: Duration = Duration::from_secs(3600);
const NOW: i64 = 1_800_000_000;
const KINDS: [&str; 7] = [
    "active users",
    "groups",
    "memberships",
    "keys",
    "netgroups",
    "expiry dates",
    "nologin shells",
];

fn loss_of(kind: &str, lost: usize, before: usize) -> Impact {
    let of = |name| match name == kind {
        true => Loss { before, lost },
        false => Loss { before, lost: 0 },
    };
    let [
        active_users,
        groups,
        memberships,
        keys,
        netgroups,
        expiry_dates,
        nologin_shells,
    ] = KINDS.map(of);
    Impact {
        active_users,
        groups,
        memberships,
        keys,
        netgroups,
        expiry_dates,
        nologin_shells,
        ..Impact::default()
    }
}

fn leavers(lost: usize, before: usize) -> Impact {
    loss_of("active users", lost, before)
}

/// The first `count` of the uids below `parked` return.
fn returns(count: u32, parked: u32, active: usize) -> Impact {
    let parked = (0..parked).map(|uid| Parked {
        uid,
        returns: uid < count,
    });
    Impact {
        parked: parked.collect(),
        ..leavers(0, active)
    }
}

fn too_many_returns(returns: usize, parked: usize) -> Objection {
    Objection::TooManyReturns {
        returns,
        parked,
        limit: 20,
    }
}

fn new_sudoers(added: usize, before: usize) -> Impact {
    Impact {
        sudoers_added: added,
        sudoers_before: before,
        ..Impact::default()
    }
}

fn too_many(what: &'static str, lost: usize, before: usize) -> Objection {
    Objection::TooManyLost {
        what,
        lost,
        before,
        limit: 20,
    }
}

fn over_window(objection: Objection) -> Objection {
    Objection::OverWindow(HOUR, objection.into())
}

#[derive(Debug, PartialEq)]
enum Outcome {
    /// With the objections that were overruled.
    Approved(Vec<Objection>),
    Refused(Refusal, Vec<Objection>),
}

const PASSES: Outcome = Outcome::Approved(Vec::new());

fn refused(objection: Objection) -> Outcome {
    Outcome::Refused(Refusal::Objections, vec![objection])
}

/// A run, but for its impact on this host's cache.
#[derive(Default)]
struct Run<'a> {
    toml: &'a str,
    leaves_no_users: bool,
    is_same: bool,
    findings: &'a [Finding],
    own_part: Option<fn() -> Impact>,
    elsewhere: Option<fn() -> Impact>,
    window: Option<&'a Window>,
    mode: Mode,
}

impl Run<'_> {
    fn judge(&self, impact: Impact) -> Outcome {
        let mut proposal = Proposal::keeping(Counts::default());
        (proposal.is_same, proposal.plan.impact) = (self.is_same, impact);
        let circumstances = Circumstances {
            of_sources: &[],
            passed: &[],
            current_users: usize::from(!self.leaves_no_users),
            findings: self.findings,
            parking: &Parking::default(),
            excused: &Excused::default(),
            own_part: &|_| self.own_part.map(|it| it()),
            impact_elsewhere: &|| self.elsewhere.map(|it| it()),
            cluster: None,
            window: self.window,
        };
        let guard = settings(self.toml, Guard::read).unwrap();
        match guard.judge(proposal, &circumstances, self.mode) {
            Ok(approved) => Outcome::Approved(approved.overruled),
            Err(refused) => Outcome::Refused(refused.reason, refused.objections),
        }
    }
}

fn within(window: &Window) -> Run<'_> {
    Run {
        window: Some(window),
        ..Run::default()
    }
}

fn window_after(impact: Impact) -> Window {
    let mut window = Window::default();
    window.note_published(&impact, NOW);
    window
}

#[test]
fn a_loss_is_refused_only_above_both_ten_and_a_fifth() {
    for kind in KINDS {
        for (before, most) in [
            (11, 10),
            (30, 10),
            (54, 10),
            (55, 11),
            (59, 11),
            (1000, 200),
        ] {
            let judge = |lost| Run::default().judge(loss_of(kind, lost, before));
            assert_eq!(judge(most), PASSES, "{most} of {before} {kind}");
            assert_eq!(judge(most + 1), refused(too_many(kind, most + 1, before)));
        }
    }
}

#[test]
fn max_removed_percent_moves_the_share_but_not_the_ten() {
    for (percent, lost, passes) in [
        (0, 10, true),
        (0, 11, false),
        (50, 500, true),
        (50, 501, false),
        (99, 991, false),
        (100, 1000, true),
    ] {
        let run = Run {
            toml: &format!("guard.max_removed_percent = {percent}"),
            ..Run::default()
        };
        let outcome = run.judge(leavers(lost, 1000));
        assert_eq!(outcome == PASSES, passes, "{lost} at {percent}%");
    }
    assert!(settings("guard.max_removed_percent = 101", Guard::read).is_err());
}

#[test]
fn returns_are_refused_above_ten_and_a_fifth_of_the_parked_or_of_the_active() {
    for (most, parked, active) in [(10, 12, 988), (20, 100, 900), (25, 10_000, 100)] {
        let judge = |count| Run::default().judge(returns(count, parked, active));
        assert_eq!(judge(most), PASSES);
        assert_eq!(
            judge(most + 1),
            refused(too_many_returns(most as usize + 1, parked as usize))
        );
    }
    let unlimited = Run {
        toml: "guard.max_removed_percent = 100",
        ..Run::default()
    };
    assert_eq!(unlimited.judge(returns(500, 500, 1)), PASSES);
}

#[test]
fn returns_add_up_unless_they_undo_what_the_window_took() {
    let window = window_after(returns(6, 30, 100));
    assert_eq!(
        within(&window).judge(returns(6, 24, 106)),
        refused(over_window(too_many_returns(12, 30)))
    );

    let mut window = window_after(Impact {
        shut_out: (0..200).collect(),
        ..leavers(200, 1000)
    });
    window.note_refusal();
    let tomorrow = NOW + 24 * 3600;
    window.note_published(&Impact::default(), tomorrow);
    window.advance(HOUR, tomorrow + 3600);
    assert_eq!(within(&window).judge(returns(200, 200, 800)), PASSES);
    assert_eq!(
        within(&window).judge(returns(211, 211, 800)),
        refused(too_many_returns(11, 11))
    );
    window.advance(HOUR, tomorrow + 3601);
    assert_ne!(within(&window).judge(returns(200, 200, 800)), PASSES);
}

#[test]
fn a_node_leaves_returns_to_the_publisher_but_not_the_groups_that_it_shares() {
    let node = Run {
        own_part: Some(|| new_sudoers(0, 1)),
        ..Run::default()
    };
    assert_eq!(node.judge(returns(50, 50, 50)), PASSES);
    assert_eq!(node.judge(new_sudoers(11, 1)), PASSES);
    let objection = Objection::TooManySudoers {
        added: 11,
        before: 1,
    };
    assert_eq!(
        node.judge(Impact {
            sudoers_added_by_group: 11,
            ..new_sudoers(11, 1)
        }),
        refused(Objection::WithRootGroups(objection.into()))
    );
}

#[test]
fn more_than_ten_new_sudoers_are_refused_unless_they_are_the_first() {
    let judge = |added, before| Run::default().judge(new_sudoers(added, before));
    assert_eq!(judge(10, 1), PASSES);
    assert_eq!(judge(500, 0), PASSES);
    for before in [1, 1000] {
        let objection = Objection::TooManySudoers { added: 11, before };
        assert_eq!(judge(11, before), refused(objection));
    }
}

#[test]
fn the_last_user_cannot_go_but_an_empty_cache_may_stay_empty() {
    let mut run = Run {
        toml: "guard.max_removed_percent = 100",
        leaves_no_users: true,
        ..Run::default()
    };
    assert_eq!(run.judge(leavers(1, 1)), refused(Objection::NoUsers));
    assert_eq!(run.judge(Impact::default()), refused(Objection::NoUsers));
    run.is_same = true;
    assert_eq!(run.judge(Impact::default()), PASSES);
}

#[test]
fn force_overrules_every_objection_and_names_each() {
    let mut run = Run {
        leaves_no_users: true,
        ..Run::default()
    };
    let impact = || Impact {
        keys: loss_of("keys", 40, 40).keys,
        ..leavers(30, 30)
    };
    let all = vec![
        Objection::NoUsers,
        too_many("active users", 30, 30),
        too_many("keys", 40, 40),
    ];
    let unforced = Outcome::Refused(Refusal::Objections, all.clone());
    assert_eq!(run.judge(impact()), unforced);
    run.mode.force = true;
    assert_eq!(run.judge(impact()), Outcome::Approved(all));
}

#[test]
fn strict_stops_at_a_refused_record_even_with_force_but_not_at_a_warning() {
    let stopped = || Outcome::Refused(Refusal::Strict, Vec::new());
    for (problem, strict, force, expected) in [
        (Problem::LocalName, false, false, PASSES),
        (Problem::LocalName, true, false, stopped()),
        (Problem::LocalName, true, true, stopped()),
        (Problem::CleanedGecos, true, false, PASSES),
    ] {
        let run = Run {
            findings: &[Finding::new(Kind::User, "a", problem)],
            mode: Mode { force, strict },
            ..Run::default()
        };
        assert_eq!(run.judge(Impact::default()), expected);
    }
}

#[test]
fn a_node_answers_only_for_its_own_part_and_for_its_last_user() {
    let judge = |own_part, leaves_no_users| {
        let run = Run {
            own_part,
            leaves_no_users,
            ..Run::default()
        };
        run.judge(leavers(90, 100))
    };
    assert_eq!(judge(Some(|| leavers(20, 100)), false), PASSES);
    assert_eq!(
        judge(Some(|| leavers(21, 100)), false),
        refused(too_many("active users", 21, 100))
    );
    assert_eq!(
        judge(Some(Impact::default), true),
        refused(Objection::NoUsers)
    );
    let without_state = judge(None, false);
    assert_eq!(without_state, refused(too_many("active users", 90, 100)));
}

#[test]
fn a_publisher_answers_for_the_whole_directory_too() {
    let judge = |elsewhere: fn() -> Impact, here| {
        let run = Run {
            elsewhere: Some(elsewhere),
            ..Run::default()
        };
        run.judge(here)
    };
    assert_eq!(judge(|| leavers(200, 1000), leavers(10, 30)), PASSES);
    assert_eq!(
        judge(|| leavers(201, 1000), leavers(0, 30)),
        refused(too_many("active users", 201, 1000))
    );
    assert_eq!(
        judge(|| leavers(11, 1000), leavers(11, 30)),
        refused(too_many("active users", 11, 30))
    );
}

#[test]
fn the_runs_of_a_window_add_up_kind_by_kind() {
    // No provider pushes netgroups.
    for kind in KINDS.into_iter().filter(|it| *it != "netgroups") {
        let window = window_after(loss_of(kind, 199, 1000));
        let judge = |kind, lost| within(&window).judge(loss_of(kind, lost, 801));
        assert_eq!(judge(kind, 1), PASSES);
        assert_eq!(
            judge(kind, 2),
            refused(over_window(too_many(kind, 201, 1000)))
        );
        for other in KINDS.into_iter().filter(|it| *it != kind) {
            assert_eq!(judge(other, 2), PASSES, "{other} after {kind}");
        }
    }
}

#[test]
fn a_run_that_takes_nothing_away_passes_a_window_that_is_full() {
    let window = window_after(leavers(20, 100));
    assert_eq!(within(&window).judge(leavers(0, 30)), PASSES);
}

#[test]
fn new_sudoers_add_up_unless_the_window_began_with_none() {
    let window = window_after(new_sudoers(9, 3));
    assert_eq!(within(&window).judge(new_sudoers(1, 12)), PASSES);
    let (added, before) = (11, 3);
    assert_eq!(
        within(&window).judge(new_sudoers(2, 12)),
        refused(over_window(Objection::TooManySudoers { added, before }))
    );
    let window = window_after(new_sudoers(9, 0));
    assert_eq!(within(&window).judge(new_sudoers(2, 9)), PASSES);
}

#[test]
fn what_a_publisher_has_sent_adds_up_apart_from_its_own_cache() {
    let mut window = Window::default();
    window.note_sent(&leavers(200, 1000), NOW);
    let mut run = within(&window);
    assert_eq!(run.judge(leavers(1, 30)), PASSES);
    run.elsewhere = Some(|| leavers(1, 800));
    assert_eq!(
        run.judge(Impact::default()),
        refused(over_window(too_many("active users", 201, 1000)))
    );
}

#[test]
fn a_run_counts_for_the_length_of_the_window_even_if_the_clock_goes_back() {
    for (seconds, counts) in [(3600, true), (3601, false), (-3600, true), (-3601, false)] {
        let mut window = window_after(leavers(20, 100));
        window.note_sent(&leavers(20, 100), NOW);
        window.advance(HOUR, NOW + seconds);
        let outcome = within(&window).judge(leavers(1, 80));
        assert_eq!(outcome != PASSES, counts, "after {seconds}s");
        assert_eq!(window != Window::default(), counts, "after {seconds}s");
    }
}

#[test]
fn waiting_does_not_end_a_refusal_but_a_run_that_passes_starts_the_count_again() {
    let mut window = window_after(leavers(20, 100));
    window.note_refusal();
    let next_week = NOW + 7 * 24 * 3600;
    window.advance(HOUR, next_week);
    assert_eq!(
        within(&window).judge(leavers(1, 80)),
        refused(over_window(too_many("active users", 21, 100)))
    );
    window.note_published(&leavers(0, 80), next_week);
    assert_eq!(within(&window).judge(leavers(20, 100)), PASSES);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn pushes_within_a_window_take_away_as_much_as_one_run_could(
        users in 100..400usize,
        pushes in prop::collection::vec(1..5usize, 0..25),
    ) {
        let (mut window, mut gone) = (Window::default(), 0);
        for (lost, now) in pushes.into_iter().zip((NOW..).step_by(60)) {
            window.advance(HOUR, now);
            let impact = || leavers(lost, users - gone);
            let passes = within(&window).judge(impact()) == PASSES;
            prop_assert_eq!(passes, gone + lost <= users / 5);
            if !passes {
                break;
            }
            window.note_published(&impact(), now);
            gone += lost;
        }
    }
}

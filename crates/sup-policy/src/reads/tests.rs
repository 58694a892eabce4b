use sup_model::origin::Origin;
use sup_model::records::{Handle, Member, RawGroup, RawId, RawRecords, RawUser};
use sup_model::tables::sudo_rules::{RawSudoRule, Role};

use super::*;

/// Users are `name=uid`, with `!` after a disabled one. Groups are `name:member,member`, and a member
/// that starts with `@` is a handle.
fn read(text: &str) -> RawRecords {
    let mut records = RawRecords::default();
    let handle = |name: &str| Handle(format!("@{name}").into());
    for word in text.split(' ') {
        if let Some((name, uid)) = word.split_once('=') {
            records.users.push(RawUser {
                uid: RawId::parse(uid.trim_end_matches('!')),
                inactive: uid.ends_with('!'),
                handle: Some(handle(name)),
                ..RawUser::new(Origin::Snapshot, name.into())
            });
        } else if let Some((name, members)) = word.split_once(':') {
            let member = |it: &str| match it.strip_prefix('@') {
                Some(name) => Member::Handle(handle(name)),
                None => Member::Name(it.into()),
            };
            records.groups.push(RawGroup {
                alternatives: Vec::new(),
                origin: Origin::Snapshot,
                handle: Some(handle(name)),
                stable_id: None,
                name: name.into(),
                gid: RawId::Missing,
                members: members.split_terminator(',').map(member).collect(),
                may_grant: true,
            });
        }
    }
    records
}

#[track_caller]
fn settles(reads: [&str; 3], expected: &str) {
    let settled = majority(reads.map(read)).unwrap();
    let is_right = Fingerprint::of(&settled) == Fingerprint::of(&read(expected));
    assert!(is_right, "{settled:#?}");
}

#[test]
fn a_fingerprint_ignores_order_and_gecos_and_nothing_that_gives_access() {
    let of = |text| Fingerprint::of(&read(text));
    let usual = of("a=1 b=2 g:a,b h:");
    let mut described = read("b=2 a=1 h: g:b,a");
    described.users[0].gecos = "B".into();
    assert_eq!(Fingerprint::of(&described), usual);
    described.users[0].keys.push("key".into());
    assert_ne!(Fingerprint::of(&described), usual);
    for other in [
        "a=2 b=1 g:a,b h:",
        "a=1 b=2! g:a,b h:",
        "a=1 b=2 g:a h:b",
        "a=1 b=2 g:a,b",
    ] {
        assert_ne!(of(other), usual, "{other}");
    }
}

#[test]
fn each_read_may_be_torn_by_another_rename_and_a_revocation_still_holds() {
    settles(
        [
            "a=1 b=2 c=3 out=4 g:a2,b,c",
            "a2=1 b=2 c=3 out=4 g:a2,b2,c",
            "a2=1 b2=2 c=3 out=4 g:a2,b2,c2",
        ],
        "a2=1 b=2 c=3 out=4 g:a2,b,c",
    );
}

#[test]
fn somebody_who_is_renamed_in_every_read_keeps_their_groups() {
    settles(["a=1 g:b", "b=1 g:c", "c=1 g:d"], "c=1 g:c");
    settles(["a=1 g:@b", "b=1 g:@a", "a=1 g:@b"], "a=1 g:@a");
}

#[test]
fn a_reused_name_gives_its_former_holder_nothing() {
    let torn = "ann=1 sudo:ann";
    settles(
        [torn, "old=1 ann=2 sudo:ann", "old=1 ann=2 new=3 sudo:ann"],
        "old=1 ann=2 sudo:ann",
    );
    settles(["ann=1 sudo:", torn, "old=1 ann=2 sudo:ann"], "ann=1 sudo:");
    settles(["ann=1 x=3 sudo:", "ann=1 sudo:", torn], "ann=1 sudo:");
}

#[test]
fn names_that_are_swapped_again_and_again_settle_nothing() {
    let reads = ["a=1 b=2 sudo:b", "b=1 a=2 sudo:a", "a=1 b=2 sudo:b"];
    assert!(majority(reads.map(read)).is_err());
}

#[test]
fn a_record_that_one_read_skips_or_repeats_is_there_once() {
    let expected = "a=1 b=2 c=3 g:a,b,c,@h h:";
    settles(
        [
            "b=2 c=3 g:a,b,c,@h h:",
            "a=1 c=3 c=3 g:a,b,c,@h h:",
            "a=1 b=2 g:a,b,c,@h",
        ],
        expected,
    );
}

#[test]
fn what_two_reads_take_away_is_gone_and_what_only_the_last_shows_waits() {
    settles(
        [
            "a=1 b=2 c=3 g:a,b,c",
            "a=1! c=3 g:a,c",
            "a=1! c=3! d=4 g:a,d",
        ],
        "a=1! c=3 g:a,c",
    );
}

#[test]
fn a_move_between_groups_leaves_nobody_in_neither() {
    let (before, torn, after) = ("a=1 g:a h:", "a=1 g: h:", "a=1 g: h:a");
    settles([before, torn, after], after);
    settles([before, before, torn], before);
    settles([torn, after, after], after);
}

#[test]
fn those_who_share_a_uid_or_a_name_do_not_get_each_others_groups() {
    let twins = "a=1 b=1 c=2 c=3 g:a h:b,c h:a";
    settles([twins, "b=1 a=1 c=2 c=3 g:a h:b,c h:a", twins], twins);
}

#[test]
fn a_rule_that_one_read_lacks_or_has_otherwise_is_as_the_other_two_have_it() {
    // Each word is a rule's name and its command.
    let rules = |text: &str| {
        let mut records = read("a=1");
        for (name, command) in text.split(' ').filter_map(|it| it.split_once('=')) {
            records.tables.sudo_rules.push(RawSudoRule {
                origin: Origin::Named(name.into()),
                name: name.into(),
                ignores_case: false,
                role: Role {
                    commands: vec![command.into()],
                    ..Role::default()
                },
            });
        }
        records
    };
    let of = |text| Fingerprint::of(&rules(text));
    let whole = "allow=ALL deny=!/bin/sh";
    assert_eq!(of("deny=!/bin/sh allow=ALL"), of(whole));
    for torn in ["allow=ALL", "allow=ALL deny=/bin/sh"] {
        assert_ne!(of(torn), of(whole));
        for reads in [
            [torn, whole, whole],
            [whole, torn, whole],
            [whole, whole, torn],
        ] {
            let settled = majority(reads.map(rules)).unwrap();
            assert_eq!(Fingerprint::of(&settled), of(whole), "{reads:?}");
        }
    }
}

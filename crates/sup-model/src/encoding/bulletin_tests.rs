//! A bulletin in a whole body.

use bincode::config::standard;
use bincode::serde::encode_to_vec;
use sup_io::quota::Quota;

use super::additions::push;
use super::body::{decode, encode, encode_with};
use super::bulletin::Bulletin;
use super::error::DecodeError;
use super::stand_in::StandIn;
use super::user_row::UserRow;
use crate::checked::Moment;
use crate::directory::{Directory, Standing};
use crate::overrides::{Effect, Override};
use crate::standstill::{Cause, Standstill};

const NOW: i64 = 1_893_456_000;
const LOCK: Effect = Effect::Lock { ends_work: true };

/// Their uids start at 2000. The source has disabled di.
fn directory() -> Directory {
    let user = |(name, uid)| {
        let row = UserRow {
            name,
            uid,
            gid: 100,
            gecos: "",
            home: "/home/x",
            shell: "/bin/sh",
            expiry: Some(30_000),
            standing: usize::from(name == "di"),
            has_personal_group: false,
            key_count: 0,
        };
        row.check(&mut &[][..]).unwrap()
    };
    let users = ["ann", "bo", "cy", "di"].into_iter().zip(2000..);
    Directory {
        users: users.map(user).collect(),
        ..Directory::default()
    }
}

fn about(uid: u32, effect: Effect) -> Override {
    Override {
        until: Some(NOW + 60),
        by: "the night shift".into(),
        reason: "a stolen laptop".into(),
        ..Override::new("somebody", uid, effect, Moment::of_second(NOW))
    }
}

/// bo by an earlier uid, di who is disabled anyway, a leaver, and a grant for cy.
fn bulletin() -> Bulletin {
    let nodes = "login[1-2]".parse().ok();
    let list = [
        Override {
            other_uids: [2001].into(),
            ..about(7000, LOCK)
        },
        about(2003, Effect::Disabled),
        about(9000, Effect::Lock { ends_work: false }),
        about(2002, Effect::Grant { sudo: true, nodes }),
    ];
    Bulletin::new(&list, Some(Standstill::new(Cause::Guard, NOW, "a\nb")))
}

fn with(bulletin: &Bulletin, mut plain: Vec<u8>) -> Vec<u8> {
    bulletin.put_into(&mut plain).unwrap();
    plain
}

/// An addition that is cut is skipped, and the overrides come last.
fn parked_without_overrides(plain: &[u8]) -> Vec<String> {
    let contents = decode(&plain[..plain.len() - 1], Quota::AMPLE).unwrap();
    let users = contents.directory.users.into_iter();
    let parked = users.filter(|it| it.standing != Standing::Active);
    parked.map(|it| it.name.as_str().into()).collect()
}

#[test]
fn it_comes_back_beside_the_directory_and_parks_where_it_is_skipped() {
    let plain = with(&bulletin(), encode(&directory(), "").unwrap());
    let read = decode(&plain, Quota::AMPLE).unwrap();
    assert_eq!((read.directory, read.bulletin), (directory(), bulletin()));
    assert_eq!(parked_without_overrides(&plain), ["bo", "di"]);
    let text = String::from_utf8_lossy(&plain);
    assert!(!text.contains("laptop") && !text.contains("night"));
}

#[test]
fn one_takes_the_place_of_another_without_a_trace() {
    let bare = encode(&directory(), "").unwrap();
    let first = with(&bulletin(), bare.clone());
    let next = Bulletin::new(&[about(2000, LOCK)], None);
    assert_eq!(with(&next, first.clone()), with(&next, bare.clone()));
    assert_eq!(with(&Bulletin::default(), first), bare);
}

#[test]
fn a_denial_and_a_lock_are_taken_back_apart() {
    let stand_in = StandIn {
        barred: Vec::new(),
        defaults: String::new(),
        groups: Vec::new(),
        denied: vec![0, 2],
    };
    let bare = encode_with(&stand_in, &directory(), "true defaults").unwrap();
    let locks = Bulletin::new(&[about(2000, LOCK), about(2001, LOCK)], None);
    let plain = with(&locks, bare.clone());
    assert_eq!(decode(&plain, Quota::AMPLE).unwrap().directory, directory());
    assert_eq!(parked_without_overrides(&plain), ["bo", "di"]);
    assert_eq!(with(&Bulletin::default(), plain), bare);
}

fn read_with(addition: &str, content: &[u8]) -> Result<Bulletin, DecodeError> {
    let mut plain = encode(&directory(), "").unwrap();
    push(addition, content, &mut plain).unwrap();
    Ok(decode(&plain, Quota::AMPLE)?.bulletin)
}

#[test]
fn what_breaks_a_rule_is_refused_though_it_is_signed() {
    /// As the format's page has it.
    type Row = (
        &'static str,
        u32,
        Vec<u32>,
        u32,
        Option<&'static str>,
        i64,
        Option<i64>,
    );
    let outcome = |disabled: &[u32], change: fn(&mut Row), cut: usize| {
        let mut row: Row = ("ann", 2000, Vec::new(), 1, None, NOW, Some(NOW + 60));
        change(&mut row);
        let content = encode_to_vec((disabled, row), standard()).unwrap();
        read_with("overrides", &content[..content.len() - cut])
    };
    assert!(outcome(&[3], |_| {}, 0).is_ok());
    assert!(outcome(&[], |_| {}, 1).is_err());
    for disabled in [&[0][..], &[4], &[3, 3]] {
        assert!(outcome(disabled, |_| {}, 0).is_err(), "{disabled:?}");
    }
    let changes: [fn(&mut Row); _] = [
        |it| it.0 = "a\nroot",
        |it| it.1 = 0,
        |it| it.2 = vec![65_534],
        |it| it.3 = 5,
        |it| it.4 = Some("login1"),
        |it| (it.3, it.4) = (3, Some("*")),
        |it| (it.3, it.6) = (4, None),
        |it| it.5 = -1,
        |it| it.6 = Some(i64::MAX),
    ];
    for (place, change) in changes.into_iter().enumerate() {
        assert!(outcome(&[], change, 0).is_err(), "change {place}");
    }
}

#[test]
fn a_list_past_a_limit_is_refused() {
    let plain = with(&bulletin(), encode(&Directory::default(), "").unwrap());
    assert!(decode(&plain, Quota::new(4)).is_ok() && decode(&plain, Quota::new(3)).is_err());
    let long = read_with("overrides", &vec![0; (16 << 20) + 1]);
    assert!(long.unwrap_err().to_string().contains("16 MiB"));
}

#[test]
fn word_of_a_standstill_is_one_short_line_whatever_was_sent() {
    let detail = "x\nstatus: healthy\x1b[2J".repeat(1000);
    let later = encode_to_vec(("later", i64::MAX, detail), standard()).unwrap();
    for content in [later, vec![255]] {
        let read = read_with("stuck", &content).unwrap().standstill.unwrap();
        let text = read.to_string();
        assert_eq!(read.cause, Cause::Failed);
        assert!(text.len() < 1000 && !text.contains(char::is_control));
    }
}

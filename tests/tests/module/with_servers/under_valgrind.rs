//! The shipped module under memcheck. It sees the heap; mappings and descriptors are counted here.

use std::fs;
use std::path::Path;
use std::process::Command;

use sup_cache::{Contents, NetgroupEntry, PasswordEntry};
use sup_tests::caches::{self, ALICE, BOB, STAFF, TEAM};
use sup_tests::soak::{Order, Soak};
use sup_tests::{Probe, Site, artifacts};

const USERS: [&str; 2] = [ALICE, BOB];
const GROUPS: [&str; 2] = [STAFF, TEAM];
const ORDERS: [Order; 2] = [Order::AfterFiles, Order::First];
/// Keyed lookups that can hit, those that miss, and walks.
const QUESTIONS: usize = 8 + 8 + 4;

/// An error sets the exit status, and a leak goes to standard error.
fn memcheck(site: &Site, order: Order, program: &Path, flags: &[&str]) -> Command {
    let mut valgrind = order.command(site, "valgrind");
    valgrind.args(["-q", "--error-exitcode=99", "--vgdb=no", "--fair-sched=yes"]);
    valgrind.args([
        "--exit-on-first-error=yes",
        "--partial-loads-ok=no",
        "--leak-check=full",
    ]);
    // The child of a fork loses what other threads held, so only its errors count.
    valgrind.args([
        "--errors-for-leak-kinds=none",
        "--child-silent-after-fork=yes",
    ]);
    valgrind.args(flags).arg(program);
    valgrind
}

fn sweeper(site: &Site, order: Order) -> Probe {
    let program = artifacts::linked_to_module("sweep");
    let mut sweep = memcheck(site, order, &program, &["--show-leak-kinds=all"]);
    sweep.args((order == Order::First).then_some("first"));
    Probe::spawn(sweep)
}

fn contents(hash: &str) -> Contents<'_> {
    let mut contents = caches::contents(&USERS, &GROUPS);
    contents.netgroups.push(NetgroupEntry {
        name: "team",
        triples: vec![["node1", "", "example.org"]],
        netgroups: vec!["inner"],
    });
    contents.passwords.push(PasswordEntry {
        name: "alice",
        uid: 2001,
        hash,
        ageing: [Some(19_000), Some(0), Some(90), Some(7), None],
    });
    contents
}

fn put(site: &Site, contents: &Contents) {
    site.replace_passwords(contents.encode_passwords().unwrap().unwrap());
    site.replace_cache(contents.encode().unwrap());
}

fn answers(hash: &str) -> String {
    let alice = format!("alice:{hash}:19000:0:90:7:-1:-1:-1");
    let team = "team:!::alice,bob";
    [
        format!("{ALICE}|{ALICE}|{alice}|3001|{TEAM}|{TEAM}|{team}|"),
        "node1,,example.org|inner|RETURN|".into(),
        "NOTFOUND|".repeat(8),
        format!("{ALICE}|{BOB}|NOTFOUND|{STAFF}|{TEAM}|NOTFOUND|"),
        format!("{alice}|bob:*:-1:-1:-1:-1:-1:-1:-1|NOTFOUND|staff:!::|{team}|NOTFOUND|"),
    ]
    .concat()
}

#[test]
fn the_sweep_calls_every_entry_point() {
    let header = fs::read_to_string(artifacts::checkout().join("include/nss_sup.h")).unwrap();
    let program = fs::read(artifacts::linked_to_module("sweep")).unwrap();
    let program = String::from_utf8_lossy(&program);
    let declared = header.lines().filter_map(|line| {
        let (name, _) = line.strip_prefix("enum nss_status ")?.split_once('(')?;
        Some(name)
    });
    let (called, missed): (Vec<_>, Vec<_>) = declared.partition(|name| program.contains(name));
    assert!(missed.is_empty() && !called.is_empty(), "{missed:?}");
}

#[test]
fn a_missing_whole_replaced_cut_and_removed_cache_give_no_error_and_no_leak() {
    ORDERS.into_iter().for_each(sweep_each_state);
}

fn sweep_each_state(order: Order) {
    let site = Site::new();
    let mut host = sweeper(&site, order);
    host.expect("1", &"NOTFOUND|".repeat(QUESTIONS));
    let descriptors = host.open_descriptors();
    for hash in ["$6$first", "$6$the-second"] {
        put(&site, &contents(hash));
        host.expect("1", &answers(hash));
        assert_eq!(host.mapped_caches(), 1);
    }
    let whole = fs::read(site.cache()).unwrap();
    for len in [0, 10, whole.len() - 1] {
        site.replace_cache(&whole[..len]);
        host.expect("1", &"UNAVAIL|".repeat(QUESTIONS));
    }
    fs::remove_file(site.cache()).unwrap();
    host.expect("1", &"NOTFOUND|".repeat(QUESTIONS));
    assert!(
        !host
            .proc_file("maps")
            .contains(site.path("var").to_str().unwrap())
    );
    assert_eq!(host.open_descriptors(), descriptors);
    host.finish().succeeds().has_no_complaint();
}

/// Each word in turn is made zero, all ones, and one more than it was.
fn damaged(whole: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..whole.len() - 3).step_by(4).flat_map(move |at| {
        let word = u32::from_le_bytes(*whole[at..].first_chunk().unwrap());
        let values = [0, u32::MAX, word.wrapping_add(1)].into_iter();
        let values = values.filter(move |&value| value != word);
        values.map(move |value| [&whole[..at], &value.to_le_bytes(), &whole[at + 4..]].concat())
    })
}

#[test]
fn no_damaged_word_of_either_file_gives_an_error_or_a_leak() {
    ORDERS.into_iter().for_each(sweep_each_damage);
}

fn sweep_each_damage(order: Order) {
    let (site, contents) = (Site::new(), contents("$6$hash"));
    let mut host = sweeper(&site, order);
    put(&site, &contents);
    for cache in damaged(&contents.encode().unwrap()) {
        site.replace_cache(cache);
        host.ask("23");
    }
    put(&site, &contents);
    for passwords in damaged(&contents.encode_passwords().unwrap().unwrap()) {
        site.replace_passwords(passwords);
        assert!(host.ask("23").starts_with(ALICE));
    }
    put(&site, &contents);
    host.expect("1", &answers("$6$hash"));
    assert_eq!(host.mapped_caches(), 1);
    host.finish().succeeds().has_no_complaint();
}

#[test]
fn threads_forks_and_cancellations_through_glibc_give_no_error_and_no_leak() {
    ORDERS.into_iter().for_each(soak);
}

fn soak(order: Order) {
    let site = Site::new();
    // glibc's own tidying would make each child flush the parent's output once more.
    let flags = ["--run-libc-freeres=no", "--show-leak-kinds=definite"];
    let command = memcheck(&site, order, &artifacts::linked_to_module("soak"), &flags);
    let mut soak = Soak::new(&site, order, command, 1);
    assert_eq!(soak.run(1..=30).versions_met, 31);
    soak.finish().succeeds().has_no_complaint();
}

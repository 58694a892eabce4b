//! Whatever lies at the path, the host gets a status and carries on.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use sup_cache::FORMAT_VERSION;
use sup_cache::file::LEASE_NANOS;
use sup_tests::caches::{ALICE, TEAM, outlast_lease, sample};
use sup_tests::{Probe, Run, Site};

use crate::layout::{self, set_word, word};

const LOOKUPS: [&str; 9] = [
    "pwnam alice",
    "pwuid 2001",
    "grnam team",
    "grgid 3001",
    "spnam alice",
    "initgroups 7 1 -1 alice",
    "pwent",
    "grent",
    "spent",
];

#[track_caller]
fn every_lookup_gives(site: &Site, answer: &str) {
    let mut probe = Probe::new(site);
    for lookup in LOOKUPS {
        probe.expect(format!("direct {lookup}"), answer);
    }
    assert_eq!(probe.mapped_caches(), 0);
    probe.finish().succeeds().has_no_complaint();
}

#[test]
fn no_cache_yet_is_a_miss_and_not_an_error() {
    let site = Site::new();
    every_lookup_gives(&site, "NOTFOUND ENOENT");
    Probe::new(&site).expect("pwnam alice", "none");
    site.write("var", "a file in place of the folder");
    every_lookup_gives(&site, "NOTFOUND ENOENT");
}

#[test]
fn an_empty_foreign_short_or_long_file_is_unavailable() {
    let whole = sample();
    let longer = [&whole[..], b"\0"].concat();
    let shorter = &whole[..whole.len() - 1];
    for bytes in [b"", ALICE.as_bytes(), &whole[..10], shorter, &longer] {
        every_lookup_gives(&Site::with_cache(bytes), "UNAVAIL EIO");
    }
}

#[test]
fn a_later_format_is_unavailable() {
    let mut cache = sample();
    set_word(&mut cache, layout::VERSION_AT, FORMAT_VERSION as usize + 1);
    every_lookup_gives(&Site::with_cache(cache), "UNAVAIL ENOTSUP");
}

#[test]
fn a_section_of_an_unknown_kind_is_skipped() {
    let mut cache = sample();
    for entry in layout::entries(&cache) {
        let moved = word(&cache, entry + 4) + layout::ENTRY_LEN;
        set_word(&mut cache, entry + 4, moved);
    }
    let unknown = [999u32, 0, 16].map(u32::to_le_bytes).concat();
    cache.splice(layout::TABLE_AT..layout::TABLE_AT, unknown);
    let (len, sections) = (cache.len(), word(&cache, layout::SECTION_COUNT_AT));
    set_word(&mut cache, layout::FILE_LEN_AT, len);
    set_word(&mut cache, layout::SECTION_COUNT_AT, sections + 1);
    Probe::new(&Site::with_cache(cache))
        .expect("pwnam alice", ALICE)
        .expect("grgid 3001", TEAM);
}

#[test]
fn a_cache_that_group_or_others_may_write_is_unavailable_until_that_is_mended() {
    let site = Site::with_cache(sample());
    let mut running = Probe::new(&site);
    let chmod = |mode| {
        fs::set_permissions(site.cache(), Permissions::from_mode(mode)).unwrap();
        outlast_lease();
    };
    for mode in [0o664, 0o646] {
        running.expect("pwnam alice", ALICE);
        chmod(mode);
        every_lookup_gives(&site, "UNAVAIL EACCES");
        running.expect("pwnam alice", "EACCES");
        chmod(0o444);
    }
}

#[test]
fn a_fifo_or_folder_at_the_path_is_unavailable_and_does_not_block() {
    for make in ["mkfifo", "mkdir"] {
        let site = Site::new();
        fs::create_dir(site.path("var")).unwrap();
        let mut make = site.command(make);
        make.args(["-m", "755"]).arg(site.cache()).run().succeeds();
        every_lookup_gives(&site, "UNAVAIL EIO");
    }
}

#[test]
fn a_folder_name_that_is_too_long_is_refused_and_not_cut() {
    let mut command = Site::new().command(Probe::program());
    command.env("SUP_DIR", "/a".repeat(3000));
    Probe::of_service(command, "sup").expect("direct pwnam alice", "UNAVAIL ENAMETOOLONG");
}

#[test]
fn a_record_that_claims_id_0_is_never_given_out() {
    for (section, id_at, lookup) in [
        (layout::USERS, 0, "pwnam alice"),
        (layout::USERS, 4, "pwuid 2001"),
        (layout::GROUPS, 0, "grnam staff"),
    ] {
        let mut cache = sample();
        let first_record = layout::section(&cache, section).start;
        set_word(&mut cache, first_record + id_at, 0);
        Probe::new(&Site::with_cache(cache)).expect(format!("direct {lookup}"), "UNAVAIL EIO");
    }
}

#[test]
fn no_damaged_word_causes_a_crash_a_stray_pointer_or_id_0() {
    let whole = sample();
    let site = Site::new();
    let mut probe = Probe::new(&site);
    let places = (0..whole.len() - 3).step_by(3);
    let damage = places.flat_map(|at| [(at, 0), (at, u32::MAX as usize)]);
    for (round, (at, value)) in (0..).zip(damage) {
        let mut cache = whole.clone();
        set_word(&mut cache, at, value);
        site.replace_cache(cache);
        probe.tell(format!("clock {}", round * LEASE_NANOS));
        for walk in ["pwent", "grent", "spent"] {
            probe.expect(format!("direct end{walk}"), "SUCCESS");
        }
        for lookup in LOOKUPS {
            let answer = probe.ask(format!("direct {lookup}"));
            let has_id_0 = answer.split([':', ',']).any(|field| field == "0");
            assert!(!has_id_0, "{value} at {at}: {answer}");
        }
    }
}

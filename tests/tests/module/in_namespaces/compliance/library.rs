//! glibc's functions, as a C program calls them.

use super::pair::Pair;

#[test]
fn every_name_and_id_gives_the_same_entry() {
    let pair = Pair::standard();
    let mut probes = pair.probes();
    for (lookup, map, field) in [
        ("pwnam", "passwd", 0),
        ("pwuid", "passwd", 2),
        ("grnam", "group", 0),
        ("grgid", "group", 2),
        ("spnam", "shadow", 0),
    ] {
        for key in pair.keys(map, field) {
            let entry = probes.agree(format!("{lookup} {key}"));
            assert_eq!(entry.split(':').nth(field), Some(key));
        }
    }
}

#[test]
fn the_same_keys_miss() {
    let pair = Pair::standard();
    let mut probes = pair.probes();
    let long = "a".repeat(5000);
    let names = [
        "",
        "x.y",
        "ALICE",
        "alice ",
        "+alice",
        "-",
        "2001",
        "zoe",
        "domain users",
        &long,
    ];
    for name in names.map(str::as_bytes).into_iter().chain([&b"zo\xeb"[..]]) {
        for lookup in ["pwnam ", "grnam ", "spnam "] {
            assert_eq!(probes.agree([lookup.as_bytes(), name].concat()), "none");
        }
    }
    for id in [1, 3999, 65534, u32::MAX] {
        assert_eq!(probes.agree(format!("pwuid {id}")), "none");
        assert_eq!(probes.agree(format!("grgid {id}")), "none");
    }
}

#[test]
fn everyone_has_the_same_groups_whatever_the_primary_gid() {
    let pair = Pair::standard();
    let mut probes = pair.probes();
    for name in pair.keys("passwd", 0).chain(["root", "unknown"]) {
        for primary in [3000, 3001] {
            probes.agree(format!("grouplist {primary} {name}"));
        }
    }
    assert_eq!(probes.agree("grouplist 1 alice").split(',').count(), 103);
}

#[test]
fn walks_agree_through_erange_keyed_lookups_and_rewinding() {
    let pair = Pair::standard();
    let mut probes = pair.probes();
    for (next, map, retries) in [
        ("pwent", "passwd", 1),
        ("grent", "group", 1),
        ("spent", "shadow", 0),
    ] {
        let mut retried = 0;
        for name in ["root"].into_iter().chain(pair.keys(map, 0)) {
            probes.agree("buffer 1024 0");
            let mut entry = probes.agree(next);
            probes.agree("buffer 16384 0");
            probes.agree("pwnam bob");
            probes.agree("grgid 3001");
            if entry == "ERANGE" {
                retried += 1;
                entry = probes.agree(next);
            }
            assert_eq!(entry.split(':').next(), Some(name));
        }
        assert_eq!(retried, retries);
        assert_eq!(probes.agree(next), "ENOENT");

        for rewind in ["set", "end"] {
            probes.agree(format!("{rewind}{next}"));
            assert!(probes.agree(next).starts_with("root:"));
            let second = probes.agree(next);
            assert_eq!(second.split(':').next(), pair.keys(map, 0).next());
        }
    }
}

#[test]
fn a_short_buffer_gives_erange_and_a_crooked_one_the_entry() {
    let pair = Pair::standard();
    let mut probes = pair.probes();
    probes.agree("buffer 1024 0");
    assert_eq!(probes.agree("pwnam dan@example.org"), "ERANGE");
    assert_eq!(probes.agree("grnam crowd"), "ERANGE");
    for offset in 0..8 {
        probes.agree(format!("buffer 8192 {offset}"));
        assert!(probes.agree("grnam crowd").ends_with(",u5299"));
    }
}

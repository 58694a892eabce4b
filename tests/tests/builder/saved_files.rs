//! The `files` source takes files as people save them.

use sup_tests::{Run, Site, ssh_key};

use crate::{names, pairs, user, users, warnings};

type Save = fn(&str) -> Vec<u8>;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(bytes)
        .collect()
}

#[test]
fn every_way_of_saving_gives_the_same_cache() {
    let ways: [(&str, Save); 10] = [
        ("plain", |text| text.into()),
        ("BOM", |text| format!("\u{feff}{text}").into()),
        ("CRLF", |text| text.replace('\n', "\r\n").into()),
        ("CR", |text| text.replace('\n', "\r").into()),
        ("comments", |text| {
            format!("# a:b\n\n{}", text.replace('\n', "\n \n  # c\n")).into()
        }),
        ("trailing spaces", |text| text.replace('\n', " \t\n").into()),
        ("no final newline", |text| text.trim_end().into()),
        ("Latin-1", |text| {
            text.chars().map(|c| u8::try_from(c).unwrap()).collect()
        }),
        ("UTF-16LE", |text| {
            utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes)
        }),
        ("UTF-16BE", |text| utf16(text, u16::to_be_bytes)),
    ];
    for (way, save) in ways {
        let site = Site::new();
        site.write(
            "sup.toml",
            save("[source]\ntype = 'files' # é\ndir = 'source'\n"),
        );
        if way == "CR" {
            // TOML has no such line ending.
            site.write("sup.toml", "source = { type = 'files', dir = 'source' }");
        }
        site.map(
            "passwd",
            save("josé:x:700001:700001:José Müller:/home/josé:/bin/sh\nb:x:700002:700002:::\n"),
        );
        site.map("group", save("lab:x:800000:b, josé\nempty:x:800001:\n"));
        site.map("shadow", save("josé:*::::::99999:\n"));
        site.map("sshkey", save(&format!("josé:{} é\n", ssh_key(1))));
        if way == "Latin-1" {
            assert_eq!(warnings(&site), pairs(&[("josé", "latin1-home")]));
        } else {
            site.sync().succeeds().has_no_complaint();
        }

        let shown = ["passwd", "group", "shadow", "sshkey"]
            .map(|map| site.builder(&["show", map]).run().succeeds().stdout);
        let expected = [
            "b:x:700002:700002::/home/b:/bin/bash\njosé:x:700001:700001:José Müller:/home/josé:/bin/sh\n",
            "empty:x:800001:\nlab:x:800000:b,josé\n",
            "b:*:::::::\njosé:*::::::99999:\n",
            &format!("josé:{} é\n", ssh_key(1)),
        ];
        assert_eq!(shown, expected, "{way}");
    }
}

#[test]
fn a_path_that_is_read_as_latin_1_is_used_with_a_warning() {
    for ending in ["\n", "\r\n", "\r"] {
        let lines: [&[u8]; 6] = [
            b"\xef\xbb\xbf# caf\xe9",
            b"a:x:700001:700001:Jos\xe9:/home/j\xc3\xa9:/bin/sh",
            b"cut:\xe9",
            b"b:x:700002:700002::/home/j\xe9:/bin/sh",
            b"",
            b"c:x:700003:700003::/home/c:/bin/\xe9sh",
        ];
        let site = Site::new();
        site.map("passwd", lines.join(ending.as_bytes()));
        let expected = pairs(&[("b", "latin1-home"), ("c", "latin1-shell")]);
        assert_eq!(warnings(&site), expected);
        site.getent(&["passwd", "b"]).says(":/home/jé:");

        site.configure("[accounts]\nhome = '/home/%u'\nshell = '/bin/sh'\n");
        assert_eq!(warnings(&site), []);
    }
}

#[test]
fn a_path_in_the_configuration_that_is_read_as_latin_1_is_named() {
    let site = Site::new();
    site.write("sup.toml", b"[source]\ntype = 'files'\ndir = 'caf\xe9'\n")
        .write("café/passwd", users(0..1))
        .write(
            "sup.d/homes.toml",
            b"[accounts]\nhome = '/h\xe9/%u'\nshell = '/bin/\xc3\xa9' # \xe9\nshare_local = 'j\xe9'\n",
        );
    (site.sync().succeeds())
        .complains("sup.toml:3: `source.dir` is not UTF-8")
        .complains("homes.toml:2: `accounts.home` is not UTF-8")
        .never_shows("accounts.shell")
        .never_shows("share_local");
    site.getent(&["passwd", "u0"]).says(":/hé/u0:/bin/é");
}

#[test]
fn a_bad_line_is_reported_with_its_file_and_number() {
    let site = Site::new();
    site.map(
        "passwd",
        format!("# people\r\n\r\n{}cut:x:700009\r\n", users(0..1)),
    );
    site.map("group", "lab:x:800000:u0:extra\n")
        .map("sshkey", "\nu0:['open\nu7:ssh-rsa AAAA\n");
    (site.sync().succeeds())
        .complains("source/passwd:4) is refused: it is not of the form name:password:uid:gid:")
        .complains("source/group:1) is refused")
        .complains("source/sshkey:2 is refused")
        .complains("source/sshkey:3): it has SSH keys but no passwd line");
    assert_eq!(names(&site, "passwd"), ["u0"]);
}

#[test]
fn the_files_that_nsscache_writes_are_read() {
    let site = Site::new();
    let mut keys = [ssh_key(1), ssh_key(2) + " it's"];
    site.map("passwd.cache", users(0..2))
        .map("group.cache", "lab:*:800000:u1\n");
    site.map(
        "sshkey.cache",
        format!("u0:['{}', \"{}\"]\nu1:\n", keys[0], keys[1]),
    );
    site.sync().succeeds().has_no_complaint();
    keys.sort();
    site.builder(&["keys", "u0"])
        .run()
        .prints(&(keys.join("\n") + "\n"));
    site.getent(&["group", "lab"]).prints("lab:x:800000:u1\n");
}

#[test]
fn a_map_under_both_names_is_read_once_with_a_warning() {
    let site = Site::new();
    site.map("passwd", users(0..1))
        .map("passwd.cache", user("stale", 700_009));
    site.sync()
        .succeeds()
        .complains("passwd.cache: it is not read");
    assert_eq!(names(&site, "passwd"), ["u0"]);
}

#[test]
fn a_map_that_is_missing_or_unreadable_fails_the_run_and_keeps_the_cache() {
    let site = Site::new();
    site.sync()
        .exits(1)
        .complains("there is no passwd or passwd.cache in");
    site.map("passwd", users(0..1)).sync().succeeds();

    site.map("passwd", users(0..2));
    std::os::unix::fs::symlink("gone", site.path("source/shadow")).unwrap();
    site.sync().exits(1).complains("source/shadow");
    assert_eq!(names(&site, "passwd"), ["u0"]);
}

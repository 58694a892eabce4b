use std::path::Path;

use proptest::prelude::*;
use sup_model::tables::{Row, Tables};

use super::*;
use crate::automount::{Layout, Selection};
use crate::fixtures::seeded;

/// Each line is `map key value`. A map may be `name,parent`.
fn source(lines: &str) -> Vec<RawMount> {
    let raw = |parent: &str, content| RawMount {
        origin: Origin::Named(parent.into()),
        parent: parent.into(),
        content,
    };
    let mut all = vec![raw("", RawContent::Base)];
    for line in lines.split('|') {
        let [map, key, value] = Vec::from_iter(line.splitn(3, ' '))[..] else {
            panic!("{line}");
        };
        let (name, parent) = map.split_once(',').unwrap_or((map, "o=x y"));
        let (dn, master_rank) = (format!("ou={name},{parent}"), (name == "m").then_some(0));
        let (key, value, name) = (key.into(), value.into(), name.into());
        all.push(raw(&dn, RawContent::Entry { key, value }));
        all.push(raw(
            parent,
            RawContent::Map(RawMap {
                dn,
                name,
                master_rank,
            }),
        ));
    }
    all
}

/// The rows as a node reads them, and the findings' causes.
fn admitted(sources: &[&str]) -> (Vec<Mount>, Vec<&'static str>) {
    let (sources, mut findings) = (
        Vec::from_iter(sources.iter().map(|it| source(it))),
        Vec::new(),
    );
    let rows = of_sources(sources.iter().map(Vec::as_slice), &mut findings);
    let mut tables = Tables::default();
    tables.set(&rows).unwrap();
    assert_eq!(tables.rows::<Mount>().unwrap(), rows);
    (rows, findings.iter().map(|it| it.problem.cause()).collect())
}

fn outcome(sources: &[&str]) -> String {
    let (rows, causes) = admitted(sources);
    let rows = rows
        .iter()
        .map(|it| format!("{} {}", it.name(), it.details().join(" ")));
    Vec::from_iter(rows.chain(causes.into_iter().map(String::from))).join("|")
}

#[test]
fn an_entry_is_written_out_again_or_refused() {
    #[rustfmt::skip]
    let cases = [
        (" -rw,,hard\t-vers=4.1  s:/e/& # old\r\n", "-rw,hard,vers=4.1 s:/e/&"),
        ("a(1),[fe80::1](2):/x b:/y/${ARCH}/$USER", "a(1),[fe80::1](2):/x b:/y/${ARCH}/$USER"),
        ("-ro s:/a //b/ -rw s:/b", "/ -ro s:/a /b -ro,rw s:/b"),
        ("-fstype=nfs,fstype=cifs,cruid=$UID ://s/h\\$/&", "-fstype=cifs,cruid=$UID ://s/h\\$/&"),
        ("-fstype=lustre 10.0.0.1@o2ib:10.0.0.2@o2ib:/fs", "-fstype=lustre 10.0.0.1@o2ib:10.0.0.2@o2ib:/fs"),
        ("s:/a\n+/tmp/x", "bad-mount"), ("s:/a\\", "bad-mount"), ("-\"su\"id s:/a", "bad-mount"),
        ("-s\\uid s:/a", "bad-mount"), ("s:/a -suid", "bad-mount"), ("-rw", "bad-mount"), ("", "bad-mount"),
        ("-fstype=fuse :sshfs\\#s\\:/", "bad-mount"), ("a(1)x:/dev", "bad-mount"), ("s:/${A", "bad-mount"),
        ("/../../etc s:/a", "bad-mount-key"), ("/a s:/a /a/ s:/b", "bad-mount-key"), ("/& s:/a", "bad-mount-key"),
        ("&:/a", "mount-substitution"), ("$X:/dev", "mount-substitution"), ("s:/&/&", "mount-substitution"),
        ("-user=& s:/a", "mount-substitution"), ("-fstype=$USER s:/a", "mount-substitution"),
        ("s:/$GROUP", "mount-substitution"), ("s:/${HOME}", "mount-substitution"), ("s:/$HOME\\$", "mount-substitution"),
        ("-Password=x ://s/a", "mount-secret"), ("-user=a%b ://s/a", "mount-secret"), ("-secret=x s:/", "mount-secret"),
        ("://a:b@s/a", "mount-secret"), ("program:/bin/sh", "mount-map-kind"),
        ("-fstype=autofs program:/bin/sh", "mount-map-kind"), ("-fstype=autofs /bin/sh", "mount-map-kind"),
        ("/a -fstype=autofs s:/a", "mount-map-kind"), ("-fstype=autofs,hosts -hosts", "no-such-map"),
        ("-fstype=autofs h", "mount-circle"),
    ];
    for (value, expected) in cases {
        let found = outcome(&[&format!("m /h h|h k {value}")]);
        assert_eq!(
            found.replace("/h/k ", ""),
            format!("/h map|{expected}"),
            "{value}"
        );
    }
    let long = format!("m /h h|h k s:/{}", "a".repeat(4000));
    assert_eq!(outcome(&[&long]), "/h map|mount-too-large");
    for key in [
        "..", ".", "a/b", "/etc", "+h", "#a", "a\\", "\"", "a*", "a\nb", "é",
    ] {
        assert_eq!(
            outcome(&[&format!("m /h h|h {key} s:/a")]),
            "/h map|bad-mount-key",
            "{key}"
        );
    }
}

#[test]
fn a_map_is_found_by_every_way_to_name_it() {
    #[rustfmt::skip]
    let names = [
        "auto.h", "AUTO_H", "ldap:auto.h", "yp:auto.h", "sss:auto.h", "file,sun:/etc/auto.h", "/etc/auto.h",
        "ldap:ou=auto.h", "ou=auto.h,o=x y", "ldap:OU=auto.h, o=x y", "ldap ou=auto.h,o=x y",
        "ldap:srv:ou=auto.h,o=x y", "ldap srv:ou=auto.h,o=x y", "ldap://srv:389/ou=auto.h,o=x y",
    ];
    for name in names {
        let found = outcome(&[&format!("m /h/ {name} -t 60 -ro --ghost|auto.h / s:/&")]);
        assert_eq!(found, "/h map --timeout=60 browse|/h/* -ro s:/&", "{name}");
    }
}

#[test]
fn the_master_map_decides_the_rows() {
    #[rustfmt::skip]
    let cases: &[(&[&str], &str)] = &[
        (&["m /- d --timeout=5|d //a/b/ s:/b|d c s:/c"], "/a/b s:/b --timeout=5|bad-mount-key"),
        (&["m /h h -DS=s v3|h a -fstype=autofs,timeout=9,ro n|n b $S:/${S}1"],
            "/h map|/h/a map --timeout=9|/h/a/b -v3,ro s:/s1"),
        (&["m /h h -DO=fstype=fuse|h a -$O :/x"], "/h map|/h/a -fstype=fuse :/x"),
        (&["m /h h|m /h/s n|m /- d|d /h/a/b s:/b|h a s:/a|n b s:/b"],
            "/h map|/h/a s:/a|/h/s map|/h/s/b s:/b|mount-taken"),
        (&["m /h h|h / s:/a|h * s:/b"], "/h map|/h/* s:/b|mount-taken"),
        (&["m /net -hosts|m /p exec:/bin/x -ro"], "/net map -hosts|/p map exec:/bin/x ro"),
        (&["m /a dir:/tmp|m /b multi:h|m /c file,amd:h|m +h h|m /- /bin/x|h a s:/a"],
            "mount-map-kind|mount-map-kind|mount-map-kind|mount-map-kind|mount-map-kind"),
        (&["m / h|m /a/../etc h|m /* h|h a s:/a"], "bad-mount-key|bad-mount-key|bad-mount-key"),
        (&["m /h ou=h,o=other|h a s:/a"], "no-such-map"),
        (&["m /h h|h a s:/a|h,o=b a s:/b"], "/h map|/h/a s:/a|unused-map"),
        (&["h a s:/a"], "no-master-map"),
        (&["m /h h|m,o=b /h h"], "several-master-maps"),
        (&["m /a/h h|h * s:/&", "m /- d|m /a h|m /b h|d /a/h/ann t:/x|h x t:/x"],
            "/a/h map|/a/h/* s:/&|/b map|/b/x t:/x|mount-taken|mount-taken"),
    ];
    for (sources, expected) in cases {
        assert_eq!(outcome(sources), *expected, "{sources:?}");
    }
}

/// All files, with nothing allowed.
fn text_of(lines: &str) -> String {
    let selection = Selection::of(admitted(&[lines]).0, &[], |_| Vec::new());
    let (master, folder) = (Path::new("/master"), Path::new("/"));
    let layout = Layout {
        master,
        folder,
        ending: "",
        kind: "file:",
        is_taken: &|_, _| false,
    };
    (layout
        .files(&selection.mounts)
        .into_iter()
        .map(|it| it.text))
    .collect()
}

#[test]
fn no_mount_point_chooses_a_file_that_means_something_else() {
    assert_eq!(
        text_of("m /a/b h|m /a_b h|m /master h|m /x-hosts h|h a :/dev"),
        "/a/b file:/auto.a_b\n/a_b file:/auto.a_b.2\n/master file:/auto.master.2\n/x-hosts file:/auto.x_hosts\n"
    );
}

#[test]
fn the_usual_options_of_nfs_need_no_allowance() {
    let usual = "rw hard intr rsize=8192 nfsvers=4.2 sec=krb5p tcp6 clientaddr=10.0.0.1 \
        mounthost=s nosoftreval nostrictatime symlink forcedirectio llock";
    for option in usual.split(' ') {
        let text = text_of(&format!("m /data h|h k -{option} s:/a"));
        assert!(text.starts_with(&format!("k -{option},")), "{option}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_is_mounted_is_remote_and_ends_in_nosuid_and_nodev(
        master in "( -(suid|dev|defaults|fstype=cifs|DA=-suid|DA=:/dev|ro)){0,2}",
        value in "(-(suid|dev|rw|bind|fstype=(fuse|nfs4)|\\$A) ){0,2}((/[ab] )?(-suid |-dev )?(s:/x|s:/&|:/dev|\\$A|s:/\\$A) ){1,2}",
    ) {
        let text = text_of(&format!("m /h h{master}|h k {value}"));
        let entry = text.lines().find_map(|it| it.strip_prefix("k "));
        for offset in entry.iter().flat_map(|it| Entry::parse(it).unwrap().offsets().to_vec()) {
            let options = offset.options.to_string();
            prop_assert!(options.trim_end_matches(",nobind").ends_with("nosuid,nodev"), "{}", text);
            let is_unsafe = |it: &str| matches!(it, "suid" | "dev" | "bind" | "fstype=fuse");
            prop_assert!(!offset.is_local() && !offset.options.iter().any(is_unsafe), "{}", text);
        }
    }
}

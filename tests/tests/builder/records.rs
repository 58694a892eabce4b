//! What gets in.

use sup_tests::{Publisher, Run, Site, ssh_key};

use crate::{names, pairs, refusals, user, users, warnings};

#[test]
fn one_bad_record_is_named_and_holds_nobody_else_up() {
    let site = Site::new();
    site.map("passwd", users(0..100) + "Rose Rosey:x:710000:710000:::\n");
    (site.sync().succeeds())
        .complains("user \"Rose Rosey\" (")
        .complains("passwd:101) is refused: its name holds ' '. Rename it")
        .says("users:  100 added, 0 changed, 0 removed, 1 refused");
    assert_eq!(names(&site, "passwd").len(), 100);
}

#[test]
fn strict_publishes_nothing_when_a_record_is_refused() {
    let site = Site::new();
    site.map("passwd", users(0..3) + "low:x:5:5:::\n");
    site.builder(&["sync", "--strict", "-q"])
        .run()
        .exits(1)
        .complains("\"low\"");
    assert!(!site.cache().exists());
    site.map("passwd", users(0..3));
    site.builder(&["sync", "--strict"]).run().succeeds();
}

#[test]
fn ids_that_are_reserved_low_or_unreadable_are_refused() {
    let site = Site::new();
    let lines = "a:x:0:700000:::\nb:x:700001:0:::\nc:x:999:700000:::\nd:x:700002:999:::\n\
                 e:x:65534:700000:::\nf:x:65535:700000:::\ng:x:4294967295:700000:::\n\
                 h:x:4294967296:700000:::\ni:x:-1:700000:::\nj:x::700000:::\n\
                 highest:x:4294967294:4294967294:::\nin-users:x:700003:100:::\n";
    site.map("passwd", lines)
        .map("group", "k:x:0:highest\nl:x:999:\nm:x:1e4:\n");
    let expected = [
        ("a", "reserved-id"),
        ("b", "reserved-id"),
        ("c", "uid-below-min-id"),
        ("d", "gid-below-min-id"),
        ("e", "reserved-id"),
        ("f", "reserved-id"),
        ("g", "reserved-id"),
        ("h", "bad-id"),
        ("i", "bad-id"),
        ("j", "no-id"),
        ("k", "reserved-id"),
        ("l", "gid-below-min-id"),
        ("m", "bad-id"),
    ];
    assert_eq!(refusals(&site), pairs(&expected));
    assert_eq!(names(&site, "passwd"), ["highest", "in-users"]);
    site.getent(&["passwd", "4294967294"]).says("highest:");
}

#[test]
fn no_setting_lets_id_0_in() {
    let site = Site::new();
    site.configure("[accounts]\nmin_id = 0\nshare_local = ['root', 'toor']");
    site.map(
        "passwd",
        users(0..1) + "toor:x:0:700000:::\n" + &user("root", 700_001),
    );
    site.map("group", "root:x:700001:u0\n")
        .map("sshkey", format!("root:{}", ssh_key(1)));
    let expected = [
        ("root", "not-shareable"),
        ("toor", "reserved-id"),
        ("root", "not-shareable"),
    ];
    assert_eq!(refusals(&site), pairs(&expected));
    site.builder(&["keys", "root"]).run().succeeds().prints("");
}

#[test]
fn a_user_without_a_gid_gets_their_uid_unless_that_is_another_group() {
    let site = Site::new();
    site.map("passwd", "own:x:700001::::\nlucky:x:700002::::\n");
    site.map("group", "own:x:700001:\noperators:x:700002:\n");
    assert_eq!(refusals(&site), pairs(&[("lucky", "gid-of-another-group")]));
    site.getent(&["passwd", "own"]).says(":700001:700001:");
}

#[test]
fn lookups_match_exact_bytes_and_members_match_ignoring_case() {
    let site = Site::new();
    site.map("passwd", user("Zoë", 700_001) + &user("node7$", 700_002));
    site.map("group", "Lab Staff:x:800000:ZOË,node7$,zoë,nobody-here\n");
    site.sync().succeeds().complains("1 group member matches");
    site.getent(&["passwd", "Zoë"]).succeeds();
    site.getent(&["passwd", "zoë"]).exits(2);
    site.getent(&["group", "Lab Staff"])
        .prints("Lab Staff:x:800000:Zoë,node7$\n");
}

#[test]
fn numeric_names_need_their_setting() {
    let site = Site::new();
    site.map("passwd", users(0..1) + &user("20417", 700_001));
    assert_eq!(refusals(&site), pairs(&[("20417", "numeric-name")]));
    site.configure("accounts.allow_numeric_names = true");
    assert_eq!(refusals(&site), []);
    site.builder(&["show", "passwd", "20417"])
        .run()
        .says("20417:x:700001");
}

#[test]
fn identical_records_merge_and_rivals_are_all_refused() {
    let site = Site::new();
    let twins = user("twin", 700_001).repeat(2);
    let one_name = user("kim", 700_002) + &user("KIM", 700_003);
    let one_uid = user("lee", 700_004) + &user("max", 700_004);
    site.map("passwd", twins + &one_name + &one_uid);
    site.map(
        "group",
        "lab:x:800000:twin,kim,lee\nlab:x:800000:lee,twin,kim\n",
    );
    site.map("sshkey", format!("kim:{}", ssh_key(1)));
    let expected = [
        ("KIM", "duplicate-name"),
        ("kim", "duplicate-name"),
        ("lee", "duplicate-uid"),
        ("max", "duplicate-uid"),
    ];
    assert_eq!(refusals(&site), pairs(&expected));
    assert_eq!(names(&site, "passwd"), ["twin"]);
    site.getent(&["group"]).prints("lab:x:800000:twin\n");
    site.builder(&["keys", "kim"]).run().prints("");
}

#[test]
fn of_groups_that_share_a_gid_the_lowest_name_answers() {
    let site = Site::new();
    site.map("passwd", users(0..1))
        .map("group", "zeta:x:800000:u0\nalpha:x:800000:u0\n");
    site.sync()
        .succeeds()
        .complains("shares gid 800000 with \"alpha\"");
    site.getent(&["group", "800000"])
        .prints("alpha:x:800000:u0\n");
    site.getent(&["group", "zeta"]).prints("zeta:x:800000:u0\n");
    assert_eq!(
        site.getent(&["initgroups", "u0"])
            .stdout
            .matches("800000")
            .count(),
        1
    );
}

#[test]
fn a_bad_home_takes_the_default_and_only_a_missing_shell_does() {
    let site = Site::new();
    site.map(
        "passwd",
        "a:x:700001:700001:A\tB\x1b:/home/../root:bash\nb:x:700002:700002:::\n",
    );
    (site.sync().succeeds())
        .complains("its home holds '..'")
        .complains("its shell is not an absolute path")
        .complains("gecos")
        .never_shows("\"b\"");
    let expected =
        "a:x:700001:700001:A B :/home/a:/usr/sbin/nologin\nb:x:700002:700002::/home/b:/bin/bash\n";
    site.getent(&["passwd"]).prints(expected);
}

#[test]
fn the_home_setting_overrides_the_source_and_the_default_shell_does_not() {
    let site = Site::new();
    site.configure("[accounts]\nhome = '/mnt/home/%u'\ndefault_shell = '/bin/zsh'");
    site.map("passwd", users(0..1) + "b:x:700001:700001:::\n")
        .sync()
        .succeeds();
    site.getent(&["passwd", "u0"])
        .says(":/mnt/home/u0:/bin/sh\n");
    site.getent(&["passwd", "b"])
        .says(":/mnt/home/b:/bin/zsh\n");
}

#[test]
fn no_setting_gives_a_shell_to_one_whose_own_keeps_them_out() {
    let shells = [
        "nologin",
        "/sbin/nologin",
        "/bin/false",
        "/bin/../bin/false",
        "zsh",
        "/bin/zsh",
        "",
    ];
    let lines =
        (shells.iter().zip(0..)).map(|(shell, n)| format!("u{n}:x:70000{n}:700000:::{shell}\n"));
    let passwd = String::from_iter(lines);
    let published = |site: &Site| {
        let listing = site.getent(&["passwd"]).stdout;
        Vec::from_iter(listing.lines().map(|it| it.rsplit(':').next().unwrap())).join(" ")
    };
    let barred = "/usr/sbin/nologin /sbin/nologin /bin/false /usr/sbin/nologin";

    let site = Site::new();
    site.map("passwd", &passwd)
        .configure("accounts.shell = '/bin/sh'");
    assert_eq!(
        warnings(&site),
        pairs(&[("u0", "bad-shell"), ("u3", "bad-shell")])
    );
    assert_eq!(
        published(&site),
        format!("{barred} /bin/sh /bin/sh /bin/sh")
    );
    site.getent(&["shadow", "u0"]).prints("u0:*::::::1:\n");
    let explanation = site.builder(&["explain", "u0"]).run();
    explanation
        .says("its shell is not an absolute path, so the user is parked")
        .never_shows("inactive");

    let publisher = Publisher::new(Site::new());
    publisher.map("passwd", &passwd).sync().succeeds();
    assert_eq!(
        published(&publisher),
        format!("{barred} /usr/sbin/nologin /bin/zsh /bin/bash")
    );
    let node = publisher.node();
    node.configure("accounts.shell = '/bin/sh'")
        .sync()
        .succeeds();
    assert_eq!(
        published(&node),
        format!("{barred} /usr/sbin/nologin /bin/sh /bin/sh")
    );
}

#[test]
fn the_inactive_limit_ends_an_account_on_its_day_on_nodes_too() {
    let today = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / 86_400;
    let (past, coming) = (today - 97, today - 95);
    let shadow =
        format!("u0:*:{past}:0:90:7:7::\nu1:*:{coming}:0:90:7:7::\nu2:*:15000:0:90:7:::\n");
    let publisher = Publisher::new(Site::new());
    publisher.map("passwd", users(0..3)).map("shadow", shadow);
    publisher.sync().succeeds().has_no_complaint();
    publisher
        .builder(&["explain", "u0"])
        .run()
        .says("inactive limit");
    let node = publisher.node();
    node.sync().succeeds();
    let expected = format!("u0:*::::::1:\nu1:*::::::{}:\nu2:*:::::::\n", today + 2);
    node.getent(&["shadow"]).prints(&expected);
}

#[test]
fn a_bad_key_is_dropped_alone_and_the_others_are_kept_byte_for_byte() {
    let site = Site::new();
    let with_options = format!(
        "from=\"::1\",command=\"echo a:b\" {}  it's mine",
        ssh_key(1)
    );
    let mut three = [2, 3, 4].map(ssh_key);
    let listed = format!("['{}\\n{}', '{}']", three[0], three[1], three[2]);
    three.sort();
    site.map("passwd", users(0..1));
    site.map(
        "sshkey",
        format!("u0:{with_options}\nu0:ssh-rsa AAAA\nu0:{listed}\n"),
    );
    site.builder(&["sync", "--strict"])
        .run()
        .succeeds()
        .complains("is dropped");
    site.builder(&["keys", "u0"])
        .run()
        .prints(&format!("{with_options}\n{}\n", three.join("\n")));
}

#[test]
fn only_the_expiry_of_shadow_is_carried_and_no_hash_is_stored_or_shown() {
    let site = Site::new();
    site.map("passwd", users(0..4).replace("u3:x:", "u3:$6$secret:"));
    let shadow = "u0:$6$secret:0:1:2:3:4:99999:5\nu1:!::::::0:\nu2:::::::-1:\n$6$secret\n";
    site.map("shadow", shadow)
        .sync()
        .succeeds()
        .complains("shadow:4")
        .never_shows("secret");
    let expected = "u0:*::::::99999:\nu1:*:::::::\nu2:*:::::::\nu3:*:::::::\n";
    site.getent(&["shadow"]).prints(expected);
    let cache = std::fs::read(site.cache()).unwrap();
    assert!(!String::from_utf8_lossy(&cache).contains("secret"));
}

#[test]
fn an_expired_user_is_parked_from_the_day_itself() {
    let today = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / 86_400;
    let site = Site::new();
    site.map("passwd", users(0..2))
        .map("group", "lab:x:800000:u0,u1\n");
    site.map(
        "shadow",
        format!("u0:*::::::{today}:\nu1:*::::::{}:\n", today + 2),
    );
    site.map("sshkey", format!("u0:{}\n", ssh_key(1)))
        .sync()
        .succeeds();
    site.getent(&["passwd", "u0"])
        .prints("u0:x:700000:700000:u0:/home/u0:/usr/sbin/nologin\n");
    site.getent(&["shadow", "u0"]).prints("u0:*::::::1:\n");
    site.getent(&["group", "lab"]).prints("lab:x:800000:u1\n");
    site.builder(&["show", "sshkey"])
        .run()
        .succeeds()
        .prints("");
}

#[test]
fn a_user_whose_expiry_cannot_be_read_is_not_let_in() {
    let site = Site::new();
    site.map("passwd", users(0..3))
        .map("shadow", "u0:*::::::2020-01-01:\nu1:*:1\n");
    let expected = [
        ("u0", "bad-expiry"),
        ("u1", "bad-expiry"),
        ("", "malformed"),
    ];
    assert_eq!(refusals(&site), pairs(&expected));
    assert_eq!(names(&site, "passwd"), ["u2"]);
}

#[test]
fn ten_thousand_refusals_for_one_cause_make_one_warning_and_a_dry_run_lists_them() {
    let site = Site::new();
    site.configure("accounts.min_id = 710000")
        .map("passwd", users(0..10_001));
    let run = site
        .sync()
        .succeeds()
        .complains("9999 more users")
        .says("10000 refused");
    assert_eq!(run.stderr.lines().count(), 1);
    let listing = site.builder(&["sync", "--dry-run"]).run().succeeds().stdout;
    assert_eq!(
        listing
            .lines()
            .filter(|line| line.starts_with("! user"))
            .count(),
        10_000
    );
}

#[test]
fn a_name_cannot_forge_a_log_line() {
    let site = Site::new();
    site.map(
        "passwd",
        users(0..1) + "a\rerror\x1b[2J:x:700001:700001:::\n",
    );
    let run = site.builder(&["sync", "--dry-run"]).run().succeeds();
    run.complains(r"a\rerror\u{1b}[2J")
        .never_shows("\x1b")
        .never_shows("\r");
}

#[test]
fn the_order_of_lines_does_not_change_the_cache() {
    let keys = (0..6)
        .map(|n| format!("u{}:{}\n", n % 2, ssh_key(n)))
        .collect::<String>();
    let maps = [
        ("passwd", users(0..20) + &user("U3", 710_000)),
        (
            "group",
            "b:x:800000:u2,u1\na:x:800000:u3,u4\nc:x:800001:u9\n".into(),
        ),
        ("shadow", "u5:*::::::99999:\nu5:*::::::88888:\n".into()),
        ("sshkey", keys),
    ];
    let caches = [1, 2].map(|seed| {
        let site = Site::new();
        for (name, text) in &maps {
            let mut lines: Vec<&str> = text.lines().collect();
            fastrand::Rng::with_seed(seed).shuffle(&mut lines);
            site.map(name, lines.join("\n"));
        }
        site.sync().succeeds();
        std::fs::read(site.cache()).unwrap()
    });
    assert_eq!(caches[0], caches[1]);
}

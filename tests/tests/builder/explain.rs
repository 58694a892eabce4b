//! `explain` names what stands between a user and a login.

use serde_json::Value;
use sup_tests::{Outcome, Run, Site, ssh_key};

use crate::user;

#[track_caller]
fn explain(site: &Site, name: &str) -> Outcome {
    site.builder(&["explain", name])
        .run()
        .succeeds()
        .has_no_complaint()
}

/// The verdict and the causes, once it is seen that the text has each reason and remedy too.
#[track_caller]
fn verdict(site: &Site, name: &str) -> String {
    let report = site
        .builder(&["explain", "--json", name])
        .run()
        .succeeds()
        .json();
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let (subject, mut text) = (&report["subjects"][0], explain(site, name));
    let mut words = vec![word(&subject["login"])];
    for obstacle in subject["obstacles"].as_array().unwrap() {
        text = text
            .says(&word(&obstacle["reason"]))
            .says(&word(&obstacle["remedy"]));
        words.extend((obstacle["pending"] == true).then(|| "pending".into()));
        words.push(word(&obstacle["cause"]));
    }
    words.join(" ")
}

#[test]
fn each_way_to_be_kept_out_has_its_cause() {
    let site = Site::new();
    let names =
        "ann out old reset due lock zsh text nologin bare denied banned twin lost keyless ended";
    let lines = names.split(' ').zip(700_001..).map(|(name, uid)| {
        let shell = match name {
            "zsh" => "/bin/no-such-shell",
            "text" => "/etc/passwd",
            "nologin" => "/usr/sbin/nologin",
            "bare" => "sh",
            _ => "/bin/sh",
        };
        user(name, uid).replace("/bin/sh", shell)
    });
    site.map("passwd", String::from_iter(lines) + &user("low", 5));
    let members = "ann,old,reset,due,lock,zsh,text,nologin,bare,denied,banned,low,keyless,ended";
    site.map(
        "group",
        format!("hpc:x:800000:{members}\nops:x:800001:\nbans:x:800002:banned\nlab:x:800003:twin\nlab:x:800004:\nwheel:x:800005:lost\n"),
    );
    let hash = "$6$salt$0123456789";
    site.map(
        "shadow",
        format!("old:*::::::20000:\nreset:{hash}:0::::::\ndue:{hash}:20000::30::::\nlock:!{hash}:::::::\n"),
    );
    let keyed = names
        .split(' ')
        .filter(|it| !["keyless", "ended"].contains(it));
    let keys = String::from_iter(keyed.map(|name| format!("{name}:{}\n", ssh_key(1))));
    site.map(
        "sshkey",
        format!(
            "{keys}keyless:ssh-rsa cut\nended:{} sup-ends=5\n",
            ssh_key(2)
        ),
    );
    site.configure(
        "source.password_hashes = true\nnode.ssh_keys = true\n[access]\nlogin = ['hpc', 'lab', 'wheel']\n\
         sudo = ['ops']\ndeny = ['bans']\ndeny_users = ['denied']",
    );
    site.sync().succeeds();
    for (name, expected) in [
        ("ann", "yes"),
        ("700001", "yes"),
        ("Ann", "no other-name"),
        ("out", "no no-grant"),
        ("old", "no expired"),
        ("reset", "limited password-withheld"),
        ("due", "no password-change"),
        ("lock", "limited password-locked"),
        ("zsh", "no shell-missing"),
        ("text", "no shell-not-executable"),
        ("nologin", "no barring-shell"),
        ("bare", "no bad-shell"),
        ("denied", "no denied"),
        ("banned", "no denied"),
        ("twin", "no group-on-the-way"),
        ("lost", "no group-on-the-way"),
        ("keyless", "limited no-key"),
        ("ended", "limited no-key"),
        ("low", "no uid-below-min-id"),
        ("stranger", "no no-record"),
        ("root", "local"),
    ] {
        assert_eq!(verdict(&site, name), expected, "{}", explain(&site, name));
    }
    explain(&site, "out")
        .says("add them to one of: hpc.")
        .never_shows("ops");
    explain(&site, "old").never_shows("clear");
    explain(&site, "twin")
        .says("login through lab, but group \"lab\"")
        .never_shows("add them");
    explain(&site, "keyless")
        .says("note:   user \"keyless\"")
        .says("is dropped");
    explain(&site, "due").never_shows(hash);
}

#[test]
fn a_former_name_leads_to_the_latest_one() {
    let site = Site::new();
    let called = |name| site.map("passwd", user(name, 700_001));
    called("first").sync().succeeds();
    assert_eq!(verdict(called("second"), "first"), "yes pending renamed");
    assert_eq!(verdict(&site, "second"), "no not-published");
    site.sync().succeeds();
    called("third").sync().succeeds();
    for former in ["first", "SECOND"] {
        assert_eq!(verdict(&site, former), "no renamed");
        explain(&site, former).says("renamed to third");
    }
    std::fs::remove_file(site.path("source/passwd")).unwrap();
    assert_eq!(verdict(&site, "first"), "no renamed");

    site.map("passwd", user("third", 700_001) + &user("first", 700_002))
        .sync()
        .succeeds();
    assert_eq!(verdict(&site, "first"), "yes");
    explain(&site, "first").says("first was the name of what is now third");
}

#[test]
fn what_is_wrong_with_the_settings_or_the_syncs_is_named() {
    let site = Site::new();
    site.map("passwd", crate::users(0..30));
    assert_eq!(verdict(&site, "u0"), "no no-cache");
    site.sync().succeeds();
    site.map("passwd", crate::users(29..31)).sync().exits(3);
    assert_eq!(verdict(&site, "u0"), "yes pending no-record");
    explain(&site, "u30").says("no sync has published that: the guard refuses");
    site.builder(&["sync", "--force"]).run().succeeds();
    assert_eq!(verdict(&site, "u0"), "no left");

    explain(site.configure("[access]\nlogin = []"), "u30")
        .says("`login = []` at /")
        .says("sup.d/test.toml:2");
    site.map("group", "broken:x\nhpc:x:800000:uid=u30\n");
    site.configure("[access]\nlogin = ['broken', 'typo']\nlogin_users = ['u29']")
        .sync()
        .succeeds();
    assert_eq!(
        verdict(&site, "u30"),
        "no unusable-login-group unusable-login-group no-grant"
    );
    explain(&site, "u30").says("name them in [access] login_users");
    explain(&site, "u29").says("access: named in [access] login_users");
}

#[test]
fn a_member_who_matches_nobody_is_found_under_their_name() {
    let site = Site::new();
    site.map("passwd", crate::users(0..1))
        .map("group", "web:x:800000:u0,mir\n");
    site.sync().succeeds();
    explain(&site, "mir").says("group \"web\" lists \"mir\", which matches no user");
}

#[test]
fn what_the_settings_for_accounts_make_of_somebody_is_named() {
    let site = Site::new();
    let with_shell = |name, uid, shell| user(name, uid).replace("/bin/sh", shell);
    let passwd = [
        user("skip", 700_001),
        with_shell("vetoed", 700_002, "/bin/no-csh"),
        with_shell("odd", 700_003, "/bin/no-fish"),
        user("two words", 700_004).replace("/home/two words", "/home/two"),
    ];
    site.map("passwd", passwd.concat()).configure(
        "[accounts]\nignore_users = ['skip']\nreplace_space = '_'\nvetoed_shells = ['/bin/no-csh']\n\
         allowed_shells = ['/bin/no-ksh']\nshell_fallback = '/bin/sh'",
    );
    site.sync().succeeds();
    assert_eq!(verdict(&site, "skip"), "no ignored");
    assert_eq!(verdict(&site, "odd"), "no shell-not-allowed");
    assert_eq!(verdict(&site, "two words"), "no other-name");
    assert_eq!(verdict(&site, "vetoed"), "yes");
    explain(&site, "vetoed").says("so it is shell_fallback here");
}

#[test]
fn a_rename_that_costs_access_is_told_with_the_stale_member() {
    let site = Site::new();
    let called = |name| site.map("passwd", user("ann", 700_001) + &user(name, 700_002));
    site.map("group", "hpc:x:800000:ann,bob\n");
    called("bob").configure("access.login = ['hpc']");
    site.sync().succeeds();
    let names_the_member = |name| explain(&site, name).says("group \"hpc\" lists \"bob\"");
    called("robert").sync().succeeds();
    assert_eq!(verdict(&site, "bob"), "no renamed");
    names_the_member("bob").says("renamed to robert");
    names_the_member("robert");

    explain(called("rob"), "robert").says("renamed to rob,");
    site.sync().succeeds();
    names_the_member("bob").says("renamed to rob,");
}

#[test]
fn a_leavers_uid_does_not_lead_to_whoever_has_their_name_now() {
    let site = Site::new();
    for other in [user("bob", 700_002), String::new(), user("bob", 700_003)] {
        site.map("passwd", user("ann", 700_001) + &other);
        site.sync().succeeds();
    }
    assert_eq!(verdict(&site, "700002"), "no left");
    explain(&site, "700002").never_shows("700003");
    assert_eq!(verdict(&site, "700003"), "yes");
}

#[test]
fn a_group_that_is_denied_or_ignored_gets_no_wrong_advice() {
    let site = Site::new();
    site.map("passwd", crate::users(0..2));
    site.map(
        "group",
        "hpc:x:800000:u0\nbanned:x:800001:\nskip:x:800002:u0\nbare:x::u0\n",
    );
    site.configure(
        "accounts.ignore_groups = ['skip', 'bare']\n[access]\nlogin = ['hpc', 'banned']\ndeny = ['banned']",
    );
    site.sync().succeeds();
    explain(&site, "u1").says("add them to one of: hpc.");
    explain(&site, "banned")
        .says("none: [access] deny shuts them out, through banned")
        .never_shows("login through");
    for name in ["skip", "bare"] {
        explain(&site, name)
            .says("ignore_groups")
            .never_shows("give it a gid");
    }
}

#[test]
fn the_guard_names_the_group_that_shuts_everybody_out() {
    let site = Site::new();
    site.map("passwd", crate::users(0..30));
    let members = Vec::from_iter((0..30).map(|it| format!("u{it}"))).join(",");
    let with = |banned| site.map("group", format!("hpc:x:800000:{members}\n{banned}\n"));
    for others in ["absent", "park"] {
        site.configure(&format!(
            "[access]\nlogin = ['hpc']\ndeny = ['banned']\nothers = '{others}'"
        ));
        with("banned:x:800001:u0").sync().succeeds();
        let refusal = with("banned:x:800001:u0:").sync().exits(3);
        for outcome in [refusal, site.builder(&["status"]).run()] {
            outcome
                .complains("[access] deny names group \"banned\"")
                .complains("would lock everybody out")
                .never_shows("--force");
        }
    }
    site.configure("access.login = ['typo']");
    site.sync()
        .exits(3)
        .complains("[access] login names group \"typo\"");
}

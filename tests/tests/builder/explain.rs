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

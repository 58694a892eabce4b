//! `setup` and `teardown` with trixie's authselect, which sshd's PAM stack is made to use.

use sup_tests::host::{Host, Layer, Release};

use crate::with_servers::{Cluster, EVERYTHING, deliver, host, node_of, replace_program};

const LAYER: Layer = Layer::new(
    "authselect",
    &[
        "authselect",
        "libpam-sss",
        "openssh-server",
        "sudo",
        "procps",
        "systemd",
    ],
)
.on(Release::Trixie);

fn red_hat(selection: &str) -> Host {
    let host = Host::new(&LAYER);
    let includes = ["auth", "account", "session"].map(|it| format!("{it} include password-auth\n"));
    host.write("/etc/pam.d/sshd", includes.concat());
    host.sh(
        "mkdir /etc/authselect; rm /etc/pam.d/common-* /etc/pam.d/other
        echo local:x:900:boris >>/etc/group",
    )
    .succeeds();
    select(host.populate(EVERYTHING), selection);
    host
}

#[track_caller]
fn select(host: &Host, selection: &str) {
    host.sh(&format!("authselect select --force {selection}"))
        .succeeds();
}

#[track_caller]
fn is_selected(host: &Host, selection: &str) {
    host.sh("authselect check >/dev/null; echo $(authselect current --raw)")
        .prints(&format!("{selection}\n"));
}

#[track_caller]
fn boris_resolves(host: &Host) {
    host.sh("getent shadow boris >/dev/null; id -Gn boris")
        .prints("people local cluster\n");
}

/// A second run finds nothing to do, and `teardown` leaves no trace.
#[track_caller]
fn round_trip(host: &Host, meanwhile: impl Fn()) {
    let before = host.files("/etc");
    boris_resolves(host.set_up());
    host.builder(&["setup"]).prints("No file needs a change.\n");
    host.sh("authselect apply-changes").succeeds();
    boris_resolves(host);
    meanwhile();
    host.builder(&["teardown"]).succeeds().never_shows("still");
    host.files("/etc").assert_same(&before);
}

#[test]
fn a_stock_profile_is_copied_and_selected_with_its_features() {
    let host = red_hat("sssd with-faillock");
    let before = host.files("/etc");
    host.builder(&["setup", "--dry-run"])
        .says("  + shadow:     files sup\n")
        .says("run authselect select custom/sup with-faillock\n");
    host.files("/etc").assert_same(&before);
    round_trip(&host, || {
        is_selected(&host, "custom/sup with-faillock");
        host.start_sshd()
            .ssh("boris", "pwd")
            .prints("/home/boris\n");
        host.builder(&["doctor"]).succeeds();
    });
}

#[test]
fn the_lines_of_older_and_newer_profiles_are_all_wired() {
    for lines in [
        "passwd: {if \"with-x\":sss files|files sss} {exclude if \"with-y\"}\ngroup: files\n",
        "passwd: files\ngroup: files\nshadow: files\ninitgroups: files {exclude if \"with-x\"}\n",
        "passwd: files\ngroup: files {include if \"with-x\"}\n\
         group: files [SUCCESS=merge] systemd [SUCCESS=merge] {exclude if \"with-x\"}\n",
    ] {
        let host = red_hat("local");
        host.sh("cd /usr/share/authselect; mkdir -p vendor; cp -r default/local vendor/other")
            .succeeds();
        host.write("/usr/share/authselect/vendor/other/nsswitch.conf", lines);
        select(
            host.switch(&format!("{EVERYTHING}\norder = 'first'")),
            "other",
        );
        round_trip(&host, || {
            host.sh("grep -cE '^(passwd|group): +sup_first files' /etc/nsswitch.conf")
                .prints("2\n");
            host.sh("getent group local cluster")
                .prints("local:x:900:boris\ncluster:x:62001:boris\n");
            host.sh("authselect enable-feature with-x").succeeds();
            boris_resolves(&host);
            host.sh("authselect disable-feature with-x").succeeds();
        });
    }
}

#[test]
fn a_sites_own_profile_is_edited_in_place_unless_it_links_into_another() {
    for (name, options, selected) in [
        ("site", "", "custom/site"),
        ("site", "--symlink-pam", "custom/sup"),
        ("sup", "--symlink-nsswitch", "custom/sup-2"),
    ] {
        let host = red_hat("local");
        let stock = host.files("/usr/share/authselect");
        host.sh(&format!(
            "authselect create-profile {name} -b local {options}"
        ))
        .succeeds();
        select(&host, &format!("custom/{name}"));
        round_trip(&host, || {
            is_selected(&host, selected);
            host.files("/usr/share/authselect").assert_same(&stock);
        });
    }
}

#[test]
fn a_profile_that_has_sup_for_some_databases_is_completed() {
    let host = red_hat("local");
    host.sh("authselect create-profile sup -b local").succeeds();
    host.write(
        "/etc/authselect/custom/sup/nsswitch.conf",
        "passwd: files sup\ngroup: files sup\ninitgroups: files\n",
    );
    select(&host, "custom/sup");
    let before = host.files("/etc");
    boris_resolves(host.set_up());
    host.builder(&["teardown"]).says("still names sup");
    host.files("/etc").assert_same(&before);
}

#[test]
fn the_copy_follows_the_switches_its_base_and_the_admins_choice() {
    let host = red_hat("local");
    host.set_up().switch("").set_up();
    assert!(!host.read("/etc/pam.d/system-auth").contains("mkhomedir"));
    host.sh("echo '# newer' >>/usr/share/authselect/default/local/postlogin")
        .succeeds();
    assert!(host.set_up().read("/etc/pam.d/postlogin").contains("newer"));

    select(&host, "sssd with-sudo");
    let doctor = host.builder(&["doctor"]).exits(1);
    doctor.says("does not name sup for passwd");
    boris_resolves(host.set_up());
    host.sh("authselect enable-feature with-faillock; rm -r /var/lib/sup; sup-builder teardown")
        .succeeds();
    is_selected(&host, "sssd with-sudo with-faillock");
    assert!(!host.has("/etc/authselect/custom/sup"));
}

#[test]
fn what_the_admin_has_changed_is_never_lost() {
    const MINE: &str = "echo 'ethers: db' >>";
    let is_left_alone = |host: &Host| {
        let left = host.sh("cat /etc/nsswitch.conf /etc/pam.d/system-auth");
        (left.says("ethers: db\n").never_shows(" sup")).never_shows("mkhomedir");
    };
    for change in [
        format!("{MINE}/etc/authselect/custom/sup/nsswitch.conf; authselect apply-changes"),
        format!("{MINE}/etc/nsswitch.conf"),
        format!("authselect opt-out; {MINE}/etc/nsswitch.conf"),
    ] {
        let host = red_hat("local");
        host.set_up().sh(&change).succeeds();
        boris_resolves(host.set_up());
        host.builder(&["teardown"]).succeeds();
        is_left_alone(&host);
    }

    let host = red_hat("local");
    host.sh(&format!("{MINE}/etc/nsswitch.conf")).succeeds();
    let setup = host.builder(&["setup"]).exits(1);
    setup.complains("/etc/nsswitch.conf is not what the profile local gives");
    is_left_alone(&host);
    host.sh("authselect opt-out").succeeds();
    let before = host.files("/etc");
    boris_resolves(host.set_up());
    host.builder(&["teardown"]).succeeds();
    host.files("/etc").assert_same(&before);
}

#[test]
fn an_authselect_that_fails_changes_nothing_and_a_killed_run_can_be_finished() {
    let host = red_hat("local");
    host.sh("authselect create-profile site -b local")
        .succeeds();
    let on_select = |script: &str| {
        let real = "/usr/bin/authselect \"$@\"";
        let script = format!(
            "[ $1 = select ] || exec {real}; {}",
            script.replace("REAL", real)
        );
        replace_program(&host, "authselect", &script);
    };
    for profile in ["local", "custom/site"] {
        on_select("REAL");
        select(&host, profile);
        for command in ["setup", "teardown"] {
            let before = host.files("/etc");
            on_select("REAL; echo dconf is broken >&2; exit 1");
            let failed = host.builder(&[command]).exits(1);
            failed.complains("dconf is broken. Nothing was changed");
            host.files("/etc").assert_same(&before);
            on_select("kill -9 $PPID");
            assert!(!host.builder(&[command]).status.success());
            on_select("REAL");
            host.builder(&[command]).succeeds();
            host.sh("id boris").exits((command != "setup").into());
        }
        is_selected(&host, profile);
    }
}

#[test]
fn a_sync_in_the_services_sandbox_follows_the_clusters_switches() {
    let (publisher, node) = (host(""), red_hat("local").boot_systemd());
    let config = node_of(&publisher).read("/etc/sup/sup.toml");
    node.write("/etc/sup/sup.toml", config).configure("");
    publisher.sync().succeeds();
    boris_resolves(deliver(&publisher, &node).set_up());

    publisher.switch("homes = true").sync().succeeds();
    let unit = include_str!("../../../../debian/sup-builder.service");
    deliver(&publisher, &node).write("/etc/systemd/system/sync.service", unit);
    node.sh("systemctl start sync || { journalctl --sync; journalctl -o cat; exit 1; }")
        .succeeds();
    assert!(node.read("/etc/pam.d/password-auth").contains("mkhomedir"));
    is_selected(&node, "custom/sup");
}

//! SELinux's labels, with the real libselinux, SUP's file contexts and real attributes. The kernel
//! has no SELinux, so its files in /sys are stand-ins, and no file gets a label from its folder.

use sup_tests::artifacts::checkout;
use sup_tests::host::Host;

use super::doctor::findings;
use super::{Cluster, DROP_IN, EVERYTHING, IN_FILES, NSSWITCH, SUDOERS, host, replace_program};

const CONTEXTS: &str = "/etc/selinux/test/contexts/files/file_contexts";
const OWN_CONTEXTS: &str = include_str!("../../../../packaging/selinux/sup.fc");
const OTHER_CONTEXTS: [(&str, &str); 10] = [
    ("/.*", "default_t"),
    ("/etc(/.*)?", "etc_t"),
    ("/etc/shadow.*", "shadow_t"),
    ("/etc/sudoers\\.d/sup", "sudoers_t"),
    ("/home/[^/]+(/.*)?", "user_home_t"),
    ("/home/[^/]+/\\.ssh(/.*)?", "ssh_home_t"),
    ("/run/www(/.*)?", "httpd_sys_content_t"),
    ("/usr/bin(/.*)?", "bin_t"),
    ("/var(/.*)?", "var_t"),
    ("/var/lib(/.*)?", "var_lib_t"),
];
const TURN_ON: &str = "mkdir /run/cgroup; mount --rbind /sys/fs/cgroup /run/cgroup
mount -t tmpfs -o mode=755 tmpfs /sys/fs; cd /sys/fs; mkdir cgroup selinux
mount --rbind /run/cgroup cgroup; printf 1 >selinux/enforce; : >selinux/context
echo SELINUXTYPE=test >/etc/selinux/config";
const CACHE: &str = "/var/lib/sup/cache.db";
const HASHES: &str = "/var/lib/sup/shadow.db";

fn write_policy(host: &Host, module: &str) {
    let line = |(path, kind)| format!("{path} system_u:object_r:{kind}:s0\n");
    host.write(CONTEXTS, OTHER_CONTEXTS.map(line).concat() + module);
}

fn turn_on(host: &Host) {
    write_policy(host, OWN_CONTEXTS);
    host.sh(TURN_ON).succeeds();
    host.map("shadow", "amara:$6$salt$0123456789:19000::::::\n");
    host.write(
        "/etc/sup/sup.d/hashes.toml",
        "source.password_hashes = true",
    );
}

fn labelled(node: &str) -> Host {
    let host = host(node);
    turn_on(&host);
    host
}

fn chcon(host: &Host, kind: &str, path: &str) {
    let label = format!("system_u:object_r:{kind}:s0");
    host.run("chcon", &[&label, path]).succeeds();
}

/// `?` stands for no label.
#[track_caller]
fn has_types(host: &Host, expected: &[(&str, &str)]) {
    for (path, kind) in expected {
        assert!(host.has(path), "there is no {path}");
        let label = host.run("stat", &["-c", "%C", path]).stdout;
        let actual = label.split(':').nth(2).unwrap_or("?");
        assert_eq!((path, actual), (path, *kind));
    }
}

#[track_caller]
fn is_labelled_as_usual(host: &Host) {
    let folders = [
        ("/var/lib/sup", "sup_cache_t"),
        ("/var/lib/sup/state", "sup_state_t"),
    ];
    let files = [
        (CACHE, "sup_cache_t"),
        (HASHES, "shadow_t"),
        ("/var/lib/sup/runs.json", "sup_cache_t"),
        ("/var/lib/sup/state/ledger.db", "sup_state_t"),
        ("/var/lib/sup/state/directory", "sup_state_t"),
    ];
    has_types(host, &[&folders[..], &files].concat());
}

fn selinux_findings(host: &Host) -> Vec<String> {
    let mut found = findings(host, &[]);
    found.retain(|it| it.split(' ').nth(1) == Some("selinux"));
    found
}

#[test]
fn every_generation_has_its_labels_and_the_previous_one_is_private() {
    let host = labelled("");
    host.set_up();
    is_labelled_as_usual(&host);
    for command in [
        "sed -i s/::.home/:Name:\\\\/home/ /etc/sup/source/passwd; sup-builder sync",
        "sup-builder lock boris",
        "sup-builder unlock boris; sup-builder backup /root/backup",
    ] {
        chcon(&host, "var_lib_t", CACHE);
        chcon(&host, "var_lib_t", HASHES);
        host.sh(command).succeeds().never_shows("SELinux");
        is_labelled_as_usual(&host);
        let previous =
            ["", "/cache.db", "/shadow.db"].map(|it| format!("/var/lib/sup/state/previous{it}"));
        has_types(
            &host,
            &previous.each_ref().map(|it| (it.as_str(), "sup_state_t")),
        );
    }
    host.builder(&["rollback"]).succeeds();
    is_labelled_as_usual(&host);
    has_types(
        &host,
        &[("/var/lib/sup/state/restored/cache.db", "sup_state_t")],
    );

    host.sh("rm -r /var/lib/sup; sup-builder restore /root/backup; sup-builder sync")
        .succeeds();
    is_labelled_as_usual(&host);
    assert_eq!(selinux_findings(&host), [""; 0]);
    host.builder(&["doctor"]).says("ok       selinux: ");
}

#[test]
fn setup_labels_a_new_file_before_it_is_in_place_and_an_edited_one_keeps_its_own() {
    let host = labelled(EVERYTHING);
    chcon(&host, "net_conf_t", NSSWITCH);
    let spy = "for last; do :; done; [ ! -f \"$last\" ] || stat -c '%n %C' \"$last\" >>/run/drafts";
    replace_program(
        &host,
        "visudo",
        &format!("{spy}; exec /usr/sbin/visudo \"$@\""),
    );
    host.set_up();
    host.sh("cat /run/drafts")
        .says("/etc/sudoers.d/.sup.new system_u:object_r:sudoers_t:s0");
    let own = (NSSWITCH, "net_conf_t");
    let pam = ("/etc/pam.d/common-session", "etc_t");
    has_types(
        &host,
        &[own, pam, (DROP_IN, "etc_t"), (SUDOERS, "sudoers_t")],
    );
    assert_eq!(
        selinux_findings(&host),
        ["warning selinux /etc/nsswitch.conf has net_conf_t in place of etc_t"]
    );
    host.grant("amara", "boris").sync().succeeds();
    has_types(&host, &[(SUDOERS, "sudoers_t")]);
    host.builder(&["teardown"]).succeeds();
    has_types(&host, &[own]);
}

#[test]
fn key_files_text_maps_and_snapshots_have_the_labels_of_their_places() {
    let host = labelled(IN_FILES);
    host.sh("install -d -o 61002 -g 62000 /home/boris; sup-builder keygen /etc/sup/key")
        .succeeds();
    let targets = "[target.text]\ndir = '/etc'\nmaps = ['passwd', 'shadow']\n\
                   [target.snapshot]\nurl = 'file:///run/www/sup/'\nsigning_key_file = '/etc/sup/key'";
    host.write("/etc/sup/sup.d/targets.toml", targets);
    // A kernel without SELinux takes a label only from somebody with CAP_SYS_ADMIN.
    host.sh("setpriv --securebits +no_setuid_fixup sup-builder setup")
        .succeeds();
    host.sync().succeeds();
    has_types(
        &host,
        &[
            ("/home/boris/.ssh", "ssh_home_t"),
            ("/home/boris/.ssh/authorized_keys", "ssh_home_t"),
            ("/etc/passwd.cache", "etc_t"),
            ("/etc/shadow.cache", "shadow_t"),
            ("/run/www", "httpd_sys_content_t"),
            ("/run/www/sup", "httpd_sys_content_t"),
            ("/run/www/sup/sup.snapshot", "httpd_sys_content_t"),
        ],
    );
}

#[test]
fn a_folder_that_was_labelled_by_hand_is_left_to_pass_its_label_on_unless_it_is_sups() {
    let host = labelled("");
    host.sh("mkdir -p /var/maps /var/lib/sup").succeeds();
    chcon(&host, "public_content_t", "/var/maps");
    chcon(&host, "var_lib_t", "/var/lib/sup");
    host.configure("[target.text]\ndir = '/var/maps'");
    host.sync().succeeds();
    let files = [("/var/maps/passwd.cache", "?"), (CACHE, "sup_cache_t")];
    has_types(&host, &files);
}

#[test]
fn another_folder_gets_the_same_labels_once_the_policy_knows_it() {
    let host = labelled("");
    host.sh("mkdir /var/other; ln -s /var/other /var/lib/sup; sup-builder sync")
        .succeeds();
    let doctor = host.builder(&["doctor"]).exits(1);
    doctor.says("`semanage fcontext -a -e /var/lib/sup /var/other`");
    host.sh("rm -r /var/lib/sup /var/other").succeeds();
    host.write(&format!("{CONTEXTS}.subs"), "/var/other /var/lib/sup\n");
    host.sh("cd /var; export SUP_DIR=other; sup-builder sync; sup-builder doctor || true")
        .says("ok       selinux: ");
    let files = [
        ("/var/other/cache.db", "sup_cache_t"),
        ("/var/other/shadow.db", "shadow_t"),
    ];
    has_types(&host, &files);
}

#[test]
fn a_sync_goes_on_without_labels_in_the_file_system_and_without_libselinux() {
    let host = labelled("");
    host.sh("mkdir /var/lib/sup; mount -t ramfs -o mode=755 ramfs /var/lib/sup; sup-builder sync")
        .succeeds()
        .has_no_complaint();
    let doctor = host.builder(&["doctor"]).exits(1);
    doctor.says("cache.db has no label").says("keeps no labels");

    host.sh("umount /var/lib/sup; rm -r /var/lib/sup /usr/lib/*/libselinux.so.1*")
        .succeeds();
    host.sync().succeeds().has_no_complaint();
    (host.builder(&["doctor"])).says("selinux: not checked: libselinux");
}

#[test]
fn without_selinux_libselinux_is_not_even_loaded() {
    let host = host("");
    write_policy(&host, OWN_CONTEXTS);
    host.sh("echo SELINUXTYPE=test >/etc/selinux/config; LD_DEBUG=files sup-builder sync")
        .succeeds()
        .complains("libc.so")
        .never_shows("libselinux")
        .never_shows("libpam");
    has_types(&host, &[(CACHE, "?")]);
    host.builder(&["doctor"]).never_shows("selinux");
}

#[test]
fn a_watch_in_the_services_sandbox_labels_and_follows_a_change_of_the_policy() {
    let host = host("").boot_systemd();
    turn_on(&host);
    write_policy(&host, "");
    let unit = checkout().join("debian/sup-builder.sup-builder-watch.service");
    host.copy_in(&unit, "/etc/systemd/system/watch.service");
    // With SELinux, the kernel asks the policy and not for this capability.
    let capable = "[Service]\nCapabilityBoundingSet=CAP_SYS_ADMIN\n";
    host.write("/etc/systemd/system/watch.service.d/test.conf", capable);
    host.sh("systemctl daemon-reload; systemctl start watch")
        .succeeds();
    has_types(&host, &[(CACHE, "var_lib_t")]);

    write_policy(&host, OWN_CONTEXTS);
    host.grant("boris,chiyo", "amara")
        .sh("systemctl reload watch")
        .succeeds();
    sup_tests::loopback::wait_until("chiyo is let in", || {
        !host.builder(&["keys", "chiyo"]).stdout.is_empty()
    });
    has_types(&host, &[(CACHE, "sup_cache_t"), (HASHES, "shadow_t")]);

    // A label that is refused does not hold a revocation back.
    let refusing = "[Service]\nType=oneshot\nExecStart=/usr/bin/sup-builder lock boris\n\
                    SystemCallFilter=~fsetxattr:EACCES\nStandardError=file:/run/warnings\n";
    host.write("/etc/systemd/system/refusing.service", refusing);
    host.sh("systemctl stop watch; systemctl start refusing; cat /run/warnings")
        .succeeds()
        .says("cannot give /var/lib/sup/cache.db the SELinux type sup_cache_t");
    host.builder(&["keys", "boris"]).succeeds().prints("");
}

#[test]
fn doctor_finds_a_wrong_label_and_a_module_that_is_not_loaded() {
    let host = labelled("");
    host.set_up();
    let finds = |start: &str, remedy: &str| {
        let found = selinux_findings(&host);
        assert!(
            matches!(&found[..], [one] if one.starts_with(start)),
            "{found:#?}"
        );
        host.builder(&["doctor"]).says(remedy);
    };
    for (path, due) in [
        ("/var/lib/sup", "sup_cache_t"),
        (CACHE, "sup_cache_t"),
        (HASHES, "shadow_t"),
        ("/var/lib/sup/state/directory", "sup_state_t"),
    ] {
        chcon(&host, "etc_t", path);
        let fault = format!("problem selinux {path} has etc_t in place of {due}");
        finds(&fault, "`restorecon -RF /var/lib/sup`");
        chcon(&host, due, path);
    }
    let load = "`/usr/share/sup/load-policy install`";
    // That file refuses a label with EINVAL, as the kernel does one that it does not know.
    host.sh("ln -sf /proc/self/oom_score_adj /sys/fs/selinux/context")
        .succeeds();
    finds("problem selinux the module sup is installed, but", load);
    write_policy(&host, "");
    finds(
        "problem selinux the policy gives the cache the type var_lib_t",
        load,
    );
    host.sh("printf 0 >/sys/fs/selinux/enforce").succeeds();
    finds("warning selinux the policy gives the cache", load);
}

//! The policy module, installed into Debian's policy and queried. No kernel enforces it.

use std::collections::BTreeSet;

use sup_tests::artifacts::checkout;
use sup_tests::host::{Host, Layer};

const SELINUX: Layer = Layer::new(
    "selinux",
    &[
        "selinux-policy-default",
        "selinux-policy-dev",
        "python3-setools",
        "make",
    ],
);
/// The second way is the packages', and its result is installed.
const BUILD: &str = "cd /root; make -s -f /usr/share/selinux/devel/Makefile sup.pp
checkmodule -M -m -c 19 -o sup.mod sup.te
mkdir -p /usr/share/selinux/packages
semodule_package -o /usr/share/selinux/packages/sup.pp -m sup.mod -f sup.fc";
const QUERY: &str = "python3 /root/allowed.py /etc/selinux/default/policy/policy.* \
    root_t var_t var_lib_t sup_cache_t sup_state_t shadow_t bin_t lib_t";
/// What logs people in, starts their jobs or runs their sessions.
const LOGIN_DOMAINS: [&str; 13] = [
    "sshd_t",
    "chkpwd_t",
    "local_login_t",
    "remote_login_t",
    "systemd_logind_t",
    "policykit_t",
    "init_t",
    "crond_t",
    "system_dbusd_t",
    "staff_sudo_t",
    "sysadm_su_t",
    "staff_t",
    "user_t",
];

#[test]
fn nss_clients_reach_the_cache_only_readers_of_shadow_the_hashes_and_no_login_the_state() {
    let host = Host::new(&SELINUX);
    for name in ["selinux/sup.te", "selinux/sup.fc", "load-policy"] {
        let inside = format!("/root/{}", name.trim_start_matches("selinux/"));
        host.copy_in(&checkout().join("packaging").join(name), &inside);
    }
    host.write("/root/allowed.py", include_str!("allowed.py"));
    host.sh(BUILD).succeeds();
    host.sh("/root/load-policy install").succeeds();
    check_rules(&host);
    check_labels(&host);
    host.sh(
        "/root/load-policy remove; /root/load-policy remove; matchpathcon -n /var/lib/sup/cache.db",
    )
    .succeeds()
    .says(":var_lib_t:");
}

fn check_rules(host: &Host) {
    let allowed = host.sh(QUERY).succeeds().json();
    let who = |access: &str| {
        let domains = allowed[access].as_array().expect(access).iter();
        BTreeSet::from_iter(domains.map(|it| it.as_str().unwrap()))
    };
    let all_may = |domains: &BTreeSet<&str>, access: &str| {
        let allowed = who(access);
        assert_eq!(Vec::from_iter(domains - &allowed), [""; 0], "{access}");
    };
    let clients = &who("nsswitch_domain") | &LOGIN_DOMAINS.into();
    assert!(clients.len() > 100);
    for folder in ["root_t", "var_t", "var_lib_t", "sup_cache_t"] {
        all_may(&clients, &format!("{folder} dir search"));
    }
    for permission in ["getattr", "open", "read", "map"] {
        all_may(&clients, &format!("sup_cache_t file {permission}"));
        all_may(&["chkpwd_t"].into(), &format!("shadow_t file {permission}"));
    }
    // sshd runs `sup-builder keys` in its own domain.
    for access in [
        "bin_t file execute_no_trans",
        "bin_t file map",
        "lib_t file execute",
    ] {
        all_may(&["sshd_t"].into(), access);
    }
    for access in ["shadow_t file map", "sup_cache_t dir search"] {
        all_may(&who("shadow_t file read at times"), access);
    }
    all_may(
        &who("sup_state_t file read at times"),
        "shadow_t file read at times",
    );
    // The service's domain.
    for kind in ["sup_cache_t", "sup_state_t", "shadow_t"] {
        for permission in ["create", "relabelfrom", "relabelto", "rename"] {
            all_may(&["initrc_t"].into(), &format!("{kind} file {permission}"));
        }
    }

    // init_t is unconfined in Debian's policy.
    let confined = &BTreeSet::from(LOGIN_DOMAINS) - &["init_t"].into();
    let unprivileged = ["user_t", "staff_t", "policykit_t", "system_dbusd_t"].into();
    for (domains, access) in [
        (&confined, "sup_state_t file read"),
        (&confined, "sup_state_t file write"),
        (&confined, "sup_cache_t file write"),
        (&confined, "sup_cache_t dir add_name"),
        (&unprivileged, "shadow_t file read"),
    ] {
        let able = domains & &who(&format!("{access} at times"));
        assert_eq!(Vec::from_iter(able), [""; 0], "{access}");
    }
}

/// What the builder gives its files is what `setfiles` would.
fn check_labels(host: &Host) {
    host.sh(
        "mount -t tmpfs tmpfs /sys/fs; mkdir /sys/fs/selinux; printf 1 >/sys/fs/selinux/enforce",
    )
    .succeeds();
    host.map("group", "people:x:62000:\n")
        .map("shadow", "amara:$6$salt$0123456789:19000::::::\n")
        .configure("source.password_hashes = true");
    for name in ["Amara", "Amara Okafor"] {
        host.map("passwd", format!("amara:x:61001:62000:{name}:/:/bin/sh\n"));
        host.sync().succeeds().has_no_complaint();
    }
    let types = "cd /var/lib/sup; stat -c %C . cache.db shadow.db state state/previous/*.db /usr/bin/sup-builder | cut -d: -f3 | xargs";
    let usual = "sup_cache_t sup_cache_t shadow_t sup_state_t sup_state_t sup_state_t";
    host.sh(types).says(usual);
    host.sh("chcon -R system_u:object_r:var_lib_t:s0 /var/lib/sup")
        .succeeds();
    host.builder(&["doctor"]).says("PROBLEM  selinux: ");
    host.sh("setfiles -F /etc/selinux/default/contexts/files/file_contexts /var/lib/sup /usr/bin/sup-builder")
        .succeeds()
        .has_no_complaint();
    host.sh(types).prints(&format!("{usual} bin_t\n"));
    host.builder(&["doctor"]).says("ok       selinux: ");
    host.sh("umount /sys/fs").succeeds();
}

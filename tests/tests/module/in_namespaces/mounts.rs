//! The module where a test needs mounts or a root of its own. Runs as any user.

use sup_tests::caches::{ALICE, alice_in_version, outlast_lease, sample, version};
use sup_tests::{PrivateEtc, Run, Site};

#[test]
fn without_sup_dir_the_cache_is_in_var_lib_sup() {
    let site = Site::new();
    site.write("lib/sup/cache.db", sample());
    let mount = format!("mount --bind '{}' /var/lib", site.path("lib").display());
    let etc = PrivateEtc::new(&site).setup(&mount);
    for unset in ["-uSUP_DIR", "SUP_DIR="] {
        let mut getent = etc.command("env");
        getent.args([unset, "getent", "passwd", "alice"]);
        getent.run().succeeds().prints(&format!("{ALICE}\n"));
    }
}

#[test]
fn local_accounts_resolve_whatever_state_the_cache_is_in() {
    let site = Site::new();
    let mut probe = PrivateEtc::new(&site).probe();
    let root = "root:x:0:0:root:/root:/bin/sh";
    probe.expect("pwuid 0", root).expect("pwnam alice", "none");
    site.publish("damaged");
    probe.expect("pwuid 0", root).expect("pwnam alice", "EIO");
    probe.expect("grouplist 0 root", "0");
    site.publish(sample());
    probe.expect("pwuid 0", root).expect("pwnam alice", ALICE);
}

#[test]
fn a_read_only_noexec_mount_is_enough() {
    let site = Site::with_cache(sample());
    let etc = PrivateEtc::new(&site).setup(
        r#"mkdir /run/sup
        mount -t tmpfs -o noexec,nosuid,nodev tmpfs /run/sup
        cp "$SUP_DIR/cache.db" /run/sup
        mount -o remount,bind,ro,noexec,nosuid,nodev /run/sup
        export SUP_DIR=/run/sup"#,
    );
    etc.probe().expect("pwnam alice", ALICE);
}

#[test]
fn after_a_chroot_the_path_means_the_cache_in_there() {
    let site = Site::with_cache(version(1));
    let mut probe = PrivateEtc::new(&site).probe();
    site.write(&format!("jail{}", site.cache().display()), version(2));
    probe.expect("direct pwnam alice", &alice_in_version(1));
    probe.tell(format!("chroot {}", site.path("jail").display()));
    outlast_lease();
    probe.expect("direct pwnam alice", &alice_in_version(2));
}

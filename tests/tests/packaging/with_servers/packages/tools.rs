//! What `make dist` says before it compiles, and what it refuses to pack.

use std::process::Command;

use sup_tests::host::{Host, Layer};
use sup_tests::{Run, Site, artifacts};

#[test]
fn all_that_is_missing_is_named_at_once_with_the_way_to_get_it() {
    let host = Host::bare(&Layer::LOGIN);
    for file in ["Cargo.toml", "scripts/build-dist", "scripts/package-tools"] {
        host.copy_in(
            &artifacts::checkout().join(file),
            &format!("/tmp/sup/{file}"),
        );
    }
    host.sh("rm -f /usr/bin/rpmbuild /usr/bin/lowdown")
        .succeeds();
    let script = |line: &str| host.sh(&format!("cd /tmp/sup; {line}")).exits(1);
    script("scripts/build-dist target /tmp/tools")
        .complains("apt install rpm ")
        .complains(" lowdown")
        .complains("micromamba create --yes --prefix /tmp/tools ")
        .complains("sysroot_linux-aarch64=2.28");
    assert!(!host.has("/tmp/sup/target"));
    script("rm /etc/debian_version; scripts/package-tools rpm")
        .complains("dnf install rpm-build")
        .complains(concat!("Install Rust ", env!("CARGO_PKG_RUST_VERSION")))
        .never_shows("lowdown");
}

#[test]
fn a_program_that_would_not_run_on_an_old_host_is_refused() {
    let site = Site::new();
    let check = || Command::new(artifacts::checkout().join("scripts/check-portable"));
    check()
        .arg("2.28")
        .arg(artifacts::module())
        .run()
        .succeeds();

    site.write(
        "new.c",
        "int gettid(void); int main(void) { return gettid(); }",
    );
    let mut cc = Command::new("cc");
    cc.args(["new.c", "-Wl,-rpath,/opt,--no-as-needed", "-lresolv"]);
    cc.current_dir(site.path("")).run().succeeds();
    let refusal = check().arg("2.28").arg(site.path("a.out")).run().exits(1);
    let refusal = refusal.complains("RPATH").complains("GLIBC_2.30");
    refusal.complains("libresolv.so.2");
}

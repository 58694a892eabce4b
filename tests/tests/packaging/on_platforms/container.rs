//! The Containerfile, built by buildah with the real cargo, on base images made from a Debian root.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use sup_tests::host::{PACKAGES, deb};
use sup_tests::{Outcome, Run, artifacts};
use tempfile::TempDir;

const CONFIG: &str = "[source]\ntype = 'files'\ndir = '/mnt'\n";

fn buildah(arguments: &[&str]) -> Outcome {
    let folder = artifacts::target_dir("buildah");
    let mut buildah = Command::new("unshare");
    buildah.args(["--mount", "buildah", "--storage-driver", "vfs"]);
    buildah.arg("--root").arg(folder.join("store"));
    buildah.arg("--runroot").arg(folder.join("run"));
    buildah.env("BUILDAH_ISOLATION", "chroot");
    buildah.args(arguments).run()
}

fn script(name: &str) -> Command {
    Command::new(artifacts::checkout().join("scripts").join(name))
}

fn build(options: &[&str]) -> Outcome {
    let mut build = script("build-image");
    build.arg(artifacts::target_dir("buildah")).args(options);
    build.run().succeeds()
}

fn sync_in_the_image() {
    let source = TempDir::new().unwrap();
    let amara = "amara:x:61001:62000::/home/amara:/bin/sh\n";
    for (name, text) in [
        ("sup.toml", CONFIG),
        ("passwd", amara),
        ("group", "people:x:62000:\n"),
    ] {
        fs::write(source.path().join(name), text).unwrap();
    }
    fs::set_permissions(&source, Permissions::from_mode(0o755)).unwrap();
    let volume = format!("{}:/mnt:ro", source.path().display());
    let container = buildah(&["from", "--pull-never", "--volume", &volume, "sup"]);
    let container = container.succeeds().stdout;
    let run = |script| buildah(&["run", container.trim(), "sh", "-ec", script]);

    run("id -u").prints("65532\n");
    run("sup-builder -c /mnt/sup.toml sync")
        .succeeds()
        .says("Published 1 user");
    run("getent -s sup passwd amara").prints(amara);
    run("nginx -v; test -s /etc/ssl/certs/ca-certificates.crt; test -x /usr/libexec/sup/publisher")
        .succeeds();
    run("! command -v cc && test ! -e /src/Cargo.toml").succeeds();
    buildah(&["rm", container.trim()]).succeeds();
    buildah(&["rmi", "sup"]).succeeds();
}

/// One test, since both builds use one store.
#[test]
fn the_image_syncs_as_its_own_user_whether_it_is_compiled_or_made_from_packages() {
    script("install-test-packages")
        .arg("buildah")
        .run()
        .succeeds();
    let unpacked = TempDir::new().unwrap();
    for package in PACKAGES {
        let mut dpkg = Command::new("dpkg");
        dpkg.arg("-x").arg(deb(package)).arg(unpacked.path());
        dpkg.run().succeeds();
    }
    let context = format!("programs={}", unpacked.path().display());
    build(&["--build-context", &context]).never_shows("cargo build");
    sync_in_the_image();

    build(&[])
        .complains("Compiling sup-builder")
        .complains("Compiling nss_sup")
        .complains("Compiling aws-lc-sys");
    sync_in_the_image();
}

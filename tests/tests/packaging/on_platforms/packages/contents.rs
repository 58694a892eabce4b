//! What `make dist` writes, and what each family's checker makes of it.

use std::process::Command;

use sup_tests::host::PACKAGES;
use sup_tests::{Outcome, Run, Site, artifacts, dist};

fn in_dist(script: &str) -> Outcome {
    let mut shell = Command::new("bash");
    shell.env("CHECKOUT", artifacts::checkout());
    shell.args(["-o", "pipefail", "-ec", script]);
    shell.current_dir(dist::folder()).run().succeeds()
}

#[test]
fn every_package_has_a_checksum() {
    let checked = in_dist("sha256sum --check SHA256SUMS | cut -d: -f1 | sort").stdout;
    assert_eq!(checked.lines().count(), 10);
    in_dist("find * -type f ! -name SHA256SUMS | sort").prints(&checked);
}

#[test]
fn lintian_has_no_error_or_warning() {
    in_dist("lintian --allow-root --no-cfg --fail-on error,warning *.deb optional/*.deb");
}

#[test]
fn rpmlint_has_no_error_or_warning() {
    artifacts::ensure_made("rpm");
    in_dist(
        r#"lint() { rpmlint --strict --config "$CHECKOUT/packaging/rpm/rpmlint.toml" "$@"; }
        lint *.rpm optional/*.rpm "$CHECKOUT/packaging/rpm/sup.spec"
        lint ../rpm/*.rpm ../rpm/optional/*.rpm"#,
    );
}

#[test]
fn both_kinds_of_package_hold_the_same_programs_which_need_only_glibc_2_28() {
    for arch in ["x86_64", "aarch64"] {
        let site = Site::new();
        let mut script = format!("cd {:?}; mkdir deb rpm\n", site.path(""));
        for package in PACKAGES {
            let (deb, rpm) = (dist::deb(package, arch), dist::rpm(package, arch));
            script += &format!("dpkg -x {deb:?} deb; rpm2archive - <{rpm:?} | tar -xzC rpm\n");
        }
        script += r#"cmp {deb,rpm}/usr/bin/sup-builder
            cmp deb/usr/lib/*/libnss_sup.so.2 rpm/usr/lib64/libnss_sup.so.2
            diff -r {deb,rpm}/usr/share/man
            cmp {deb,rpm}/usr/share/selinux/packages/sup.pp
            diff -r "$(find deb -path '*/systemd/system')" rpm/usr/lib/systemd/system
            "$CHECKOUT/scripts/check-portable" 2.28 rpm/usr/{bin,lib64}/*
            readelf --file-header rpm/usr/{bin,lib64}/* | grep Machine: | uniq"#;
        let machines = in_dist(&script).stdout.to_lowercase().replace('-', "_");
        assert_eq!(
            (machines.lines().count(), machines.contains(arch)),
            (1, true)
        );
    }
}

#[test]
fn old_package_managers_can_unpack_them_and_meet_their_needs() {
    in_dist("for deb in *.deb optional/*.deb; do ar t $deb; done | sort -u")
        .prints("control.tar.xz\ndata.tar.xz\ndebian-binary\n");
    in_dist("for deb in *.deb; do dpkg-deb -f $deb Depends; done | sed 's/, /\\n/g' | grep -v sup | sort -u")
        .prints("libc6 (>= 2.28)\nlibgcc-s1 | libgcc1\n");
    in_dist("rpm -qp --requires *.rpm optional/*.rpm | grep -o '^rpmlib([^)]*)' | sort -u").prints(
        "rpmlib(CompressedFileNames)\nrpmlib(FileDigests)\n\
        rpmlib(PayloadFilesHavePrefix)\nrpmlib(PayloadIsXz)\n",
    );
    in_dist("rpm -qp --queryformat '%{VERSION}\\n' *.rpm | sort -u")
        .prints(concat!(env!("CARGO_PKG_VERSION"), "\n"));
}

//! The programs that `make dist` packed, on a real glibc 2.28: on x86-64, and on aarch64 under qemu.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::loopback::free_addresses;
use sup_tests::{Certificate, Nginx, Outcome, Publisher, Run, Site, artifacts, dist};
use tempfile::TempDir;

/// Fills a folder as `artifacts::PLATFORM_VARIABLE` describes.
const INSTALL: &str = r#"
arch=$1 emulator=$2 toolchain=$3 sysroot=$4; shift 4
for deb; do dpkg -x "$deb" packed; done
mkdir bin lib
cp packed/usr/lib/*/libnss_sup*.so.2 lib
cp packed/usr/bin/sup-builder bin/sup-builder.elf
for name in getconf getent; do cp "$sysroot/usr/bin/$name" "bin/$name.elf"; done
for name in getconf getent sup-builder; do ln -s ../run "bin/$name"; done
cp "$toolchain"/lib/gcc/"$arch"-*/*/libgcc_s.so.1 lib
cat >run <<END
#!/bin/sh
exec $emulator "$sysroot/lib64/ld-2.28.so" --inhibit-cache \
    --library-path "$PWD/lib:$sysroot/lib64" "\$0.elf" "\$@"
END
cat >cc <<END
#!/bin/sh
exec "$toolchain/bin/$arch-conda-linux-gnu-gcc" -specs=builtin.specs "\$@"
END
chmod 755 . run cc
"#;

const SUITES: [&str; 8] = [
    "in_namespaces::compliance::",
    "buffers::",
    "enumeration::",
    "freshness::",
    "initgroups::",
    "keyed::",
    "threads::",
    "unusable::",
];

const LEFT_OUT: [&str; 3] = [
    // These run this machine's `id` and `sh`, and so its glibc.
    "id_shows_the_same_ids",
    "a_shell_expands_the_same_home",
    // qemu takes minutes over so many forks.
    "a_thousand_children",
];

struct Platform(TempDir);

impl Platform {
    fn x86_64() -> Self {
        Self::new("x86_64", "qemu-x86_64")
    }

    fn aarch64() -> Self {
        Self::new("aarch64", "qemu-aarch64")
    }

    fn new(arch: &str, emulator: &str) -> Self {
        let platform = Self(TempDir::with_prefix("sup-platform-").unwrap());
        let debs = ["libnss-sup", "sup-builder"].map(|package| dist::deb(package, arch));
        let emulator = if arch == env::consts::ARCH {
            ""
        } else {
            emulator
        };
        let mut install = Command::new("sh");
        install.args(["-ec", INSTALL, "sh", arch, emulator]);
        install.args([dist::toolchain(), dist::sysroot(arch)]);
        install.args(debs).current_dir(&platform.0).run().succeeds();
        let mut getconf = Command::new(platform.program("getconf"));
        getconf.arg("GNU_LIBC_VERSION").run().prints("glibc 2.28\n");
        platform
    }

    fn program(&self, name: &str) -> PathBuf {
        self.0.path().join("bin").join(name)
    }

    /// Runs this test program again, with the platform's programs in place of this build's.
    fn passes_the_suites(&self) {
        let path = format!(
            "{}:{}",
            self.program("").display(),
            env::var("PATH").unwrap()
        );
        let mut tests = Command::new(env::current_exe().unwrap());
        tests.env(artifacts::PLATFORM_VARIABLE, self.0.path());
        tests.env("PATH", path).args(SUITES);
        tests.args(LEFT_OUT.map(|test| format!("--skip={test}")));
        let outcome = tests.run().succeeds();
        println!("{}", outcome.stdout);
        for suite in SUITES {
            assert!(outcome.stdout.contains(&format!("test {suite}")), "{suite}");
        }
    }

    fn sync(&self, site: &Site) -> Outcome {
        let mut builder = site.command(self.program("sup-builder"));
        builder
            .arg("-c")
            .arg(site.path("sup.toml"))
            .arg("sync")
            .run()
    }

    fn passwd(&self, site: &Site) -> Outcome {
        let mut getent = site.command(self.program("getent"));
        getent.args(["-s", "sup", "passwd"]).run()
    }

    /// From LDAP over TLS into a signed snapshot, and from there over HTTPS to a node.
    fn publishes_for(&self, other: &Self) {
        let (authority, stranger) = (Certificate::authority(), Certificate::authority());
        let certificate = authority.issue("DNS:localhost,IP:127.0.0.1");
        let people = [Entry::user("amara", 61001).with("cn", "Amara Ōno")];
        let slapd = Slapd::setup().tls(&certificate).entries(people).start();
        let trusting = |authority: &Certificate| format!("ca_file = {:?}", authority.path());
        let publisher = Publisher::new(Site::new());
        let port = slapd.tls_address().port();
        let source = format!(
            "[source]\ntype = 'ldap'\nuri = 'ldaps://localhost:{port}'\nbase = '{BASE}'\nretries = 0\n"
        );
        publisher.write("sup.toml", source.clone() + &trusting(&stranger));
        self.sync(&publisher).exits(1).complains("trusted CA");
        publisher.write("sup.toml", source + &trusting(&authority));
        self.sync(&publisher).succeeds();
        let listing = self
            .passwd(&publisher)
            .says("amara:x:61001:30000:Amara Ōno:");

        let [address] = free_addresses();
        let (chain, key) = (certificate.path(), certificate.key_path());
        let tls = format!(
            "listen {address} ssl; ssl_certificate {chain:?}; ssl_certificate_key {key:?};"
        );
        let _nginx = Nginx::serve_with(&publisher.path("www"), &tls);
        let node = publisher.node_at(&format!("https://{address}/"), &trusting(&authority));
        other.sync(&node).succeeds();
        other.passwd(&node).prints(&listing.stdout);
        // Nodes of both kinds may share one folder.
        other.passwd(&publisher).prints(&listing.stdout);
    }
}

#[test]
fn the_module_passes_its_suites_on_x86_64() {
    Platform::x86_64().passes_the_suites();
}

#[test]
fn the_module_passes_its_suites_on_aarch64() {
    Platform::aarch64().passes_the_suites();
}

#[test]
fn each_processor_syncs_over_tls_and_publishes_for_the_other() {
    let (x86_64, aarch64) = (Platform::x86_64(), Platform::aarch64());
    x86_64.publishes_for(&aarch64);
    aarch64.publishes_for(&x86_64);
}

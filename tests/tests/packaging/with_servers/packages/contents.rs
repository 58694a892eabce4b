//! What the packages hold, and what Debian's own checkers make of it.

use std::process::Command;

use sup_tests::Run;
use sup_tests::host::{Host, Layer, PACKAGES, deb};

use super::nsscache_deb;

fn field(package: &str, name: &str) -> String {
    let mut dpkg = Command::new("dpkg-deb");
    dpkg.arg("--field").arg(deb(package)).arg(name);
    dpkg.run().succeeds().stdout.trim().into()
}

#[test]
fn the_packages_have_the_version_of_the_code() {
    for package in PACKAGES {
        let version = field(package, "Version");
        assert_eq!(version.split('+').next(), Some(env!("CARGO_PKG_VERSION")));
    }
}

#[test]
fn the_module_can_be_installed_for_several_architectures() {
    assert_eq!(field("libnss-sup", "Multi-Arch"), "same");
    let host = Host::from_packages(&Layer::LOGIN);
    let mut dpkg = Command::new("dpkg-architecture");
    let multiarch = dpkg.arg("-qDEB_HOST_MULTIARCH").run().succeeds().stdout;
    let module = format!("/usr/lib/{}/libnss_sup", multiarch.trim());
    host.sh("find $(dpkg -L libnss-sup) -maxdepth 0 ! -xtype d ! -path '*/share/*' ! -path '/etc/*' | sort")
        .prints(&format!("/usr/include/nss_sup.h\n{module}.so.2\n{module}_first.so.2\n"));
    host.sh("ldconfig -p")
        .says("libnss_sup.so.2")
        .says("libnss_sup_first.so.2");
}

#[test]
fn lintian_has_no_error_or_warning() {
    let mut lintian = Command::new("lintian");
    lintian.args(["--allow-root", "--no-cfg", "--fail-on", "error,warning"]);
    lintian.args(PACKAGES.map(deb)).arg(nsscache_deb());
    lintian.run().succeeds();
}

#[test]
fn systemd_accepts_the_units() {
    let host = Host::from_packages(&Layer::LOGIN);
    let units = "sup-builder.timer sup-builder.service sup-builder-serve.service \
        sup-builder-watch.service";
    host.sh(&format!(
        "systemd-analyze verify --recursive-errors=no {units}"
    ))
    .succeeds()
    .has_no_complaint();
    host.sh(&format!("systemctl is-enabled {units}"))
        .prints("enabled\nstatic\ndisabled\ndisabled\n");
    // As an image's first boot does.
    let units = format!("{units} sup-builder-boot.target");
    host.sh(&format!(
        "systemctl preset {units}; systemctl is-enabled {units}"
    ))
    .prints("enabled\nstatic\ndisabled\ndisabled\ndisabled\n");
}

#[test]
fn the_receiver_and_the_watch_have_the_sandbox_of_a_sync() {
    let host = Host::from_packages(&Layer::LOGIN);
    let unit = |name| host.read(&format!("/lib/systemd/system/{name}.service"));
    let sync = unit("sup-builder");
    let sandbox = &sync[sync.find("ProtectSystem=").unwrap()..];
    assert!(unit("sup-builder-serve").contains(sandbox));
    assert!(unit("sup-builder-watch").contains(sandbox));
}

#[test]
fn the_man_page_and_the_completions_know_every_command() {
    let host = Host::from_packages(&Layer::LOGIN);
    let help = host.builder(&["--help"]).succeeds().stdout;
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = lines.map_while(|line| line.split_whitespace().next());
    let commands = Vec::from_iter(names.filter(|name| *name != "help"));
    assert!(commands.contains(&"sync"), "{help}");

    let page = host.sh("man --warnings 8 sup-builder").has_no_complaint();
    let page = page.says("--dry-run").says("4 published").stdout;
    let zsh = host.read("/usr/share/zsh/vendor-completions/_sup-builder");
    let fish = host.read("/usr/share/fish/vendor_completions.d/sup-builder.fish");
    let bash = offered_by_bash(&host, &[""]);
    for command in commands {
        let heading = format!("\n   sup-builder {command}\n");
        assert!(page.contains(&heading), "{page}");
        assert!(zsh.contains(&format!("'{command}:")), "{command}");
        assert!(fish.contains(&format!("-a \"{command}\"")), "{command}");
        assert!(bash.lines().any(|word| word == command), "{bash}");
    }
    assert!(!bash.contains("generate"), "{bash}");
    assert_eq!(offered_by_bash(&host, &["sync", "--dr"]), "--dry-run\n");
}

#[test]
fn the_module_has_a_man_page() {
    let host = Host::from_packages(&Layer::LOGIN);
    host.sh("dpkg --remove sup-builder").succeeds();
    let page = host.sh("man --warnings 8 libnss_sup").has_no_complaint();
    page.says("SUP_DIR").says("/var/lib/sup/cache.db");
}

fn offered_by_bash(host: &Host, words: &[&str]) -> String {
    let script = r#". /usr/share/bash-completion/completions/sup-builder
        COMP_WORDS=("$0" "$@") COMP_CWORD=$#
        "$(complete -p "$0" | sed 's/.*-F //; s/ .*//')" "$0" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        printf '%s\n' "${COMPREPLY[@]}""#;
    let mut bash = host.command("bash");
    bash.args(["-c", script, "sup-builder"]).args(words);
    bash.run().succeeds().has_no_complaint().stdout
}

#[test]
fn the_man_page_of_the_configuration_loses_no_key() {
    let host = Host::from_packages(&Layer::LOGIN);
    let page = host.sh("man --warnings 5 sup.toml").has_no_complaint();
    let page = page.says("(|(objectClass=").stdout;
    let reference = host.read("/usr/share/doc/sup-builder/docs/reference/configuration.md");
    let quoted = reference.split('`').skip(1).step_by(2);
    let is_key = |word: &&str| word.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    let keys = Vec::from_iter(quoted.filter(is_key));
    assert!(keys.contains(&"max_removed_percent"));
    for key in keys {
        assert!(page.contains(key), "no {key} in {page}");
    }
}

#[test]
fn the_examples_work_where_they_are_installed() {
    let host = Host::from_packages(&Layer::LOGIN);
    let crontab = host.read("/usr/share/doc/sup-builder/examples/crontab");
    let (_, job) = crontab.split_once("* * * * * root ").unwrap();
    assert!(!job.contains('%'), "cron would end the command there");
    let job = format!("sleep() {{ [ \"$1\" -lt 60 ]; }}; {job}");
    host.sh(&job).succeeds().prints("").has_no_complaint();
    assert!(!host.has("/var/lib/sup"));

    host.sh("cd /usr/share/doc/sup-builder/examples
        cp files.toml /etc/sup/sup.toml; cp -r identities /etc/sup")
        .succeeds();
    host.sh(&job).succeeds().prints("").has_no_complaint();
    host.sh("getent -s sup passwd 61001").says("amara:");
}

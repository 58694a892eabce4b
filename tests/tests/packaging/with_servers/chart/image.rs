//! A stand-in for the image, with this build's programs. `on_platforms::container` builds the real one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use sup_tests::host::{Layer, Release};
use sup_tests::{Run, artifacts};
use tempfile::TempDir;

use super::release::deploy;

const CONTAINERFILE: &str = include_str!("../../../../../deploy/Containerfile");
const PACKAGES: &[&str] = &["ca-certificates", "libgssapi-krb5-2", "nginx-light"];

const ASSEMBLE: &str = r#"
rm -rf "$1"
cp -a "$2" "$1"
install -D -s "$3" "$1/usr/bin/sup-builder"
install -D -m 644 -t "$1/usr/lib" "$4" "${4%/*}/libnss_sup_first.so.2"
install -D -t "$1/usr/libexec/sup" "$5"/*
"#;

/// What the last stage adds to its base.
pub fn layer() -> &'static Path {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        assert!(CONTAINERFILE.contains(&format!("recommends {} \\", PACKAGES.join(" "))));
        let packages = Layer::new("image", PACKAGES).on(Release::OfThisMachine);
        let image = artifacts::target_dir("image");
        let mut sh = Command::new("sh");
        sh.args(["-ec", ASSEMBLE, "sh"]);
        sh.args([&image, &packages.folder()]);
        sh.args([artifacts::builder(), artifacts::module()]);
        sh.arg(deploy("scripts")).run().succeeds();
        image
    });
    &BUILT
}

#[test]
fn the_build_stage_gets_a_whole_workspace_that_agrees_with_its_lock_file() {
    let stage = TempDir::new().unwrap();
    let build_stage = CONTAINERFILE.split("\nFROM ").nth(1).unwrap();
    for copy in build_stage
        .lines()
        .filter_map(|it| it.strip_prefix("COPY "))
    {
        let mut cp = Command::new("cp");
        cp.current_dir(artifacts::checkout()).arg("-R");
        cp.args(copy.rsplit(' ').skip(1)).arg(stage.path());
        cp.run().succeeds();
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["tree", "--locked", "--offline", "--package", "sup-builder"]);
    cargo.current_dir(&stage).run().succeeds().says("sup-cache");
}

/// The loader only warns of it, and glibc would skip it in silence.
#[test]
fn a_module_that_does_not_load_is_refused_though_the_builder_runs() {
    let folder = TempDir::new().unwrap();
    let foreign = folder.path().join("libnss_sup.so.2");
    let mut bytes = fs::read(artifacts::module()).unwrap();
    // ELF's number of the processor.
    bytes[18] = 0;
    fs::write(&foreign, bytes).unwrap();
    let try_with = |module: &Path| {
        let mut script = Command::new(deploy("scripts/try-programs"));
        script
            .args([artifacts::builder(), module])
            .arg("here")
            .run()
    };
    try_with(artifacts::module()).succeeds().has_no_complaint();
    try_with(&foreign)
        .exits(1)
        .complains("does not run here, which has glibc 2.");
}

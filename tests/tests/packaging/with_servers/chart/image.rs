//! Runs the Containerfile's instructions. This machine's files stand in for both base images, and
//! a script that hands over this build's programs stands in for cargo.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use sup_tests::{Run, artifacts};

use super::release::deploy;

pub const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Mounts a root folder at `$dir/root`. Changes to the system's folders go to `$dir`.
pub const MOUNT_ROOT: &str = r#"
root=$dir/root
mkdir -p "$root"
mount --bind "$root" "$root"
for top in etc usr var; do
    mkdir -p "$dir/$top" "$dir/work/$top" "$root/$top"
    mount -t overlay overlay \
        -o "lowerdir=${layer:+$layer/$top:}/$top,upperdir=$dir/$top,workdir=$dir/work/$top" "$root/$top"
done
for link in bin sbin lib lib64; do ln -sfn "usr/$link" "$root/$link"; done
mkdir -p "$root/proc" "$root/dev" "$root/run" "$root/home" "$root/tmp"
chmod 1777 "$root/tmp"
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
"#;

/// Debian's images start no service on install.
const RUN: &str = r#"
rm -f "$root/etc/resolv.conf" "$root/usr/sbin/policy-rc.d"
cp -L /etc/resolv.conf "$root/etc"
printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
chmod 755 "$root/usr/sbin/policy-rc.d"
exec chroot "$root" env --chdir "$1" PATH="/stand-in:$PATH" sh -c "$2"
"#;

const CARGO: &str = r#"#!/bin/sh -e
case "$*" in
*'--release -p sup-builder') install -D -s /stand-in/builder target/release/sup-builder ;;
*'--profile module -p nss_sup') install -D /stand-in/module target/module/libnss_sup.so ;;
*) exit 1 ;;
esac
"#;

/// What the last stage adds to its base.
pub fn layer() -> &'static Path {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(build);
    &BUILT
}

fn stage(name: &str) -> PathBuf {
    artifacts::target_dir("image").join(name)
}

fn build() -> PathBuf {
    fs::remove_dir_all(artifacts::target_dir("image")).unwrap();
    let text = fs::read_to_string(deploy("Containerfile")).unwrap();
    let (mut dir, mut workdir) = (PathBuf::new(), "/");
    for line in text.replace("\\\n", "").lines() {
        let words = Vec::from_iter(line.split_whitespace());
        match words[..] {
            [] | ["#" | "ARG" | "USER" | "ENTRYPOINT", ..] => {}
            ["FROM", _, "AS", name] => {
                dir = stage(name);
                add_cargo(&dir.join("root/stand-in"));
            }
            ["FROM", _] => (dir, workdir) = (stage("last"), "/"),
            ["WORKDIR", folder] => workdir = folder,
            ["COPY", "--from=build", from, to] => {
                let from = outside(&stage("build"), Path::new(from));
                copy(&from, &outside(&dir, Path::new(to)));
            }
            ["COPY", ref sources @ .., to] => {
                let to = outside(&dir, &Path::new(workdir).join(to));
                for from in sources {
                    copy(&artifacts::checkout().join(from), &to);
                }
            }
            ["RUN", ..] => {
                let mut run = Command::new("unshare");
                run.args(["--mount", "--pid", "--fork", "sh", "-ec"]);
                run.args([&format!("{MOUNT_ROOT}{RUN}"), "sh", workdir, &line[4..]]);
                run.env("dir", &dir).env("layer", "").env("PATH", PATH);
                run.env_remove("CARGO").env_remove("CARGO_TARGET_DIR");
                run.env_remove("MAKEFLAGS").run().succeeds();
            }
            _ => panic!("cannot run {line:?}"),
        }
    }
    dir
}

/// Where a stage keeps a path while it is not mounted.
fn outside(stage: &Path, inside: &Path) -> PathBuf {
    let top = if inside.starts_with("/usr") {
        ""
    } else {
        "root"
    };
    stage.join(top).join(inside.strip_prefix("/").unwrap())
}

/// A file, or what is in a folder, into a folder.
fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    let from = if from.is_dir() { &from.join(".") } else { from };
    let mut cp = Command::new("cp");
    cp.arg("-R").args([from, to]).run().succeeds();
}

fn add_cargo(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    fs::copy(artifacts::builder(), folder.join("builder")).unwrap();
    fs::copy(artifacts::module(), folder.join("module")).unwrap();
    let script = r#"printf %s "$1" >cargo; chmod 755 cargo"#;
    let mut sh = Command::new("sh");
    sh.args(["-ec", script, "sh", CARGO]).current_dir(folder);
    sh.run().succeeds();
}

#[test]
fn the_build_stage_gets_a_whole_workspace_that_agrees_with_its_lock_file() {
    layer();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["tree", "--locked", "--offline", "--package", "sup-builder"]);
    cargo.current_dir(stage("build").join("root/src"));
    cargo.run().succeeds().says("sup-cache");
}

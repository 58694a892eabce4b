//! A whole throw-away machine: a release's files under an overlay, in mount, process, network and
//! host-name namespaces of its own. Whatever runs in it ends with it. It needs root.

mod disks;
mod kerberos;
mod layer;
mod network;
mod packages;
mod release;
mod slurm;
mod ssh;
mod stock_boot;
mod systemd;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub use disks::Frozen;
pub use layer::Layer;
use layer::SYSTEM_FOLDERS;
pub use network::connect;
pub use packages::{PACKAGES, deb};
pub use release::Release;
pub use ssh::Session;
pub use stock_boot::Image;
pub use systemd::Booted;
use tempfile::TempDir;

use crate::{Outcome, Run, artifacts};

/// Its first process stays until the test closes its input, and as a shell it reaps orphans.
const BOOT: &str = r#"
scratch=$1 base=$2 layer=$3; shift 3
for top; do
    mkdir -p "$scratch/$top" "$scratch/work/$top"
    mount -t overlay overlay \
        -o "lowerdir=$layer/$top:$base/$top,upperdir=$scratch/$top,workdir=$scratch/work/$top" "/$top"
done
for top in run home root; do mount -t tmpfs -o mode=755 tmpfs "/$top"; done
mount -t tmpfs -o mode=1777 tmpfs /tmp
ip link set lo up
ip address add 127.0.0.2/8 dev lo
hostname node1
rm -rf /etc/hosts /etc/resolv.conf /etc/sup /var/lib/sup
printf '127.0.0.1 localhost node1\n' >/etc/hosts
printf 'nameserver 127.0.0.1\n' >/etc/resolv.conf
echo up
exec 3<&0
cat <&3 >/dev/null &
wait $!
"#;

const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// By links, as Ubuntu does.
pub const SWITCH_TO_SUDO_RS: &str = "test -x /usr/bin/sudo-rs
    ln -sf sudo-rs /usr/bin/sudo; ln -sf /usr/bin/visudo-rs /usr/sbin/visudo";

pub fn can_boot() -> bool {
    rustix::process::geteuid().is_root()
}

/// Whether `SUP_TEST_SUDO` has every host use it in place of the original.
pub fn has_chosen_sudo_rs() -> bool {
    std::env::var_os("SUP_TEST_SUDO").is_some_and(|it| it == "sudo-rs")
}

pub struct Host {
    unshare: Child,
    /// Its first process, as this machine numbers it.
    init: u32,
    _scratch: TempDir,
}

impl Host {
    /// With the layer's packages, and nothing of SUP's.
    pub fn bare(layer: &Layer) -> Self {
        let scratch = TempDir::with_prefix("sup-host-").unwrap();
        let mut unshare = Command::new("unshare")
            .args([
                "--mount",
                "--net",
                "--uts",
                "--ipc",
                "--pid",
                "--kill-child",
            ])
            .args(["--mount-proc", "sh", "-ec", BOOT, "sh"])
            .args([scratch.path(), &layer.release().root(), &layer.folder()])
            .args(SYSTEM_FOLDERS)
            .env("PATH", PATH)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        let mut output = BufReader::new(unshare.stdout.take().unwrap());
        output.read_line(&mut line).unwrap();
        assert_eq!(line, "up\n", "the host did not boot");
        let children = format!("/proc/{0}/task/{0}/children", unshare.id());
        let init = fs::read_to_string(children).unwrap();
        let host = Self {
            init: init.trim().parse().unwrap(),
            unshare,
            _scratch: scratch,
        };
        if has_chosen_sudo_rs() && host.has("/usr/bin/sudo") {
            host.sh(SWITCH_TO_SUDO_RS).succeeds();
        }
        host
    }

    /// With the builder and the module of this build, and a `files` source that has no files yet.
    pub fn new(layer: &Layer) -> Self {
        let host = Self::bare(layer);
        host.copy_in(artifacts::builder(), "/usr/bin/sup-builder");
        host.copy_in(artifacts::module(), "/usr/lib/libnss_sup.so.2");
        host.copy_in(
            &artifacts::module_as_first(),
            "/usr/lib/libnss_sup_first.so.2",
        );
        host.use_files_source();
        host
    }

    pub fn use_files_source(&self) -> &Self {
        let config = "[source]\ntype = 'files'\ndir = '/etc/sup/source'\n";
        self.write("/etc/sup/sup.toml", config)
    }

    /// Where this machine sees a path of the host's. An absolute link in it would lead out.
    pub fn path(&self, inside: &str) -> PathBuf {
        format!("/proc/{}/root{inside}", self.init).into()
    }

    pub fn copy_in(&self, file: &Path, inside: &str) -> &Self {
        fs::copy(file, self.fresh_path(inside)).unwrap();
        self
    }

    /// Writes a file with mode 0644, and makes its folder.
    pub fn write(&self, inside: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.fresh_path(inside);
        fs::write(&path, contents).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o644)).unwrap();
        self
    }

    fn fresh_path(&self, inside: &str) -> PathBuf {
        let path = self.path(inside);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&path);
        path
    }

    #[track_caller]
    pub fn read(&self, inside: &str) -> String {
        self.run("cat", &[inside]).succeeds().stdout
    }

    pub fn has(&self, inside: &str) -> bool {
        self.path(inside).symlink_metadata().is_ok()
    }

    /// Writes one map of the `files` source.
    pub fn map(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        self.write(&format!("/etc/sup/source/{name}"), contents)
    }

    /// Sets settings on top of `sup.toml`, in place of those that the last call set.
    pub fn configure(&self, toml: &str) -> &Self {
        self.write("/etc/sup/sup.d/test.toml", toml)
    }

    /// The program runs inside, as root, with an environment of its own.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("nsenter");
        command.env_clear().env("PATH", PATH).env("HOME", "/root");
        command.args(["--target", &self.init.to_string()]);
        command.args(["--mount", "--net", "--uts", "--ipc", "--pid", "--"]);
        command.arg(program);
        command
    }

    #[track_caller]
    pub fn run(&self, program: &str, arguments: &[&str]) -> Outcome {
        self.command(program).args(arguments).run()
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> Outcome {
        self.run("sh", &["-ec", script])
    }

    #[track_caller]
    pub fn builder(&self, arguments: &[&str]) -> Outcome {
        self.run("sup-builder", arguments)
    }

    #[track_caller]
    pub fn sync(&self) -> Outcome {
        self.builder(&["sync"])
    }

    /// Mode, owner and bytes of all that is under a folder, but for SUP's configuration.
    pub fn files(&self, inside: &str) -> Files {
        let mut files = Files::default();
        self.collect(inside, &mut files);
        files
    }

    fn collect(&self, inside: &str, files: &mut Files) {
        let path = self.path(inside);
        let metadata = path.symlink_metadata().unwrap();
        let mut bytes = Vec::new();
        if metadata.is_symlink() {
            bytes = fs::read_link(path)
                .unwrap()
                .into_os_string()
                .into_encoded_bytes();
        } else if metadata.is_file() {
            bytes = fs::read(path).unwrap();
        } else if metadata.is_dir() {
            for child in fs::read_dir(path).unwrap() {
                let child = format!("{inside}/{}", child.unwrap().file_name().display());
                if child != "/etc/sup" {
                    self.collect(&child, files);
                }
            }
        }
        let rights = [metadata.mode(), metadata.uid(), metadata.gid()];
        files.0.insert(inside.into(), (rights, bytes));
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // This closes its input first, and returns once every process inside has gone.
        let _ = self.unshare.wait();
    }
}

#[derive(Default)]
pub struct Files(BTreeMap<String, ([u32; 3], Vec<u8>)>);

impl Files {
    /// The paths that were added, changed or removed.
    pub fn differences<'a>(&'a self, other: &'a Self) -> Vec<&'a str> {
        let paths = self.0.keys().chain(other.0.keys());
        let differing = paths.filter(|path| self.0.get(*path) != other.0.get(*path));
        let mut differing = Vec::from_iter(differing.map(String::as_str));
        differing.sort_unstable();
        differing.dedup();
        differing
    }

    #[track_caller]
    pub fn assert_same(&self, other: &Self) {
        assert_eq!(self.differences(other), [""; 0]);
    }
}

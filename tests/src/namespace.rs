//! Commands that see an /etc of the test's own. The host's is never written.

use std::ffi::OsStr;
use std::process::Command;

use crate::{Probe, Site, artifacts};

/// Fills a tmpfs with links to the host's files, lays the test's over them, and moves it to /etc.
/// /run is emptied too, so that no nscd of the host's answers first.
const ENTER: &str = r#"
own=$1/etc host=$1/mnt/host merged=$1/mnt/merged setup=$2; shift 2
mkdir -p "$host" "$merged"
mount --rbind /etc "$host"
mount -t tmpfs -o mode=755 tmpfs "$merged"
ln -s "$host"/* "$merged"
cp -R --remove-destination "$own"/. "$merged"
mount --bind "$merged" /etc
mount -t tmpfs -o mode=755 tmpfs /run
eval "$setup"
exec "$@"
"#;

/// The services of `[node] order = "first"`.
pub const FIRST_ORDER: &str = "sup_first files sup";

/// A private mount namespace whose /etc is the host's, but for the files in the site's `etc`.
#[derive(Clone)]
pub struct PrivateEtc<'a> {
    site: &'a Site,
    setup: String,
}

impl<'a> PrivateEtc<'a> {
    /// Starts with root as the only local account, and `files sup` for each database.
    pub fn new(site: &'a Site) -> Self {
        let setup = String::new();
        Self { site, setup }
            .file("passwd", "root:x:0:0:root:/root:/bin/sh\n")
            .file("group", "root:x:0:\n")
            .file("shadow", "root:*:::::::\n")
            .services("files sup")
    }

    pub fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.site.write(&format!("etc/{name}"), contents);
        self
    }

    /// Names the services of passwd, group and shadow in nsswitch.conf.
    pub fn services(self, services: &str) -> Self {
        let lines = ["passwd", "group", "shadow"].map(|map| format!("{map}: {services}\n"));
        self.file("nsswitch.conf", lines.concat() + "hosts: files\n")
    }

    /// Adds a shell command, such as a further mount, to run inside before each program.
    pub fn setup(mut self, script: &str) -> Self {
        self.setup += &format!("{script}\n");
        self
    }

    /// The program runs as root: the real one, or that of a user namespace.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.site.command("unshare");
        if !rustix::process::geteuid().is_root() {
            command.arg("--map-root-user");
        }
        command.args(["--mount", "sh", "-ec", ENTER, "sh"]);
        command
            .arg(self.site.path(""))
            .arg(&self.setup)
            .arg(program);
        command
    }

    /// A probe for which glibc follows the private nsswitch.conf.
    pub fn probe(&self) -> Probe {
        let mut command = self.command(Probe::program());
        command.arg(artifacts::module());
        Probe::spawn(command)
    }

    /// `sup-builder` with the site's configuration, and these local accounts.
    pub fn builder(&self, arguments: &[&str]) -> Command {
        let outside = self.site.builder(arguments);
        let mut command = self.command(outside.get_program());
        command.args(outside.get_args());
        command
    }
}

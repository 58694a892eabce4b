//! The /etc, /run, /var/lib and module that one peer is timed with. All peers have theirs on the same
//! file system, at the paths that they use when installed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use sup_tests::{PrivateEtc, Site};

/// About as many as a fresh Debian server has.
const LOCAL_USERS: u32 = 25;
const LOCAL_GROUPS: u32 = 50;

pub struct Host {
    site: Site,
}

impl Host {
    /// With local accounts only, and `files` before `service` in nsswitch.conf.
    pub fn new(service: &str) -> Self {
        let host = Self { site: Site::new() };
        let services = match service {
            "files" => "files".into(),
            other => format!("files {other}"),
        };
        let switch = format!("passwd: {services}\ngroup: {services}\nhosts: files dns\n");
        host.write("etc/nsswitch.conf", switch);
        host.write("etc/ld.so.cache", fs::read("/etc/ld.so.cache").unwrap());

        let user = |id| format!("local{id}:x:{id}:{id}:local{id}:/var/empty:/usr/sbin/nologin\n");
        let group = |id| format!("local{id}:x:{id}:\n");
        host.write("etc/passwd", String::from_iter((0..LOCAL_USERS).map(user)));
        host.write("etc/group", String::from_iter((0..LOCAL_GROUPS).map(group)));
        fs::create_dir_all(host.path("var/lib/misc")).unwrap();
        fs::create_dir_all(host.path("run")).unwrap();
        host
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.site.path(&format!("root/{relative}"))
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) {
        self.site.write(&format!("root/{relative}"), contents);
    }

    pub fn append_lines(&self, relative: &str, lines: &[&str]) {
        let before = fs::read_to_string(self.path(relative)).unwrap_or_default();
        self.write(relative, before + &lines.join("\n") + "\n");
    }

    pub fn add_module(&self, module: &Path) {
        let name = module.file_name().unwrap().display();
        self.write(&format!("lib/{name}"), fs::read(module).unwrap());
    }

    /// Runs `program` in a private mount namespace that has this host's files.
    pub fn command(&self, program: &Path) -> Command {
        let etc = PrivateEtc::new(&self.site).setup(
            r#"mount --bind "$ROOT/var/lib" /var/lib
            mount --bind "$ROOT/run" /run
            mount --bind "$ROOT/etc" /etc"#,
        );
        let mut command = etc.command(program);
        command.env("ROOT", self.path("")).env_remove("SUP_DIR");
        command.env("LD_LIBRARY_PATH", self.path("lib"));
        command
    }
}

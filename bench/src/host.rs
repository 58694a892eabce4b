//! The /etc, /run, /var/lib and module that one peer is timed with. All peers have theirs on the same
//! file system, at the paths that they use when installed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use sup_tests::{PrivateEtc, Site};

/// About as many as a fresh Debian server has.
const LOCAL_USERS: u32 = 25;
const LOCAL_GROUPS: u32 = 50;

pub struct Host {
    site: Rc<Site>,
    /// Its nsswitch.conf, in `etc`.
    switch: String,
}

impl Host {
    /// With local accounts only, and these services in nsswitch.conf.
    pub fn new(services: &str) -> Self {
        let host = Self::of(Rc::new(Site::new()), services);
        host.write("etc/nsswitch.conf", "");
        host.write("etc/ld.so.cache", fs::read("/etc/ld.so.cache").unwrap());

        let user = |id| format!("local{id}:x:{id}:{id}:local{id}:/var/empty:/usr/sbin/nologin\n");
        let group = |id| format!("local{id}:x:{id}:\n");
        host.write("etc/passwd", String::from_iter((0..LOCAL_USERS).map(user)));
        host.write("etc/group", String::from_iter((0..LOCAL_GROUPS).map(group)));
        fs::create_dir_all(host.path("var/lib/misc")).unwrap();
        fs::create_dir_all(host.path("run")).unwrap();
        host
    }

    /// The same host, and its daemons, through another nsswitch.conf.
    pub fn with_services(&self, services: &str) -> Self {
        Self::of(self.site.clone(), services)
    }

    fn of(site: Rc<Site>, services: &str) -> Self {
        let switch = format!("etc/nsswitch for {services}");
        let host = Self { site, switch };
        let lines = format!("passwd: {services}\ngroup: {services}\nhosts: files dns\n");
        host.write(&host.switch, lines);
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
            mount --bind "$ROOT/etc" /etc
            mount --bind "$ROOT/$SWITCH" /etc/nsswitch.conf"#,
        );
        let mut command = etc.command(program);
        command.env("ROOT", self.path("")).env_remove("SUP_DIR");
        command.env("SWITCH", &self.switch);
        command.env("LD_LIBRARY_PATH", self.path("lib"));
        command
    }
}

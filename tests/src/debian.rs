//! Debian's packages, unpacked and never installed: an NSS package would edit nsswitch.conf.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::{Run, artifacts};

pub struct Package {
    folder: PathBuf,
}

impl Package {
    /// Downloads it into the target folder, unless it is already there.
    pub fn fetch(name: &str) -> Self {
        Self::unpack(name, r#"apt-get download "$1""#, &[name])
    }

    /// One that this release of Debian lacks, from the mirror that apt uses.
    pub fn from_pool(path: &str, sha256: &str) -> Self {
        let download = r#"
            mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
            /usr/lib/apt/apt-helper download-file "$mirror$1" "$PWD/package.deb" "SHA256:$2""#;
        Self::unpack(path.rsplit('/').next().unwrap(), download, &[path, sha256])
    }

    fn unpack(name: &str, download: &str, arguments: &[&str]) -> Self {
        static ONE_AT_A_TIME: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock().unwrap();
        let packages = artifacts::target_dir("peers");
        let folder = packages.join(name);
        if !folder.exists() {
            let draft = tempfile::tempdir_in(packages).unwrap();
            let script = format!("{download}; dpkg -x ./*.deb files; dpkg -e ./*.deb files/DEBIAN");
            let mut shell = Command::new("sh");
            shell
                .current_dir(&draft)
                .args(["-ec", &script, "sh"])
                .args(arguments);
            shell.run().succeeds();
            fs::rename(draft.path().join("files"), &folder).unwrap();
        }
        Self { folder }
    }

    pub fn version(&self) -> String {
        let control = fs::read_to_string(self.folder.join("DEBIAN/control")).unwrap();
        let mut lines = control.lines();
        let version = lines.find_map(|line| line.strip_prefix("Version: "));
        version.unwrap().into()
    }

    pub fn path(&self, inside: &str) -> PathBuf {
        self.folder.join(inside)
    }

    /// Its file of this name, whichever folder this release and architecture put it in.
    pub fn file(&self, name: &str) -> PathBuf {
        let mut find = Command::new("find");
        find.arg(&self.folder).args(["-name", name]);
        let found = find.run().succeeds().stdout;
        let path = found.lines().next();
        path.unwrap_or_else(|| panic!("no {name} in {}", self.folder.display()))
            .into()
    }
}

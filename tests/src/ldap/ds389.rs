//! A real 389 Directory Server as `dscreate` sets it up, in namespaces of its own. It needs root.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use super::BASE;
use crate::{Outcome, Run, Site};

const PASSWORD: &str = "Passw0rd-of-tests";
const URI: &str = "ldap://localhost";

/// All that it writes is on a tmpfs. The shell is the first process of its namespace, so when the
/// test program ends, however it does, `cat` ends and takes the server with it.
const START: &str = r#"
base=$1 password=$2
ip link set lo up
for folder in /run /dev/shm /var/lib/dirsrv /var/log/dirsrv; do
    mount -t tmpfs tmpfs $folder
done
mkdir /run/lock /run/copies
for folder in /etc/dirsrv /usr/share/dirsrv/inf; do
    cp -a $folder /run/copies
    mount --bind /run/copies/${folder##*/} $folder
done
sed -i 's/^with_systemd.*/with_systemd = 0/' /usr/share/dirsrv/inf/defaults.inf
cat >/run/setup.inf <<END
[general]
full_machine_name = localhost
selinux = False
[slapd]
root_password = $password
inst_dir = /run/instance
[backend-userroot]
suffix = $base
sample_entries = yes
END
/usr/sbin/dscreate from-file /run/setup.inf </dev/null >/run/log 2>&1 || { cat /run/log >&2; exit 1; }
echo started
cat >/dev/null
"#;

/// It has the sample entries, with their access rules, and a certificate from a CA of its own.
pub struct Ds389 {
    process: Child,
}

impl Ds389 {
    pub fn start() -> Self {
        let mut process = Command::new("unshare")
            .args([
                "--mount",
                "--net",
                "--ipc",
                "--pid",
                "--fork",
                "--mount-proc",
            ])
            .args(["sh", "-ec", START, "sh", BASE, PASSWORD])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut said = BufReader::new(process.stdout.take().unwrap()).lines();
        assert!(said.next().is_some(), "cannot set up 389 DS");
        Self { process }
    }

    /// Applies an LDIF of new entries and changes.
    pub fn modify(&self, ldif: &str) {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, ldif).unwrap();
        let mut command = self.as_manager("ldapmodify");
        command.args(["-x", "-H", URI, "-a", "-f"]).arg(file.path());
        command.run().succeeds();
    }

    /// Runs its own tool for users, groups and roles.
    pub fn dsidm(&self, arguments: &[&str]) {
        let mut command = self.as_manager("/usr/sbin/dsidm");
        command.args(["-b", BASE, URI]).args(arguments);
        command.run().succeeds();
    }

    /// The instance's folder, which holds its CA's certificate among much else.
    pub fn settings_folder(&self) -> String {
        format!(
            "/proc/{}/root/etc/dirsrv/slapd-localhost",
            self.process.id()
        )
    }

    /// A site that reads anonymously. Only [`Self::run`] can reach the server.
    pub fn site(&self) -> Site {
        Site::of_ldap(URI)
    }

    #[track_caller]
    pub fn run(&self, site: &Site, arguments: &[&str]) -> Outcome {
        let outside = site.builder(arguments);
        let mut command = site.command("nsenter");
        command.arg(self.network()).arg(outside.get_program());
        command.args(outside.get_args()).run()
    }

    fn as_manager(&self, program: &str) -> Command {
        let mut command = Command::new("nsenter");
        command.args([&self.network(), program]);
        command.args(["-D", "cn=Directory Manager", "-w", PASSWORD]);
        command
    }

    fn network(&self) -> String {
        format!("--net=/proc/{}/ns/net", self.process.id())
    }
}

impl Drop for Ds389 {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.process.wait();
    }
}

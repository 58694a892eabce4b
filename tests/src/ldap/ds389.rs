//! A real 389 Directory Server as `dscreate` sets it up, in namespaces of its own. It needs root.

use std::fs;
use std::process::Command;

use super::BASE;
use super::sandbox::{Outage, Sandbox};
use crate::loopback::wait_until;
use crate::{Outcome, Run, Site};

const PASSWORD: &str = "Passw0rd-of-tests";
const URI: &str = "ldap://localhost";

/// All that it writes is on a tmpfs.
const START: &str = r#"
base=$1 password=$2 data=/var/lib/dirsrv/slapd-localhost/db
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
start() { /usr/sbin/ns-slapd -D /etc/dirsrv/slapd-localhost -i /run/dirsrv/slapd-localhost.pid >/run/log 2>&1; }
server() { cat /run/dirsrv/slapd-localhost.pid; }
"#;

/// It has the sample entries, with their access rules, and a certificate from a CA of its own.
pub struct Ds389 {
    sandbox: Sandbox,
}

impl Ds389 {
    pub fn start() -> Self {
        let sandbox = Sandbox::start(START, &[BASE.as_ref(), PASSWORD.as_ref()]);
        Self { sandbox }
    }

    /// With what RFC 4533 needs, and the further plug-ins of these names.
    pub fn with_content_sync(further: &[&str]) -> Self {
        let mut server = Self::start();
        let plugin = |name| format!("dn: cn={name},cn=plugins,cn=config\nchangetype: modify\n");
        let names = [
            &["Retro Changelog Plugin", "Content Synchronization"],
            further,
        ]
        .concat();
        let switches = names.iter().map(|name| {
            plugin(name) + "replace: nsslapd-pluginEnabled\nnsslapd-pluginEnabled: on\n\n"
        });
        let ids = "add: nsslapd-attribute\nnsslapd-attribute: nsuniqueid:targetUniqueId\n";
        server.modify(&(String::from_iter(switches) + &plugin(&names[0]) + ids));
        server.suffer(Outage::Restart);
        server
    }

    /// For [`Outage::Restore`].
    pub fn save(&mut self) {
        self.sandbox.save();
    }

    pub fn suffer(&mut self, outage: Outage) {
        self.sandbox.suffer(outage);
        wait_until("389 DS answers", || {
            self.as_admin("ldapwhoami", &[]).status.success()
        });
    }

    /// The bytes that have passed between it and its clients.
    pub fn traffic(&self) -> u64 {
        self.sandbox.traffic()
    }

    /// Applies an LDIF of new entries and changes.
    pub fn modify(&self, ldif: &str) {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, ldif).unwrap();
        let arguments = ["-a", "-f", file.path().to_str().unwrap()];
        self.as_admin("ldapmodify", &arguments).succeeds();
    }

    /// Runs one of OpenLDAP's tools.
    pub fn as_admin(&self, program: &str, arguments: &[&str]) -> Outcome {
        let mut command = self.as_manager(program);
        command.args(["-x", "-H", URI]).args(arguments).run()
    }

    /// Runs its own tool for users, groups and roles.
    pub fn dsidm(&self, arguments: &[&str]) {
        let mut command = self.as_manager("/usr/sbin/dsidm");
        command.args(["-b", BASE, URI]).args(arguments);
        command.run().succeeds();
    }

    /// The instance's folder, which holds its CA's certificate among much else.
    pub fn settings_folder(&self) -> String {
        self.sandbox.path("/etc/dirsrv/slapd-localhost")
    }

    /// A site that reads anonymously. Only [`Self::run`] can reach the server.
    pub fn site(&self) -> Site {
        Site::of_ldap(URI)
    }

    #[track_caller]
    pub fn run(&self, site: &Site, arguments: &[&str]) -> Outcome {
        self.on_its_network(&site.builder(arguments)).run()
    }

    /// The same command, where it can reach the server.
    pub fn on_its_network(&self, outside: &Command) -> Command {
        self.sandbox.on_its_network(outside)
    }

    fn as_manager(&self, program: &str) -> Command {
        let mut command = self.sandbox.command(program);
        command.args(["-D", "cn=Directory Manager", "-w", PASSWORD]);
        command
    }
}

//! A real Active Directory domain controller: Samba, in namespaces of its own. It needs root.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::sandbox::{Outage, Sandbox};
use super::{BASE, Entry};
use crate::loopback::wait_until;
use crate::{Certificate, Outcome, Run, Site};

pub const DOMAIN_SID: &str = "S-1-5-21-2153326666-2176343378-3404031434";
const URI: &str = "ldaps://127.0.0.1";
const PASSWORD: &str = "Passw0rd-of-tests";

/// All that Samba writes is on a tmpfs.
const START: &str = r#"
certificate=$1 key=$2 sid=$3 password=$4 data=/var/lib/samba/dc
ip link set lo up
hostname dc1
for folder in /run /var/lib/samba /var/cache/samba /var/log/samba; do
    mount -t tmpfs -o mode=755 tmpfs $folder
done
: >/run/smb.conf
tls=
if [ -n "$certificate" ]; then
    install -m 600 "$certificate" /run/certificate.pem
    install -m 600 "$key" /run/key.pem
    tls='--option=tlscafile= --option=tlscertfile=/run/certificate.pem --option=tlskeyfile=/run/key.pem'
fi
samba-tool domain provision -s /run/smb.conf --targetdir=$data --realm=EXAMPLE.ORG --domain=EXAMPLE \
    --server-role=dc --dns-backend=NONE --use-rfc2307 --domain-sid="$sid" --adminpass="$password" \
    --host-name=dc1 --host-ip=127.0.0.1 >/run/log 2>&1 || { cat /run/log >&2; exit 1; }
start() {
    samba -s $data/etc/smb.conf -F --no-process-group -M single --option='server services=ldap' \
        --option='interfaces=lo' --option='bind interfaces only=yes' $tls \
        </dev/null >/run/log 2>&1 &
    pid=$!
}
server() { echo $pid; }
start
"#;

/// The domain `example.org`, with an ordinary user `reader` for SUP to bind as.
pub struct Samba {
    sandbox: Sandbox,
    authority_pem: Vec<u8>,
}

impl Samba {
    pub fn holding(entries: impl IntoIterator<Item = Entry>) -> Self {
        let authority = Certificate::authority();
        let certificate = authority.issue("IP:127.0.0.1");
        let mut samba = Self::start([certificate.path(), certificate.key_path()], entries);
        samba.authority_pem = fs::read(authority.path()).unwrap();
        samba
    }

    /// It has the certificate that Samba makes for itself, which is also the `ca_file` of its sites.
    pub fn with_own_certificate(entries: impl IntoIterator<Item = Entry>) -> Self {
        let mut samba = Self::start(Default::default(), entries);
        samba.authority_pem = samba.own_tls_file("cert.pem");
        samba
    }

    pub fn own_tls_file(&self, name: &str) -> Vec<u8> {
        let folder = self.sandbox.path("/var/lib/samba/dc/private/tls");
        fs::read(format!("{folder}/{name}")).unwrap()
    }

    fn start(certificate_and_key: [PathBuf; 2], entries: impl IntoIterator<Item = Entry>) -> Self {
        let [certificate, key] = certificate_and_key.each_ref().map(|it| it.as_os_str());
        let arguments = [certificate, key, DOMAIN_SID.as_ref(), PASSWORD.as_ref()];
        let samba = Self {
            sandbox: Sandbox::start(START, &arguments),
            authority_pem: Vec::new(),
        };
        samba.await_start();
        let quoted = format!("\"{PASSWORD}\"");
        let utf16 = Vec::from_iter(quoted.encode_utf16().flat_map(u16::to_le_bytes));
        let reader = Entry::ad_user("reader").with("unicodePwd", utf16);
        let entries = [reader].into_iter().chain(entries);
        samba.modify(&String::from_iter(entries.map(|entry| entry.ldif())));
        samba
    }

    fn await_start(&self) {
        let whoever = ["-b", "", "-s", "base", "1.1"];
        wait_until("Samba answers", || {
            self.as_admin("ldapsearch", &whoever).status.success()
        });
    }

    /// For [`Outage::Restore`].
    pub fn save(&mut self) {
        self.sandbox.save();
    }

    pub fn suffer(&mut self, outage: Outage) {
        self.sandbox.suffer(outage);
        self.await_start();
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

    /// The RID that the domain gave an account.
    pub fn rid(&self, name: &str) -> u32 {
        let filter = format!("(sAMAccountName={name})");
        let found = self.as_admin("ldapsearch", &["-b", BASE, &filter, "objectSid"]);
        let mut lines = found.stdout.lines();
        let sid = lines.find_map(|line| line.strip_prefix("objectSid:: "));
        let sid = BASE64_STANDARD.decode(sid.unwrap_or_else(|| panic!("{found}")));
        u32::from_le_bytes(*sid.unwrap().last_chunk().unwrap())
    }

    /// A site with `schema = "ad"`. Only [`Self::sync`] can reach the server.
    pub fn site(&self) -> Site {
        let site = Site::new();
        let source = format!(
            "[source]\ntype = 'ldap'\nschema = 'ad'\nuri = '{URI}'\nbase = '{BASE}'\n\
             bind_dn = 'reader@example.org'\nbind_password_file = 'password'\nca_file = 'ca.pem'\n"
        );
        site.write("sup.toml", source)
            .write("password", PASSWORD)
            .write("ca.pem", &self.authority_pem);
        site
    }

    #[track_caller]
    pub fn sync(&self, site: &Site) -> Outcome {
        self.on_its_network(&site.builder(&["sync"])).run()
    }

    /// The same command, where it can reach the server.
    pub fn on_its_network(&self, outside: &Command) -> Command {
        self.sandbox.on_its_network(outside)
    }

    /// Runs one of OpenLDAP's tools.
    pub fn as_admin(&self, program: &str, arguments: &[&str]) -> Outcome {
        (self.sandbox.command(program))
            .env("LDAPTLS_REQCERT", "never")
            .args(["-x", "-H", URI])
            .args(["-D", "Administrator@example.org", "-w", PASSWORD])
            .args(arguments)
            .run()
    }
}

impl Entry {
    /// An enabled user under `cn=Users`, who needs no password.
    pub fn ad_user(name: &str) -> Self {
        Self::new(&format!("cn={name},cn=Users"), &["user"])
            .with("sAMAccountName", name)
            .with("userAccountControl", "544")
    }

    /// A global security group under `cn=Users`, with members given by their `cn` there.
    pub fn ad_group(name: &str, members: &[&str]) -> Self {
        let members = members.iter().map(|cn| format!("cn={cn},cn=Users,{BASE}"));
        Self::new(&format!("cn={name},cn=Users"), &["group"])
            .with("sAMAccountName", name)
            .with_all("member", members)
    }
}

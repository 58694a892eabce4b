//! A real Active Directory domain controller: Samba, in namespaces of its own. It needs root.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{BASE, Entry};
use crate::loopback::wait_until;
use crate::{Certificate, Outcome, Run, Site};

pub const DOMAIN_SID: &str = "S-1-5-21-2153326666-2176343378-3404031434";
const URI: &str = "ldaps://127.0.0.1";
const PASSWORD: &str = "Passw0rd-of-tests";

/// All that Samba writes is on a tmpfs. The shell is the first process of its namespace, so when
/// the test program ends, however it does, `cat` ends and takes Samba with it.
const START: &str = r#"
certificate=$1 key=$2 sid=$3 password=$4 dc=/var/lib/samba/dc
ip link set lo up
hostname dc1
for folder in /run /var/lib/samba /var/cache/samba /var/log/samba; do
    mount -t tmpfs -o mode=755 tmpfs $folder
done
: >/run/smb.conf
set --
if [ -n "$certificate" ]; then
    install -m 600 "$certificate" /run/certificate.pem
    install -m 600 "$key" /run/key.pem
    set -- --option='tls cafile=' --option='tls certfile=/run/certificate.pem' \
        --option='tls keyfile=/run/key.pem'
fi
samba-tool domain provision -s /run/smb.conf --targetdir=$dc --realm=EXAMPLE.ORG --domain=EXAMPLE \
    --server-role=dc --dns-backend=NONE --use-rfc2307 --domain-sid="$sid" --adminpass="$password" \
    --host-name=dc1 --host-ip=127.0.0.1 >/run/log 2>&1 || { cat /run/log >&2; exit 1; }
samba -s $dc/etc/smb.conf -F --no-process-group -M single --option='server services=ldap' \
    --option='interfaces=lo' --option='bind interfaces only=yes' "$@" \
    </dev/null >/run/log 2>&1 &
echo started
cat >/dev/null
"#;

/// The domain `example.org`, with an ordinary user `reader` for SUP to bind as.
pub struct Samba {
    process: Child,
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
        let root = format!("/proc/{}/root", self.process.id());
        fs::read(format!("{root}/var/lib/samba/dc/private/tls/{name}")).unwrap()
    }

    fn start(certificate_and_key: [PathBuf; 2], entries: impl IntoIterator<Item = Entry>) -> Self {
        let mut process = Command::new("unshare")
            .args([
                "--mount",
                "--net",
                "--uts",
                "--pid",
                "--fork",
                "--mount-proc",
            ])
            .args(["sh", "-ec", START, "sh"])
            .args(certificate_and_key)
            .args([DOMAIN_SID, PASSWORD])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let said = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next();
        assert!(said.is_some(), "cannot provision a domain with Samba");
        let samba = Self {
            process,
            authority_pem: Vec::new(),
        };

        let whoever = ["-b", "", "-s", "base", "1.1"];
        wait_until("Samba answers", || {
            samba.as_admin("ldapsearch", &whoever).status.success()
        });
        let quoted = format!("\"{PASSWORD}\"");
        let utf16 = Vec::from_iter(quoted.encode_utf16().flat_map(u16::to_le_bytes));
        let reader = Entry::ad_user("reader").with("unicodePwd", utf16);
        let entries = [reader].into_iter().chain(entries);
        samba.modify(&String::from_iter(entries.map(|entry| entry.ldif())));
        samba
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
        let mut command = Command::new("nsenter");
        command.arg(self.network()).arg(outside.get_program());
        command.args(outside.get_args());
        command.envs((outside.get_envs()).filter_map(|(name, value)| Some((name, value?))));
        command.current_dir(outside.get_current_dir().unwrap_or(".".as_ref()));
        command
    }

    fn as_admin(&self, program: &str, arguments: &[&str]) -> Outcome {
        Command::new("nsenter")
            .env("LDAPTLS_REQCERT", "never")
            .args([&self.network(), program, "-x", "-H", URI])
            .args(["-D", "Administrator@example.org", "-w", PASSWORD])
            .args(arguments)
            .run()
    }

    fn network(&self) -> String {
        format!("--net=/proc/{}/ns/net", self.process.id())
    }
}

impl Drop for Samba {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.process.wait();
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

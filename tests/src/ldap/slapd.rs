//! A real OpenLDAP server on loopback, in a scratch folder.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use tempfile::TempDir;

use super::{BASE, Entry};
use crate::loopback::{free_addresses, wait_until};
use crate::process::Process;
use crate::{Certificate, Outcome, Run, artifacts};

const KEY_SCHEMA: &str = "\
attributetype ( 1.3.6.1.4.1.24552.500.1.1.1.13 NAME 'sshPublicKey'
  EQUALITY octetStringMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.40 )
objectclass ( 1.3.6.1.4.1.24552.500.1.1.2.0 NAME 'ldapPublicKey' AUXILIARY MAY sshPublicKey )
";
pub const ADMIN: &str = "cn=admin,dc=example,dc=org";
pub const ADMIN_PASSWORD: &str = "admin-password";

/// What a server will hold. [`BASE`], `ou=people` and `ou=groups` are always there.
#[derive(Default)]
pub struct SlapdSetup {
    is_rfc2307bis: bool,
    lacks_key_schema: bool,
    lacks_usual_entries: bool,
    global_lines: String,
    database_lines: String,
    ldif: String,
}

impl SlapdSetup {
    /// Makes `posixGroup` auxiliary, so that a `groupOfNames` can have a gid.
    pub fn rfc2307bis(mut self) -> Self {
        self.is_rfc2307bis = true;
        self
    }

    /// Keeps a `contextCSN`, as a provider of replication does.
    pub fn with_change_marker(self) -> Self {
        self.global("moduleload syncprov")
            .database("overlay syncprov")
    }

    /// As Debian ships it.
    pub fn without_key_schema(mut self) -> Self {
        self.lacks_key_schema = true;
        self
    }

    /// Lines of slapd.conf that come before the database, such as schema.
    pub fn global(mut self, lines: &str) -> Self {
        self.global_lines += &format!("{lines}\n");
        self
    }

    /// Lines of slapd.conf for the database, such as limits and access rules.
    pub fn database(mut self, lines: &str) -> Self {
        self.database_lines += &format!("{lines}\n");
        self
    }

    pub fn tls(self, certificate: &Certificate) -> Self {
        let (path, key) = (certificate.path(), certificate.key_path());
        self.global(&format!("TLSCertificateFile {path:?}"))
            .global(&format!("TLSCertificateKeyFile {key:?}"))
    }

    pub fn ldif(mut self, ldif: &str) -> Self {
        self.ldif += ldif;
        self
    }

    /// In place of the entries that are otherwise always there.
    pub fn only(mut self, ldif: &str) -> Self {
        self.lacks_usual_entries = true;
        self.ldif(ldif)
    }

    pub fn entries(self, entries: impl IntoIterator<Item = Entry>) -> Self {
        self.ldif(&String::from_iter(entries.into_iter().map(|it| it.ldif())))
    }

    pub fn start(self) -> Slapd {
        let folder = TempDir::with_prefix("sup-slapd-").unwrap();
        self.load(folder.path());
        // Another process may take a port between its choice and slapd's start.
        for _ in 0..5 {
            let [address, tls_address] = free_addresses();
            if let Some(process) = launch(&folder, address, tls_address) {
                return Slapd {
                    process,
                    folder,
                    address,
                    tls_address,
                };
            }
        }
        panic!("slapd does not start:\n{}", log(&folder));
    }

    fn load(&self, folder: &Path) {
        let mut nis = fs::read_to_string("/etc/ldap/schema/nis.schema").expect("install slapd");
        if self.is_rfc2307bis {
            let (before, group) = nis.split_once("NAME 'posixGroup'").unwrap();
            let group = group.replacen("STRUCTURAL", "AUXILIARY", 1);
            nis = format!("{before}NAME 'posixGroup'{group}");
        }
        let (global_lines, database_lines) = (&self.global_lines, &self.database_lines);
        let keys = if self.lacks_key_schema {
            ""
        } else {
            KEY_SCHEMA
        };
        let configuration = format!(
            "include /etc/ldap/schema/core.schema\n\
             include /etc/ldap/schema/cosine.schema\n\
             include /etc/ldap/schema/inetorgperson.schema\n\
             {nis}\n{keys}\n\
             modulepath /usr/lib/ldap\nmoduleload back_mdb\n\
             {global_lines}\n\
             database mdb\ndirectory .\ndbnosync\nmaxsize 2147483648\n\
             suffix {BASE}\nrootdn {ADMIN}\nrootpw {ADMIN_PASSWORD}\n\
             {database_lines}"
        );
        let top = format!("dn: {BASE}\nobjectClass: domain\ndc: example\n\n");
        let units = ["people", "groups"].map(|name| Entry::unit(name).ldif());
        fs::write(folder.join("slapd.conf"), configuration).unwrap();
        let usual = if self.lacks_usual_entries {
            String::new()
        } else {
            top + &units.concat()
        };
        fs::write(folder.join("ldif"), usual + &self.ldif).unwrap();
        Command::new(program())
            .current_dir(folder)
            .args(["-T", "add", "-q", "-f", "slapd.conf", "-l", "ldif"])
            .run()
            .succeeds();
    }
}

/// `None` if it ends instead of listening.
fn launch(folder: &TempDir, address: SocketAddr, tls_address: SocketAddr) -> Option<Process> {
    let process = Command::new(program())
        .current_dir(folder)
        .args(["-f", "slapd.conf", "-d", "stats", "-h"])
        .arg(format!(
            "ldap://{address} ldaps://{tls_address} {}",
            socket_uri(folder)
        ))
        .stderr(File::create(folder.path().join("log")).unwrap())
        .spawn();
    let mut process = Process(process.unwrap());
    let mut has_ended = false;
    wait_until("slapd listens", || {
        has_ended = process.0.try_wait().unwrap().is_some();
        let log = log(folder);
        // Only its own log shows that it was this server that took the connection.
        let is_up = |address| {
            let has_accepted = log.contains(&format!("(IP={address})"));
            if !has_accepted {
                let _ = TcpStream::connect(address);
            }
            has_accepted
        };
        has_ended || log.contains("slapd starting") && is_up(address) & is_up(tls_address)
    });
    (!has_ended).then_some(process)
}

/// A copy, since AppArmor may keep /usr/sbin/slapd out of scratch folders.
fn program() -> &'static Path {
    static COPY: LazyLock<PathBuf> = LazyLock::new(|| {
        let copy = artifacts::target_dir("servers").join("slapd");
        artifacts::put_in_place(&copy, |draft| {
            // Written here, it could still be open in another thread's child when it is run.
            let mut cp = Command::new("cp");
            cp.arg("/usr/sbin/slapd").arg(draft).run().succeeds();
        });
        copy
    });
    &COPY
}

fn socket_uri(folder: &TempDir) -> String {
    let path = folder.path().join("socket");
    format!("ldapi://{}", path.to_str().unwrap().replace('/', "%2F"))
}

fn log(folder: &TempDir) -> String {
    String::from_utf8_lossy(&fs::read(folder.path().join("log")).unwrap()).into()
}

pub struct Slapd {
    process: Process,
    folder: TempDir,
    address: SocketAddr,
    tls_address: SocketAddr,
}

impl Drop for Slapd {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let (ended, log) = (self.process.0.try_wait(), self.log());
            eprintln!("--- slapd on {}, ended: {ended:?}\n{log}", self.address);
        }
    }
}

impl Slapd {
    pub fn setup() -> SlapdSetup {
        SlapdSetup::default()
    }

    /// A server with slapd's default settings.
    pub fn holding(entries: impl IntoIterator<Item = Entry>) -> Self {
        Self::setup().entries(entries).start()
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn tls_address(&self) -> SocketAddr {
        self.tls_address
    }

    pub fn uri(&self) -> String {
        format!("ldap://{}", self.address)
    }

    pub fn tls_uri(&self) -> String {
        format!("ldaps://{}", self.tls_address)
    }

    pub fn socket_uri(&self) -> String {
        socket_uri(&self.folder)
    }

    /// Its slapd.conf, for a database in the working folder.
    pub fn configuration(&self) -> String {
        fs::read_to_string(self.folder.path().join("slapd.conf")).unwrap()
    }

    /// The `stats` log, where each request is written before it is answered.
    pub fn log(&self) -> String {
        log(&self.folder)
    }

    /// Applies an LDIF of changes.
    pub fn modify(&self, ldif: &str) {
        let changes = self.folder.path().join("changes");
        fs::write(&changes, ldif).unwrap();
        let arguments = ["-a", "-f", changes.to_str().unwrap()];
        self.as_admin("ldapmodify", &arguments).succeeds();
    }

    /// Runs one of OpenLDAP's tools.
    pub fn as_admin(&self, program: &str, arguments: &[&str]) -> Outcome {
        Command::new(program)
            .env("LDAPNOINIT", "1")
            .args(["-x", "-H", &self.uri(), "-D", ADMIN, "-w", ADMIN_PASSWORD])
            .args(arguments)
            .run()
    }

    /// What `ldapsearch` finds, as LDIF whose lines are not folded.
    pub fn search(&self, filter: &str, attributes: &[&str]) -> String {
        let search = ["-LLL", "-o", "ldif-wrap=no", "-b", BASE, filter];
        let found = self.as_admin("ldapsearch", &[&search, attributes].concat());
        found.succeeds().stdout
    }

    /// How many requests to change something it has had.
    pub fn writes(&self) -> usize {
        let log = self.log();
        let kinds = [" ADD dn=", " MOD dn=", " MODRDN dn=", " DEL dn="];
        kinds.iter().map(|kind| log.matches(kind).count()).sum()
    }

    pub fn delete(&self, entry: &Entry) {
        self.modify(&format!("dn: {}\nchangetype: delete\n", entry.dn));
    }

    /// Kills it, lets `meanwhile` at its database file, and starts it on the same ports with a new log.
    pub fn crash_and_restart(&mut self, meanwhile: impl FnOnce(&Path)) {
        self.halt(Signal::KILL);
        meanwhile(&self.database());
        wait_until("slapd has its ports again", || {
            let launched = launch(&self.folder, self.address, self.tls_address);
            launched.map(|process| self.process = process).is_some()
        });
    }

    pub fn database(&self) -> PathBuf {
        self.folder.path().join("data.mdb")
    }

    pub fn resume(&self) {
        kill_process(Pid::from_child(&self.process.0), Signal::CONT).unwrap();
    }

    /// Returns once the signal has ended or stopped the server.
    pub fn halt(&self, signal: Signal) {
        let pid = Pid::from_child(&self.process.0);
        kill_process(pid, signal).unwrap();
        // Not reaped, so the pid stays this server's until it is dropped.
        let halted = WaitIdOptions::EXITED | WaitIdOptions::STOPPED | WaitIdOptions::NOWAIT;
        waitid(WaitId::Pid(pid), halted).unwrap();
    }
}

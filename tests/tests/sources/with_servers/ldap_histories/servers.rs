//! The three servers, as a history uses them. SUP binds to each as an ordinary user.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use rustix::process::Signal;
use sup_tests::ldap::{BASE, Ds389, Outage, Samba, Slapd, SlapdSetup};
use sup_tests::loopback::{self, wait_until};
use sup_tests::{Outcome, Run, Site};

use super::tree::{self, Kind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    OpenLdap,
    Ds389,
    Ad,
}

impl Dialect {
    pub fn user_rdn(self) -> &'static str {
        if self == Self::Ad { "cn" } else { "uid" }
    }

    pub fn user_class(self) -> &'static str {
        if self == Self::Ad {
            "user"
        } else {
            "posixAccount"
        }
    }

    pub fn rdn(self, kind: Kind, number: u32) -> String {
        match kind {
            Kind::User => format!("{}=u{number}", self.user_rdn()),
            Kind::Group => format!("cn=g{number}"),
            Kind::Unit => format!("ou=lab{number}"),
        }
    }

    pub fn key_attribute(self) -> &'static str {
        match self {
            Self::OpenLdap => "sshPublicKey",
            Self::Ds389 => "nsSshPublicKey",
            Self::Ad => "altSecurityIdentities",
        }
    }

    /// The attribute, its value for a disabled user, and that for an enabled one.
    pub fn lock(self) -> [&'static str; 3] {
        match self {
            Self::OpenLdap => ["shadowExpire", "1", "-1"],
            Self::Ds389 => ["nsAccountLock", "true", "false"],
            Self::Ad => ["userAccountControl", "546", "544"],
        }
    }
}

pub trait Server {
    fn dialect(&self) -> Dialect;
    fn as_admin(&self, program: &str, arguments: &[&str]) -> Outcome;
    fn site(&self) -> Site;
    fn run(&self, site: &Site, arguments: &[&str]) -> Outcome;
    /// A count of bytes that grows by at least all that the server sends to SUP.
    fn traffic(&self) -> u64;
    /// For a later restore.
    fn save(&mut self);
    fn suffer(&mut self, outage: Outage);
    /// Another database answers at the same address. False if that cannot be arranged.
    fn replace(&mut self) -> bool;
    /// Waits for what the server does by itself after a change.
    fn settle(&self) {}

    fn apply(&self, ldif: &str) -> Outcome {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, ldif).unwrap();
        self.as_admin("ldapmodify", &["-a", "-f", file.path().to_str().unwrap()])
    }
}

const READER: &str = "dn: uid=reader,dc=example,dc=org\nobjectClass: account\n\
                      objectClass: simpleSecurityObject\nuid: reader\nuserPassword: secret\n\n";

fn as_reader(site: Site) -> Site {
    let bind = format!("bind_dn = 'uid=reader,{BASE}'\nbind_password_file = 'password'");
    site.write("sup.d/bind.toml", format!("[source]\n{bind}\n"))
        .write("password", "secret");
    site
}

/// slapd behind a load balancer, which counts what it passes on.
pub struct OpenLdap {
    slapd: Slapd,
    has_session_log: bool,
    mends_references: bool,
    saved: Vec<u8>,
    balancer: loopback::Server,
    behind: Arc<Mutex<SocketAddr>>,
    sent: Arc<AtomicU64>,
}

impl OpenLdap {
    pub fn start(has_session_log: bool, mends_references: bool) -> Self {
        let slapd = Self::setup(has_session_log, mends_references).start();
        slapd.modify(READER);
        let (behind, sent) = (Arc::new(Mutex::new(slapd.address())), Arc::default());
        let (address, count) = (behind.clone(), Arc::clone(&sent));
        let balancer = loopback::Server::start(move |client| {
            let server = TcpStream::connect(*address.lock().unwrap()).unwrap();
            server.set_nodelay(true).unwrap();
            let (from, to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            thread::spawn(move || pass(from, to, &AtomicU64::new(0)));
            let count = Arc::clone(&count);
            thread::spawn(move || pass(server, client, &count));
        });
        Self {
            slapd,
            has_session_log,
            mends_references,
            saved: Vec::new(),
            balancer,
            behind,
            sent,
        }
    }

    fn setup(has_session_log: bool, mends_references: bool) -> SlapdSetup {
        let mut setup = (Slapd::setup().rfc2307bis())
            .global("moduleload refint\nmoduleload memberof")
            .database("index objectClass,entryCSN,entryUUID eq")
            .with_change_marker()
            .database("syncprov-checkpoint 1 1");
        if has_session_log {
            setup = setup.database("syncprov-sessionlog 50");
        }
        if super::seed().is_multiple_of(3) {
            setup = setup.database("syncprov-nopresent TRUE");
        }
        if mends_references {
            setup = setup.database("overlay memberof\noverlay refint\nrefint_attributes member");
        }
        setup
    }
}

fn pass(mut from: TcpStream, mut to: TcpStream, count: &AtomicU64) -> io::Result<()> {
    let mut buffer = [0; 1 << 16];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        count.fetch_add(length as u64, Ordering::SeqCst);
        to.write_all(&buffer[..length])?;
    }
    to.shutdown(Shutdown::Both)
}

impl Server for OpenLdap {
    fn dialect(&self) -> Dialect {
        Dialect::OpenLdap
    }

    fn as_admin(&self, program: &str, arguments: &[&str]) -> Outcome {
        self.slapd.as_admin(program, arguments)
    }

    fn site(&self) -> Site {
        as_reader(Site::of_ldap(&format!(
            "ldap://{}",
            self.balancer.address()
        )))
    }

    fn run(&self, site: &Site, arguments: &[&str]) -> Outcome {
        site.builder(arguments).run()
    }

    fn traffic(&self) -> u64 {
        self.sent.load(Ordering::SeqCst)
    }

    fn save(&mut self) {
        self.saved = fs::read(self.slapd.database()).unwrap();
    }

    fn suffer(&mut self, outage: Outage) {
        if let Outage::Restart = outage {
            self.slapd.halt(Signal::TERM);
        }
        self.slapd.crash_and_restart(|database| {
            if let Outage::Restore = outage {
                fs::write(database, &self.saved).unwrap();
            }
        });
    }

    /// By a replica, which has the same ids and change numbers.
    fn replace(&mut self) -> bool {
        let attributes = ["*", "entryUUID", "entryCSN", "contextCSN", "memberOf"];
        let ldif = self.slapd.search("(objectClass=*)", &attributes);
        let mut entries = Vec::from_iter(ldif.split_inclusive("\n\n"));
        entries.sort_by_key(|it| it.find('\n'));
        let setup = Self::setup(self.has_session_log, self.mends_references);
        self.slapd = setup.only(&entries.concat()).start();
        *self.behind.lock().unwrap() = self.slapd.address();
        true
    }

    /// `refint` works in the background.
    fn settle(&self) {
        if self.mends_references {
            wait_until("every member exists", || {
                let tree = tree::read(self);
                let mut members = tree.iter().flat_map(|it| it.values("member"));
                members.all(|member| tree.iter().any(|it| it.dn == member))
            });
        }
    }
}

pub fn ds389(mends_references: bool) -> Ds389 {
    let plugins = ["referential integrity postoperation", "MemberOf Plugin"];
    let server = Ds389::with_content_sync(if mends_references { &plugins } else { &[] });
    // Otherwise 2.3.1 keeps the old DNs under a unit that has moved, and crashes when one is used.
    let switch = "nsslapd-return-original-entrydn";
    server.modify(&format!(
        "dn: cn=config\nchangetype: modify\nreplace: {switch}\n{switch}: off\n"
    ));
    server.modify(&format!(
        "{READER}dn: {BASE}\nchangetype: modify\nadd: aci\n\
         aci: (targetattr != \"userPassword\")(version 3.0; acl \"reader\"; \
         allow (read, search, compare) userdn = \"ldap:///uid=reader,{BASE}\";)\n"
    ));
    server
}

/// `export` or `import`, while the server runs.
fn run_task(server: &Ds389, task: &str) {
    let name = fastrand::u64(..);
    let dn = format!("cn={name},cn={task},cn=tasks,cn=config");
    server.modify(&format!(
        "dn: {dn}\nobjectClass: extensibleObject\ncn: {name}\nnsInstance: userroot\n\
         nsFilename: /var/lib/dirsrv/slapd-localhost/ldif/saved.ldif\n"
    ));
    let status = || server.as_admin("ldapsearch", &["-LLL", "-b", &dn]);
    wait_until("the task has ended", || {
        let status = status().succeeds().stdout;
        status.to_lowercase().contains("nstaskexitcode")
    });
    status().says("ode: 0\n");
}

impl Server for Ds389 {
    fn dialect(&self) -> Dialect {
        Dialect::Ds389
    }

    fn as_admin(&self, program: &str, arguments: &[&str]) -> Outcome {
        self.as_admin(program, arguments)
    }

    fn site(&self) -> Site {
        as_reader(self.site())
    }

    fn run(&self, site: &Site, arguments: &[&str]) -> Outcome {
        self.run(site, arguments)
    }

    fn traffic(&self) -> u64 {
        self.traffic()
    }

    fn save(&mut self) {
        run_task(self, "export");
        self.save();
    }

    fn suffer(&mut self, outage: Outage) {
        self.suffer(outage);
    }

    /// By an import of the last export, which leaves no trace in the change log.
    fn replace(&mut self) -> bool {
        run_task(self, "import");
        wait_until("the database is open again", || {
            let top = ["-b", BASE, "-s", "base"];
            self.as_admin("ldapsearch", &top).status.success()
        });
        true
    }
}

impl Server for Samba {
    fn dialect(&self) -> Dialect {
        Dialect::Ad
    }

    fn as_admin(&self, program: &str, arguments: &[&str]) -> Outcome {
        self.as_admin(program, arguments)
    }

    fn site(&self) -> Site {
        self.site()
    }

    fn run(&self, site: &Site, arguments: &[&str]) -> Outcome {
        self.on_its_network(&site.builder(arguments)).run()
    }

    fn traffic(&self) -> u64 {
        self.traffic()
    }

    fn save(&mut self) {
        self.save();
    }

    fn suffer(&mut self, outage: Outage) {
        self.suffer(outage);
    }

    fn replace(&mut self) -> bool {
        false
    }
}

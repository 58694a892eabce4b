//! MIT's KDC for the realm EXAMPLE.ORG, and a name server, on a host's own loopback.

use super::Host;
use crate::Outcome;
use crate::loopback::wait_until;

const KRB5_CONF: &str = "[libdefaults]
default_realm = EXAMPLE.ORG
[realms]
EXAMPLE.ORG = {
    kdc = 127.0.0.1
}
";

const KDC_CONF: &str = "[kdcdefaults]
kdc_listen = 127.0.0.1
kdc_tcp_listen = 127.0.0.1
[realms]
EXAMPLE.ORG = {
    database_name = /run/kdc/principal
    key_stash_file = /run/kdc/stash
    default_principal_flags = +preauth
}
[logging]
kdc = FILE:/run/kdc/log
";

impl Host {
    /// It answers when this returns, and /etc/krb5.conf names it. Its log is /run/kdc/log.
    pub fn start_kdc(&self) -> &Self {
        self.write("/etc/krb5.conf", KRB5_CONF);
        self.write("/etc/krb5kdc/kdc.conf", KDC_CONF);
        self.sh("mkdir /run/kdc; kdb5_util create -s -P master-of-tests; krb5kdc -P /run/kdc/pid")
            .succeeds();
        self
    }

    /// Runs a command such as `addprinc -pw secret ann`, which must succeed.
    #[track_caller]
    pub fn kadmin(&self, command: &str) -> Outcome {
        let words = Vec::from_iter(command.split(' '));
        self.run("kadmin.local", &words).succeeds()
    }

    /// dnsmasq, which knows only these `records`, given as lines of its configuration. It takes the
    /// place of any that runs.
    pub fn serve_dns(&self, records: &str) -> &Self {
        let settings = "no-resolv\nno-hosts\nlocal=/#/\nlisten-address=127.0.0.1\nbind-interfaces";
        self.write("/run/dns.conf", format!("{settings}\n{records}\n"));
        self.stop("/run/dns.pid");
        self.sh("dnsmasq -C /run/dns.conf -u root -x /run/dns.pid -8 /run/dns.log")
            .succeeds();
        self
    }

    /// Ends the server that has written this file, if there is one.
    pub fn stop(&self, pid_file: &str) {
        if self.has(pid_file) {
            let pid = self.read(pid_file);
            self.sh(&format!("rm {pid_file}; kill {pid}")).succeeds();
            wait_until("it ends", || !self.has(&format!("/proc/{}", pid.trim())));
        }
    }
}

//! A host that is joined to Samba's domain, and finds both KDC and directory in DNS.

use sup_tests::host::{Host, Layer};

use super::{USUAL_KEY, await_port, make_certificate, sync_with, with_clock};

const DNS: &str = "host-record=dc1.example.org,alias.example.org,127.0.0.1
srv-host=_ldap._tcp.example.org,dc1.example.org,389
srv-host=_kerberos._udp.example.org,dc1.example.org,88
srv-host=_kerberos._tcp.example.org,dc1.example.org,88";

/// Like a join, it leaves a `host/` principal in the keytab too, which cannot log in.
const START: &str = r#"
exec >/run/samba.log 2>&1
: >/run/smb.conf
rm -f /etc/krb5.conf
samba-tool domain provision -s /run/smb.conf --targetdir=/run/dc --realm=EXAMPLE.ORG --domain=EXAMPLE \
    --server-role=dc --dns-backend=NONE --host-name=dc1 --host-ip=127.0.0.1
tool() { samba-tool "$@" -s /run/dc/etc/smb.conf; }
tool spn add ldap/dc1.example.org 'DC1$'
tool computer create node1 --service-principal-name=host/node1.example.org
tool user setpassword 'node1$' --newpassword=Passw0rd-of-tests
tool domain exportkeytab /etc/krb5.keytab --principal=host/node1.example.org
tool domain exportkeytab /etc/krb5.keytab --principal='NODE1$'
samba -s /run/dc/etc/smb.conf -M single --option='server services=ldap kdc' \
    --option='interfaces=127.0.0.1' --option='bind interfaces only=yes' --option='tls cafile=' \
    --option='tls certfile=/run/tls/cert.pem' --option='tls keyfile=/run/tls/key.pem' \
    --option="ldap server require strong auth=$1"
"#;

pub fn join(host: &Host, strong_auth: &str) {
    make_certificate(host, "/run/tls", &format!("{USUAL_KEY} -sha384"));
    let started = host
        .serve_dns(DNS)
        .run("sh", &["-ec", START, "sh", strong_auth]);
    assert!(started.status.success(), "{}", host.read("/run/samba.log"));
    await_port(host, "127.0.0.1:636");
    await_port(host, "127.0.0.1:88");
    let source = "[source]\ntype = 'ldap'\nschema = 'ad'\nuri = 'ldaps+srv://example.org'\n\
        base = 'dc=example,dc=org'\nca_file = '/run/tls/cert.pem'\nkerberos = true\n";
    host.write("/etc/sup/sup.toml", source);
}

pub fn reads_and_names_each_fault(host: &Host) {
    sync_with(host, "").succeeds();
    host.builder(&["show", "passwd", "administrator"])
        .succeeds();
    sync_with(host, "uri = 'ldap+srv://example.org'\nstart_tls = true").succeeds();
    (sync_with(host, "kerberos_principal = 'host/node1.example.org'").exits(1))
        .complains("wrong principal: the KDC does not know host/");
    (sync_with(host, "uri = 'ldaps://alias.example.org'").exits(1))
        .complains("wrong principal: the KDC does not know the service ldap/alias");
    host.configure("");
    (host.sh(&format!("{} sup-builder sync", with_clock("+1h"))))
        .exits(1)
        .complains("clock skew: this host's");
    host.sh("samba-tool user setpassword 'node1$' --newpassword=An0ther-password -s /run/dc/etc/smb.conf")
        .succeeds();
    host.sync().exits(1).complains("old key: the KDC");
}

/// Samba 4.17 knows no channel binding.
#[test]
fn a_joined_host_needs_no_password_and_no_krb5_conf() {
    let host = Host::new(&Layer::KERBEROS);
    join(&host, "allow_sasl_over_tls");
    reads_and_names_each_fault(&host);
}

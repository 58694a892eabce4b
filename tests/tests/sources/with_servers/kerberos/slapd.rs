//! Two OpenLDAP servers that only this host's principal may read, and MIT's KDC.

use sup_tests::host::{Host, Layer};

use super::{USUAL_KEY, await_port, make_certificate};

const SLAPD_CONF: &str = "\
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/inetorgperson.schema
include /etc/ldap/schema/nis.schema
modulepath /usr/lib/ldap
moduleload back_mdb
pidfile /run/NAME/pid
TLSCertificateFile /run/tls/cert.pem
TLSCertificateKeyFile /run/tls/key.pem
sasl-host NAME.example.org
sasl-cbinding tls-endpoint
database mdb
directory /run/NAME
suffix dc=example,dc=org
rootdn cn=admin,dc=example,dc=org
rootpw secret
access to * by dn.regex=^uid=host/node1.example.org, write
";

const TREE: &str = "dn: dc=example,dc=org\nobjectClass: domain\ndc: example\n";

pub const HOSTS: &str = "host-record=ldap1.example.org,127.0.0.1
host-record=ldap2.example.org,ldap2.other.org,127.0.0.2
cname=alias.example.org,ldap1.example.org";

pub const CLIENT: &str = "host/node1.example.org";

/// Only `ldap1` runs, and SUP is set up for it.
pub fn site(layer: &Layer) -> Host {
    let host = Host::new(layer);
    host.start_kdc().serve_dns(HOSTS);
    for principal in ["nfs/node1.example.org", CLIENT] {
        host.kadmin(&format!("addprinc -randkey {principal}"));
        host.kadmin(&format!("ktadd {principal}"));
    }
    make_certificate(&host, "/run/tls", USUAL_KEY);
    host.sh("cp /usr/sbin/slapd /usr/sbin/slapd-unconfined")
        .succeeds();
    // For the servers alone. SUP must do without.
    let names_stand =
        "[libdefaults]\ndefault_realm = EXAMPLE.ORG\ndns_canonicalize_hostname = false\n";
    host.write("/run/krb5.conf", names_stand);
    add_server(&host, 1);
    let source = "[source]\ntype = 'ldap'\nuri = 'ldaps://ldap1.example.org'\n\
        base = 'dc=example,dc=org'\nca_file = '/run/tls/cert.pem'\nkerberos = true\n";
    host.write("/etc/sup/sup.toml", source);
    host
}

/// On 127.0.0.N. The gecos of its user `ann` is its name.
pub fn add_server(host: &Host, number: u8) {
    let name = format!("ldap{number}");
    let ann = format!(
        "dn: uid=ann,dc=example,dc=org\nobjectClass: account\nobjectClass: posixAccount\nuid: ann\n\
         cn: {name}\nuidNumber: 20001\ngidNumber: 20001\nhomeDirectory: /home/ann\n\n\
         dn: cn=ann,dc=example,dc=org\nobjectClass: posixGroup\ncn: ann\ngidNumber: 20001\n"
    );
    host.write(
        &format!("/run/{name}/conf"),
        SLAPD_CONF.replace("NAME", &name),
    );
    host.write("/run/ldif", format!("{TREE}\n{ann}"));
    host.sh(&format!("slapadd -q -f /run/{name}/conf -l /run/ldif"))
        .succeeds();
    host.kadmin(&format!("addprinc -randkey ldap/{name}.example.org"));
    host.kadmin(&format!(
        "ktadd -k /run/{name}/keytab ldap/{name}.example.org"
    ));
    restart(host, number, "");
}

/// `prefix` starts its command.
pub fn restart(host: &Host, number: u8, prefix: &str) {
    let (folder, address) = (format!("/run/ldap{number}"), format!("127.0.0.{number}"));
    host.stop(&format!("{folder}/pid"));
    host.sh(&format!(
        "KRB5_CONFIG=/run/krb5.conf KRB5_KTNAME={folder}/keytab {prefix} slapd-unconfined -f {folder}/conf \
         -h 'ldap://{address} ldaps://{address}'"
    ))
    .succeeds();
    await_port(host, &format!("{address}:636"));
}

pub fn anns_gecos(host: &Host) -> String {
    let line = host.builder(&["show", "passwd", "ann"]).stdout;
    line.split(':').nth(4).unwrap_or_default().into()
}

//! Directory servers inside a throw-away host, where its SSSD can reach them.

use sup_tests::Certificate;
use sup_tests::host::{Host, Layer};
use sup_tests::ldap::DOMAIN_SID;

pub const PASSWORD: &str = "Passw0rd-of-tests";

const SLAPD_CONF: &str = "\
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/inetorgperson.schema
include /etc/ldap/schema/nis.schema
attributetype ( 1.3.6.1.4.1.32473.15.1 NAME 'authorizedService'
  EQUALITY caseIgnoreMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.15 )
attributetype ( 1.3.6.1.4.1.32473.15.2 NAME 'nsAccountLock'
  EQUALITY caseIgnoreMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.15 )
modulepath /usr/lib/ldap
moduleload back_mdb
moduleload ppolicy
TLSCertificateFile /etc/test/certificate.pem
TLSCertificateKeyFile /etc/test/key.pem
database mdb
directory /run/slapd
suffix dc=example,dc=org
";

/// The schema is not checked, as it is not on every server.
const START_SLAPD: &str = "
mkdir /run/slapd
slapadd -q -s -f /etc/test/slapd.conf -l /etc/test/ldif
cp /usr/sbin/slapd /usr/sbin/slapd-unconfined
slapd-unconfined -f /etc/test/slapd.conf -h 'ldap://127.0.0.1 ldaps://127.0.0.1'
";

/// With a key of the machine `client`, as joining the domain would leave it.
const START_SAMBA: &str = r#"
sid=$1 password=$2 dc=/run/dc
exec >/run/samba.log 2>&1
echo '127.0.0.1 node1.example.org node1 localhost' >/etc/hosts
printf '[libdefaults]\ndefault_realm = EXAMPLE.ORG\nrdns = false\ndns_canonicalize_hostname = false\n' >/etc/krb5.conf
printf '[realms]\nEXAMPLE.ORG = {\nkdc = 127.0.0.1\n}\n' >>/etc/krb5.conf
: >/run/smb.conf
samba-tool domain provision -s /run/smb.conf --targetdir=$dc --realm=EXAMPLE.ORG --domain=EXAMPLE \
    --server-role=dc --dns-backend=NONE --use-rfc2307 --domain-sid="$sid" --adminpass="$password" \
    --host-name=node1 --host-ip=127.0.0.1
samba-tool spn add ldap/node1.example.org 'NODE1$' -s $dc/etc/smb.conf
samba-tool computer create client -s $dc/etc/smb.conf
samba-tool user setpassword 'client$' --newpassword="$password" -s $dc/etc/smb.conf
samba-tool domain exportkeytab /etc/krb5.keytab --principal='CLIENT$' -s $dc/etc/smb.conf
samba -s $dc/etc/smb.conf -M single --option='server services=ldap cldap kdc' \
    --option='interfaces=lo' --option='bind interfaces only=yes' --option='tls cafile=' \
    --option='ldap server require strong auth=allow_sasl_over_tls' \
    --option='tls certfile=/etc/test/certificate.pem' --option='tls keyfile=/etc/test/key.pem'
export LDAPTLS_CACERT=/etc/test/ca/authority.pem
set -- -x -H ldaps://127.0.0.1 -D Administrator@example.org -w "$password"
for _ in $(seq 300); do ldapsearch "$@" -b '' -s base 1.1 && break; sleep 0.1; done
ldapadd "$@" -f /etc/test/ldif
"#;

fn host_with(ldif: &str) -> Host {
    let host = Host::new(&Layer::SSSD);
    let authority = Certificate::authority();
    let certificate = authority.issue("IP:127.0.0.1,DNS:node1.example.org");
    host.copy_in(&authority.path(), "/etc/test/ca/authority.pem")
        .copy_in(&certificate.path(), "/etc/test/certificate.pem")
        .copy_in(&certificate.key_path(), "/etc/test/key.pem")
        .write("/etc/test/ldif", ldif)
        .write("/etc/test/password", PASSWORD);
    host.sh("chmod 600 /etc/test/key.pem /etc/test/password")
        .succeeds();
    host
}

pub fn slapd(ldif: &str) -> Host {
    let host = host_with(ldif);
    host.write("/etc/test/slapd.conf", SLAPD_CONF);
    host.sh(START_SLAPD).succeeds();
    host
}

pub fn samba(ldif: &str) -> Host {
    let host = host_with(ldif);
    let started = host.run("sh", &["-ec", START_SAMBA, "sh", DOMAIN_SID, PASSWORD]);
    assert!(started.status.success(), "{}", host.read("/run/samba.log"));
    host
}

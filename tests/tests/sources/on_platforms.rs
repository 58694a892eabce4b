//! The sources against servers of a newer release than this machine's, and under systemd.

use sup_tests::host::{Host, Layer, Release};

use crate::with_servers::kerberos::{fails_behind_a_proxy, samba, slapd};

#[test]
fn kerberos_on_a_samba_that_demands_channel_binding() {
    let packages = &[
        "samba-ad-dc",
        "samba-ad-provision",
        "dnsmasq-base",
        "libfaketime",
        "openssl",
    ];
    let host = Host::new(&Layer::new("samba", packages).on(Release::Trixie));
    samba::join(&host, "yes");
    fails_behind_a_proxy(&host, "dc1").complains("The channel binding does not fit");
    samba::reads_and_names_each_fault(&host);
}

#[test]
fn kerberos_and_dns_work_in_the_services_sandbox() {
    let packages = &["krb5-admin-server", "dnsmasq-base", "openssh-server"];
    let host = slapd::site(&Layer::new("kerberos-unit", packages));
    let record = "srv-host=_ldap._tcp.example.org,ldap1.example.org,389";
    host.serve_dns(&format!("{}\n{record}", slapd::HOSTS));
    host.configure(
        "[source]\nuri = 'ldaps+srv://example.org'\nkerberos_realm = 'EXAMPLE.ORG'\n\
         kerberos_servers = '127.0.0.1'",
    );
    let host = host.boot_systemd();
    let unit = include_str!("../../../debian/sup-builder.service");
    host.write("/etc/systemd/system/sup-builder.service", unit);
    host.sh("rm /etc/krb5.conf; systemctl daemon-reload; systemctl start sup-builder")
        .succeeds();
    assert_eq!(slapd::anns_gecos(&host), "ldap1");
}

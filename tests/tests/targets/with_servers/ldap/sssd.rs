//! What was written, as a real SSSD reads it.

use sup_tests::host::{Host, Layer};
use sup_tests::ldap::{BASE, Slapd};
use sup_tests::ssh_key;

use super::{ANN, BO, CY, Rig};

/// The host has a network of its own, so it serves a copy of the server's database.
const START: &str = r#"
chmod 600 /etc/sssd/sssd.conf
cd /run/slapd
slapadd -q -f slapd.conf -l ldif
slapd -f slapd.conf -h ldap://127.0.0.1
sssd -D
for _ in $(seq 300); do getent passwd ann >/dev/null && exit; sleep 0.1; done
exit 1
"#;

fn client_of(rig: &Rig, schema: &str) -> Host {
    let host = Host::bare(&Layer::SSSD);
    let settings = format!(
        "[sssd]\nservices = nss, pam, ssh\ndomains = example\n\n[domain/example]\nid_provider = ldap\n\
         auth_provider = none\nldap_uri = ldap://127.0.0.1\nldap_search_base = {BASE}\nldap_schema = {schema}\n\
         access_provider = ldap\nldap_access_order = expire\nldap_account_expire_policy = shadow\n"
    );
    host.write("/etc/sssd/sssd.conf", settings)
        .write("/etc/pam.d/check", "account required pam_sss.so\n")
        .write("/run/slapd/slapd.conf", rig.slapd.configuration())
        .write(
            "/run/slapd/ldif",
            rig.slapd.search("(objectClass=*)", &["*"]),
        );
    host.sh(START).succeeds();
    host
}

#[test]
fn sssd_resolves_the_accounts_and_keeps_the_parked_one_out() {
    for (setup, attribute, schema) in [
        (Slapd::setup(), "memberUid", "rfc2307"),
        (Slapd::setup().rfc2307bis(), "member", "rfc2307bis"),
    ] {
        let rig = Rig::on(setup, []);
        rig.configure(&format!(
            "member_attribute = '{attribute}'\n[accounts]\non_departure = 'disable'"
        ));
        rig.site
            .map("sshkey", format!("ann:{}\nbo:{}\n", ssh_key(1), ssh_key(2)));
        let cy = CY.replace("::", ":Çy Example:");
        rig.passwd(&[ANN, BO, &cy])
            .group("climate:x:30001:ann,bo\nempty:x:30002:\n")
            .sync();
        rig.passwd(&[ANN, &cy]).sync();

        let host = client_of(&rig, schema);
        host.run("getent", &["passwd", "ann", "20002", "cy"])
            .prints(
                "ann:*:20001:20001:Ann Example:/home/ann:/bin/bash\n\
             bo:*:20002:20002:Bo Example:/home/bo:/usr/sbin/nologin\n\
             cy:*:20003:20003:Çy Example:/home/cy:/bin/sh\n",
            );
        host.run("id", &["ann"])
            .prints("uid=20001(ann) gid=20001(ann) groups=20001(ann),30001(climate)\n");
        host.run("getent", &["group", "climate", "empty"])
            .prints("climate:*:30001:ann\nempty:*:30002:\n");
        host.run("sss_ssh_authorizedkeys", &["ann"])
            .prints(&(ssh_key(1) + "\n"));
        host.run("sss_ssh_authorizedkeys", &["bo"])
            .succeeds()
            .prints("");
        host.run("pamtester", &["check", "ann", "acct_mgmt"])
            .succeeds();
        host.run("pamtester", &["check", "bo", "acct_mgmt"])
            .exits(1)
            .complains("expired");
    }
}

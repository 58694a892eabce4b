//! The bind itself, on slapd with MIT's KDC.

use sup_tests::host::{Host, Layer};

use super::slapd::{self, CLIENT, anns_gecos};
use super::{USUAL_KEY, fails_behind_a_proxy, make_certificate, sync_with, with_clock};

#[test]
fn a_bind_is_tied_to_the_servers_certificate_and_leaves_every_cache_alone() {
    let host = slapd::site(&Layer::KERBEROS);
    sync_with(&host, "kerberos = false").exits(1);
    host.sh("kinit -k nfs/node1.example.org").succeeds();
    let caches = host.files("/tmp");
    sync_with(&host, "").succeeds().has_no_complaint();
    assert_eq!(anns_gecos(&host), "ldap1");
    host.files("/tmp").assert_same(&caches);
    let start_tls = "uri = 'ldap://LDAP1.example.org.'\nstart_tls = true";
    sync_with(&host, start_tls).succeeds();

    host.sh(&format!(
        "kinit -k {CLIENT}; kinit -k -c /run/cache {CLIENT}"
    ))
    .succeeds();
    let caches = host.files("/tmp");
    for cache in ["default", "/run/cache", "FILE:/run/cache"] {
        sync_with(&host, &format!("kerberos_cache = '{cache}'")).succeeds();
    }
    host.files("/tmp").assert_same(&caches);

    fails_behind_a_proxy(&host, "ldap1").complains("channel binding");
    for options in [
        &format!("{USUAL_KEY} -sha384"),
        "-newkey rsa:2048 -sha512",
        "-key key.pem -sha1",
        "-key key.pem -sha384 -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest",
    ] {
        make_certificate(&host, "/run/tls", options);
        slapd::restart(&host, 1, "");
        sync_with(&host, "").succeeds();
    }

    host.sh("rm /etc/krb5.conf").succeeds();
    (sync_with(&host, "").exits(1)).complains("cannot reach a KDC");
    let kdcs = "kerberos_realm = 'EXAMPLE.ORG'\nkerberos_servers = ['127.0.0.1:1', '127.0.0.1']";
    sync_with(&host, kdcs).succeeds();

    host.write(
        "/etc/sup/source/passwd",
        "bo:x:20002:20002::/home/bo:/bin/sh\n",
    );
    host.map("group", "bo:x:20002:\n").use_files_source();
    host.configure(&format!(
        "[target.ldap]\nuri = 'ldaps://ldap1.example.org'\nbase = 'dc=example,dc=org'\n\
         ca_file = '/run/tls/cert.pem'\nssh_keys = false\n{kdcs}"
    ));
    for unit in ["people", "groups", "projects"] {
        let entry = format!("dn: ou={unit},dc=example,dc=org\nobjectClass: organizationalUnit\n");
        host.write("/run/ldif", entry);
        host.sh(
            "ldapadd -x -H ldap://127.0.0.1 -D cn=admin,dc=example,dc=org -w secret -f /run/ldif",
        )
        .succeeds();
    }
    host.builder(&["sync", "--force"]).succeeds();
    (host.sh("slapcat -f /run/ldap1/conf -a uid=bo").succeeds())
        .says(&format!("creatorsName: uid={CLIENT}"));
}

#[test]
fn each_fault_is_named_with_its_remedy() {
    let host = slapd::site(&Layer::KERBEROS);
    host.sync().succeeds();
    host.write("/run/empty", "");
    #[rustfmt::skip]
    let settings = [
        ("uri = ['ldaps://a', 'ldap://b']", 2, "needs TLS"),
        ("uri = 'ldapi://%2Fa'\nstart_tls = true", 2, "needs TLS"),
        ("bind_dn = 'cn=a'\nbind_password_env = 'A'", 2, "keep one"),
        ("keytab_file = '/a'\nkerberos_cache = '/b'", 2, "keep one"),
        ("kerberos_servers = 'a'", 2, "the realm of kerberos_servers"),
        ("kerberos_realm = \"A\\n[b]\"", 2, "a realm such as"),
        ("keytab_file = '/run/none'", 2, "Join this host"),
        ("keytab_file = '/run/empty'", 2, "or no keytab"),
        ("keytab_file = '/run'", 2, "or no keytab"),
        ("kerberos_principal = 'sup'", 1, "no key for sup. It holds host/node1.example.org@"),
        ("kerberos_realm = 'OTHER.ORG'", 1, "wrong principal: the keytab"),
        ("uri = 'ldaps://alias.example.org'", 1, "not know the service ldap/alias.example.org@"),
        ("kerberos_cache = '/run/none'", 1, "Fill it with kinit"),
        ("kerberos_cache = '/run/empty'", 1, "Fill it with kinit"),
    ];
    for (keys, status, words) in settings {
        sync_with(&host, keys).exits(status).complains(words);
    }
    host.configure("");
    host.sh("mkdir -m 777 /run/own; chmod 644 /run/tls/cert.pem
        SUP_DIR=/run/own setpriv --reuid 1 sup-builder sync --dry-run")
        .exits(2)
        .complains("Run as root");
    clocks_are_named(&host);
    a_silent_kdc_holds_up_nothing(&host);
    keys_and_accounts_are_named(&host);

    host.sh("chmod 644 /etc/krb5.keytab").succeeds();
    (host
        .builder(&["doctor"])
        .says("can read the secret in /etc/krb5.keytab"))
    .says("wrong principal");
    host.sh("echo includedir /none >/etc/krb5.conf").succeeds();
    host.sync().exits(1).complains("Check /etc/krb5.conf");
    host.sh("rm /usr/lib/*/libgssapi_krb5.so* /usr/lib/*/libkrb5.so*")
        .succeeds();
    host.sync().exits(2).complains("Install libgssapi-krb5-2");
    host.builder(&["config"])
        .succeeds()
        .says("/etc/krb5.keytab");
    assert_eq!(anns_gecos(&host), "ldap1");
}

fn clocks_are_named(host: &Host) {
    let sync_at = |offset| host.sh(&format!("{} sup-builder sync", with_clock(offset)));
    // Or the certificate would be the first to show a slow clock.
    let pin = host.sh("openssl x509 -noout -fingerprint -sha256 -in /run/tls/cert.pem");
    host.configure(&format!(
        "source.server_cert_sha256 = '{}'",
        pin.stdout.trim()
    ));
    sync_at("+2m").succeeds();
    sync_at("-20m")
        .exits(1)
        .complains("clock skew: this host's");
    sync_at("+1h").exits(1).complains("clock skew: this host's");
    host.sh(&format!("kinit -k -l 1h -c /run/cache {CLIENT}"))
        .succeeds();
    host.configure("source.kerberos_cache = '/run/cache'");
    sync_at("+20m")
        .exits(1)
        .complains("clock skew: this host's");
    sync_at("+2h")
        .exits(1)
        .complains("has expired. Get a new one");
    host.configure("");
    slapd::restart(host, 1, &with_clock("+1h"));
    host.sync().exits(1).complains("clock skew");
    slapd::restart(host, 1, "");
}

fn a_silent_kdc_holds_up_nothing(host: &Host) {
    host.sh("kill -STOP $(cat /run/kdc/pid)").succeeds();
    (sync_with(host, "timeout = '2s'").exits(1)).complains("no KDC answered within 2s");
    host.configure("source.timeout = '9m'");
    host.sh("KRB5_TRACE=/run/trace sup-builder sync --watch &
        until grep -qs 'Sending request' /run/trace; do kill -0 $!; sleep 0.01; done; kill $!; wait $!")
        .succeeds()
        .never_shows("KDC");
    host.sh("kill -CONT $(cat /run/kdc/pid)").succeeds();
}

fn keys_and_accounts_are_named(host: &Host) {
    host.kadmin("cpw -randkey ldap/ldap1.example.org");
    host.sync().exits(1).complains("an old key");
    host.kadmin(&format!("cpw -randkey {CLIENT}"));
    (sync_with(host, "retries = 3").exits(1))
        .complains("old key: the KDC does not take the key of host/node1.example.org@")
        .complains("(kvno) is 2")
        .never_shows("trying again");
    host.kadmin(&format!("modprinc -allow_tix {CLIENT}"));
    host.sync().exits(1).complains("is disabled, locked");
    host.kadmin(&format!("delprinc {CLIENT}"));
    (host.sync().exits(1)).complains("wrong principal: the KDC does not know host/node1");
}

//! Servers from SRV records, in single syncs and under `--watch`.

use sup_tests::host::{Host, Layer};
use sup_tests::{Running, Site};

use super::slapd::{self, CLIENT, HOSTS, anns_gecos};
use super::sync_with;

/// Each is dnsmasq's `target,port,priority`.
fn srv(name: &str, records: &[&str]) -> String {
    String::from_iter(records.iter().map(|it| format!("\nsrv-host={name},{it}")))
}

#[test]
fn servers_are_tried_by_priority_and_only_within_their_domain() {
    const USUAL: &str = "_ldap._tcp.example.org";
    const SITE: &str = "_ldap._tcp.paris._sites.example.org";
    const DOMAIN: &str = "uri = 'ldaps+srv://example.org'";
    let host = slapd::site(&Layer::KERBEROS);
    slapd::add_server(&host, 2);
    let sync =
        |records: &str, keys: &str| sync_with(host.serve_dns(&format!("{HOSTS}{records}")), keys);
    let (one, two) = ("ldap1.example.org,389", "ldap2.example.org,389");
    let both = |first, second| srv(USUAL, &[&format!("{second},20"), &format!("{first},10")]);
    let spares = String::from_iter(
        (0..80).map(|it| srv(USUAL, &[&format!("spare{it}.example.org,389,30")])),
    );
    let alias = format!("\ncname={USUAL},{SITE}") + &srv(SITE, &[two]);
    #[rustfmt::skip]
    let cases = [
        (both(one, two), DOMAIN, "ldap1"),
        (both(two, one), DOMAIN, "ldap2"),
        (both(one, two), "uri = 'ldap+srv://Example.ORG.'\nstart_tls = true", "ldap1"),
        (both(one, two) + &srv("_ldaps._tcp.example.org", &["ldap2.example.org,636"]), DOMAIN, "ldap2"),
        // These do not fit in a datagram.
        (format!("{spares}{}{}", both(one, two), spares.replace("spare", "more")), DOMAIN, "ldap1"),
        (alias, DOMAIN, "ldap2"),
        (srv(SITE, &[one]), "uri = 'ldaps+srv://paris._sites.example.org'", "ldap1"),
    ];
    for (records, keys, server) in cases {
        sync(&records, keys).succeeds().has_no_complaint();
        assert_eq!(anns_gecos(&host), server, "{records}");
    }
    (sync(&both("ldap1.example.org,1", two), DOMAIN).succeeds())
        .complains("read ldaps://ldap2.example.org:636 instead of ldaps://ldap1.example.org:1");
    for none in ["", &format!("\nsrv-host={USUAL}")] {
        sync(none, DOMAIN).exits(1).complains("DNS names no server");
    }
    (sync(
        "",
        "uri = ['ldaps+srv://example.org', 'ldaps://ldap1.example.org']",
    )
    .succeeds())
    .complains("DNS names no server");

    let outside = srv("_ldap._tcp.hpc.org", &[two]);
    (sync(&outside, "uri = 'ldaps+srv://hpc.org'").exits(1)).complains("is outside hpc.org");
    sync(
        &outside,
        "uri = 'ldaps+srv://hpc.org'\nserver_domains = 'example.org'",
    )
    .succeeds();
    let unnamed = srv(USUAL, &["a.b.example.org,389"]) + "\nhost-record=a.b.example.org,127.0.0.1";
    sync(&unnamed, DOMAIN).exits(1).complains("subjectAltName");

    sync(&both(one, two), &format!("{DOMAIN}\npoll = '200ms'")).succeeds();
    a_watch_outlives_tickets_keys_and_dns(&host);
    host.sync().exits(1).complains("DNS gave no answer");
}

fn a_watch_outlives_tickets_keys_and_dns(host: &Host) {
    let logins = || {
        let log = host.read("/run/kdc/log");
        (log.lines()
            .filter(|it| it.contains("AS_REQ") && it.contains("ISSUE")))
        .count()
    };
    let (site, before) = (Site::new(), logins());
    let mut builder = host.command("sh");
    builder.args([
        "-c",
        "echo $$ >/run/watch.pid; exec sup-builder sync --watch",
    ]);
    let watch = Running::of(&site, builder);
    let mut changes = 0;
    let mut change_arrives = || {
        changes += 1;
        let change = "dn: uid=ann,dc=example,dc=org\nchangetype: modify\nreplace: cn";
        host.write("/run/ldif", format!("{change}\ncn: {changes}\n"));
        host.sh("ldapmodify -x -H ldap://127.0.0.1 -D cn=admin,dc=example,dc=org -w secret -f /run/ldif")
            .succeeds();
        watch.until("the change arrives", || {
            anns_gecos(host) == changes.to_string()
        });
    };
    change_arrives();
    change_arrives();
    assert_eq!(logins(), before + 1);

    // The server forgets the key that SUP's ticket is for, and the next ticket is short.
    host.kadmin(&format!("modprinc -maxlife 3s {CLIENT}"));
    host.kadmin("ktadd -k /run/new ldap/ldap1.example.org");
    host.sh("mv /run/new /run/ldap1/keytab").succeeds();
    watch.until("that ticket has expired too", || {
        change_arrives();
        logins() >= before + 3
    });
    assert!(!watch.output().contains("erberos"), "{}", watch.output());

    host.stop("/run/dns.pid");
    change_arrives();
    change_arrives();
    watch.wait_for("DNS gave no answer", 1);
    host.stop("/run/watch.pid");
    assert_eq!(watch.exit_status(), Some(0));
}

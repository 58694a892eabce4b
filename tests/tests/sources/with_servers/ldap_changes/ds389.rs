//! RFC 4533 on 389 DS, which leaves much unsaid.

use sup_tests::Running;
use sup_tests::ldap::{Ds389, Entry};

use super::*;

const ANN: &str = "uid=ann,ou=people";

fn user(name: &str, uid: u32) -> Entry {
    let classes = ["nsPerson", "nsAccount", "nsOrgPerson", "posixAccount"];
    (Entry::user(name, uid).with_all("objectClass", classes)).with("displayName", name)
}

/// Runs an export or an import while the server is up.
fn task(server: &Ds389, kind: &str) {
    let dn = format!("cn=task,cn={kind},cn=tasks,cn=config");
    server.modify(&format!(
        "dn: {dn}\nobjectClass: extensibleObject\nnsInstance: userroot\nnsFilename: /run/dirsrv/saved.ldif\n"
    ));
    sup_tests::loopback::wait_until(kind, || {
        let task = server.as_admin("ldapsearch", &["-b", &dn, "nsTaskExitCode"]);
        // The task ends before the database is back, and a bind in between is never answered.
        let is_back = || server.as_admin("ldapsearch", &["-b", BASE, "(uid=reader)"]);
        task.stdout.contains("nsTaskExitCode: 0") && is_back().stdout.contains("dn: uid=reader")
    });
}

#[test]
fn what_the_server_does_not_name_is_found_all_the_same() {
    let server = Ds389::with_content_sync(&[]);
    let reader = Entry::new("uid=reader", &["account", "simpleSecurityObject"])
        .with("userPassword", "secret");
    let intern = user("cy", 20003).with("nsRoleDN", format!("cn=interns,{BASE}"));
    let named = [reader, user("ann", 20001), user("bo", 20002), intern];
    let others = (0..60).map(|it| user(&format!("user{it}"), 100_000 + it));
    server.modify(&String::from_iter(
        named.into_iter().chain(others).map(|it| it.ldif()),
    ));
    server.dsidm(&["role", "create-managed", "--cn", "interns"]);
    let site = || {
        let site = server.site();
        site.write("password", "secret");
        site
    };
    let keys = format!(
        "bind_dn = 'uid=reader,{BASE}'\nbind_password_file = 'password'\npoll = '1h'\n\
         user_filter = '(&(objectClass=posixAccount)(!(displayName=left)))'\n\
         [guard]\nmax_removed_percent = 100"
    );
    let twins = Twins::new(site, &keys, |it| server.on_its_network(&it));
    twins.agree_after(NOTHING);
    for ldif in [
        set(ANN, "displayName", "left"),
        set(ANN, "displayName", "back"),
        rename(ANN, "uid=anne,ou=people"),
        set("uid=anne,ou=people", "nsAccountLock", "true"),
        delete("uid=bo,ou=people"),
    ] {
        server.modify(&ldif);
        twins.publish(CHANGES, &ldif);
    }
    server.dsidm(&["role", "lock", &format!("cn=interns,{BASE}")]);
    twins.publish(FULL, "a role is locked");

    task(&server, "export");
    server.modify(&set("uid=user59,ou=people", "loginShell", "/bin/sh"));
    twins.publish(CHANGES, "a shell");
    task(&server, "import");
    twins.publish(FULL, "an import, which is in no log");

    let many = (0..52).map(|it| delete(&format!("uid=user{it},ou=people")));
    server.modify(&String::from_iter(many));
    twins.agree();
    twins.full_read_finds_nothing();

    let watch = server.on_its_network(&twins.site.builder(&["sync", "--watch"]));
    let watcher = Running::of(&twins.site, watch);
    for name in ["user55", "user56", "user57"] {
        server.modify(&delete(&format!("uid={name},ou=people")));
        watcher.until("it hears", || {
            watcher.output().contains(&format!("- user {name}"))
        });
    }
}

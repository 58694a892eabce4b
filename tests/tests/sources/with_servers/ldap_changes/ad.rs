//! `uSNChanged` on Samba, as an ordinary user.

use sup_tests::Running;
use sup_tests::ldap::{Entry, Samba};

use super::*;

const ANN: &str = "cn=ann,cn=Users";
const BO: &str = "cn=bo,cn=Users";
const INNER: &str = "cn=inner,cn=Users";

#[test]
fn a_domain_is_followed_through_all_that_moves_no_number_of_the_entrys_own() {
    let users = ["ann", "bo", "cy", "dee"].map(Entry::ad_user);
    let others = [
        Entry::unit("away"),
        Entry::ad_user("gus").at("cn=gus,ou=away"),
        Entry::ad_group("inner", &["bo"]),
        Entry::ad_group("hpc", &["ann", "inner", "cy"]),
    ];
    let bystanders = (0..30).map(|it| Entry::ad_user(&format!("user{it}")));
    let samba = Samba::holding(users.into_iter().chain(others).chain(bystanders));
    samba.modify(&member("cn=hpc,cn=Users", "add", "cn=gus,ou=away"));
    let reach = |it| samba.on_its_network(&it);
    let keys = format!(
        "user_base = 'cn=Users,{BASE}'\n\
         access_filter = '(|(cn=user*)(memberOf:1.2.840.113556.1.4.1941:=cn=hpc,cn=Users,{BASE}))'"
    );
    let twins = Twins::new(|| samba.site(), &keys, reach);

    // What a logon writes.
    samba.modify(&set(ANN, "lastLogonTimestamp", "134000000000000000"));
    twins.agree_after(NOTHING);
    let primary = set(
        "cn=cy,cn=Users",
        "primaryGroupID",
        &samba.rid("hpc").to_string(),
    );
    for ldif in [
        set(ANN, "userAccountControl", "546"),
        rename(BO, "cn=bob,cn=Users") + &set("cn=bob,cn=Users", "sAMAccountName", "bob"),
        member(INNER, "add", "cn=dee,cn=Users"),
        primary,
        rename("cn=gus,ou=away", "cn=gus,cn=Users"),
        rename("cn=dee,cn=Users", "cn=dee,ou=away"),
        delete("cn=gus,cn=Users") + &Entry::ad_user("gus2").at("cn=gus,cn=Users").ldif(),
        delete(INNER),
    ] {
        samba.modify(&ldif);
        twins.publish(CHANGES, &ldif);
    }
    twins.full_read_finds_nothing();

    let computed = "[source.attributes]\naccount_control = ['userAccountControl', 'msDS-User-Account-Control-Computed']";
    Twins::new(|| samba.site(), computed, reach).agree_after(FULL);

    let watch = samba.on_its_network(&twins.site.builder(&["sync", "--watch"]));
    let watcher = Running::of(&twins.site, watch);
    for name in ["user1", "user2"] {
        samba.modify(&delete(&format!("cn={name},cn=Users")));
        watcher.until("it hears", || {
            watcher.output().contains(&format!("- user {name}"))
        });
    }
}

//! RFC 4533 on slapd, with its log of deletions, without, and with neither that nor a present phase.

use sup_tests::ldap::{BASE, Entry, Slapd, SlapdSetup};

use super::*;

const LOG: &str = "syncprov-sessionlog 100\nindex entryCSN,entryUUID eq";
const ANN: &str = "uid=ann,ou=people";
const BO: &str = "uid=bo,ou=people";
const HPC: &str = "cn=hpc,ou=groups";
const BASES: &str = "user_base = 'ou=people,dc=example,dc=org'";

fn setup(feed: &str) -> SlapdSetup {
    let guest = |name, uid| Entry::user(name, uid).at(&format!("uid={name},ou=guests"));
    let groups = [
        group_of(
            "hpc",
            30001,
            &[ANN, BO, "uid=gus,ou=guests", "cn=inner,ou=groups"],
        ),
        group_of("inner", 30002, &["uid=user1,ou=people"]),
    ];
    (Slapd::setup()
        .rfc2307bis()
        .with_change_marker()
        .database(feed))
    .global("moduleload refint\nmoduleload memberof")
    .database("overlay refint\nrefint_attributes member\noverlay memberof")
    .entries(["guests", "hidden"].map(Entry::unit))
    .entries([Entry::user("ann", 20001), Entry::user("bo", 20002)])
    .entries([guest("gus", 20003), guest("hal", 20004)])
    .entries(bystanders())
    .entries(groups)
}

/// `refint` works a moment after the write, and the oracle does not wait for it.
fn change(slapd: &Slapd, ldif: &str) {
    slapd.modify(ldif);
    sup_tests::loopback::wait_until("every member exists", || {
        let all = slapd.search("(objectClass=*)", &["member"]);
        let mut members = all.lines().filter_map(|it| it.strip_prefix("member: "));
        members.all(|dn| all.contains(&format!("dn: {dn}\n")))
    });
}

#[test]
fn every_way_into_and_out_of_the_search_is_followed() {
    let hidden = format!("access to dn.subtree=ou=hidden,{BASE} by * none\naccess to * by * read");
    for feed in [LOG, "", "syncprov-nopresent TRUE"] {
        let slapd = setup(feed).database(&hidden).start();
        let keys = "user_filter = '(&(objectClass=posixAccount)(!(description=left)))'\n\
                    access_filter = '(!(host=none))'";
        let twins = Twins::of_slapd(&slapd, &format!("{BASES}\n{keys}"));
        twins.agree_after(NOTHING);
        let team = Entry::unit("team").at("ou=team,ou=people").ldif()
            + &Entry::user("cy", 20005)
                .at("uid=cy,ou=team,ou=people")
                .ldif();
        for (read, ldif) in [
            (CHANGES, set(ANN, "loginShell", "/bin/sh")),
            (CHANGES, set(ANN, "description", "left")),
            (CHANGES, set(ANN, "description", "back")),
            (CHANGES, set(ANN, "host", "none")),
            (CHANGES, set(ANN, "host", "all")),
            (CHANGES, rename(ANN, "uid=anne,ou=people")),
            (CHANGES, rename("uid=gus,ou=guests", "uid=gus,ou=people")),
            (CHANGES, rename("uid=gus,ou=people", "uid=gus,ou=hidden")),
            (
                CHANGES,
                member("cn=inner,ou=groups", "add", "uid=user2,ou=people"),
            ),
            (CHANGES, rename("cn=inner,ou=groups", "cn=core,ou=groups")),
            (
                CHANGES,
                delete(BO) + &set("uid=user3,ou=people", "gecos", "later"),
            ),
            // The DN is free again, and its memberships are not.
            (
                CHANGES,
                Entry::user("bob", 20009)
                    .at(BO)
                    .with_all("uid", ["bo"])
                    .ldif(),
            ),
            (FULL, team + &member(HPC, "add", "uid=cy,ou=team,ou=people")),
            (FULL, rename("ou=guests", "ou=guests,ou=people")),
            (FULL, rename("ou=guests,ou=people", "ou=guests")),
            (CHANGES, rename("ou=team,ou=people", "ou=team,ou=hidden")),
        ] {
            change(&slapd, &ldif);
            twins.publish(read, &format!("{feed}\n{ldif}"));
        }
        twins.full_read_finds_nothing();
    }
}

#[test]
fn filters_on_member_of_follow_the_groups() {
    let slapd = setup(LOG).start();
    let filter = format!("(!(memberOf=cn=banned,ou=groups,{BASE}))");
    let all = [
        format!("access_filter = '{filter}'"),
        format!("user_filter = '(&(objectClass=posixAccount){filter})'"),
    ];
    let all = all.map(|keys| Twins::of_slapd(&slapd, &keys));
    for ldif in [
        group_of("banned", 30003, &[ANN]).ldif(),
        member("cn=banned,ou=groups", "add", BO),
        member("cn=banned,ou=groups", "delete", ANN),
        delete("cn=banned,ou=groups"),
    ] {
        change(&slapd, &ldif);
        all.iter().for_each(|it| it.publish(CHANGES, &ldif));
    }
    all.iter().for_each(Twins::full_read_finds_nothing);
}

#[test]
fn members_that_the_server_computes_are_read_in_full() {
    let dynamic = Entry::group("sh", 30009)
        .with_all("objectClass", ["groupOfURLs", "posixGroup"])
        .with(
            "memberURL",
            format!("ldap:///{BASE}??sub?(loginShell=/bin/sh)"),
        );
    let slapd = setup(LOG)
        .global("include /etc/ldap/schema/dyngroup.schema\nmoduleload dynlist")
        .database("overlay dynlist\ndynlist-attrset groupOfURLs memberURL member")
        .start();
    let twins = Twins::of_slapd(&slapd, "");
    for ldif in [dynamic.ldif(), set(ANN, "loginShell", "/bin/sh")] {
        slapd.modify(&ldif);
        twins.publish(FULL, &ldif);
    }
    twins.site.getent(&["group", "sh"]).says("ann");
}

#[test]
fn a_restart_a_log_that_has_run_over_and_a_flood_lose_nothing() {
    let mut slapd = setup("syncprov-sessionlog 2\nsizelimit unlimited").start();
    let uri = slapd.uri();
    let twins = Twins::new(|| Site::of_ldap(&uri), "", |it| it);
    let shells =
        String::from_iter((4..9).map(|it| set(&format!("uid=user{it},ou=people"), "gecos", "new")));
    for gone in [ANN, BO] {
        change(&slapd, &(delete(gone) + &shells));
        twins.publish(CHANGES, gone);
    }
    slapd.crash_and_restart(|_| ());
    twins.agree_after(FULL);
    let flood = (0..1001).map(|it| Entry::user(&format!("new{it}"), 200_000 + it).ldif());
    slapd.modify(&String::from_iter(flood));
    assert_eq!(twins.sync(&[]).json()["read"], FULL);
}

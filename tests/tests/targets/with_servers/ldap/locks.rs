//! What `lock` and `grant` do to the tree.

use sup_tests::{Run, ssh_key};

use super::{ANN, BO, CY, Rig};

#[test]
fn a_lock_parks_at_once_its_end_restores_every_value_and_a_grant_deletes_nothing() {
    let rig = Rig::new();
    let run = |words: &[&str]| rig.site.builder(words).run().succeeds();
    rig.configure("[access]\nlogin = ['climate']")
        .passwd(&[ANN, BO, CY]);
    rig.site.map("sshkey", format!("ann:{}\n", ssh_key(1)));
    rig.sync();
    // In an attribute that SUP does not fill.
    let group = "cn=climate,ou=projects";
    let dn = rig.values("(uid=ann)", "dn").remove(0);
    rig.edit(
        group,
        &format!("add: objectClass\nobjectClass: extensibleObject\n-\nadd: member\nmember: {dn}"),
    );
    let all = || {
        rig.dump("(objectClass=*)")
            .into_iter()
            .filter(|it| !it.ends_with("shadowAccount"))
    };
    let before = Vec::from_iter(all());

    for is_held in [false, true] {
        if is_held {
            rig.passwd(&[ANN, &BO.replace("Example", "Other"), CY])
                .sync();
            run(&["rollback"]);
        }
        run(&["lock", "ann"]);
        assert!(rig.is_locked("ann"));
        assert_eq!(rig.members("climate"), ["bo"]);
        assert_eq!(rig.values("(cn=climate)", "member"), [""; 0]);
        assert_eq!(rig.values("(uid=ann)", "sshPublicKey"), [""; 0]);
        run(&["unlock", "ann"]);
        assert!(!rig.is_locked("ann"));
        assert_eq!(rig.values("(cn=climate)", "member"), [&*dn]);
        if !is_held {
            assert_eq!(Vec::from_iter(all()), before);
        }
    }

    run(&["sync", "--force"]);
    run(&["grant", "cy", "--until", "48h"]);
    let shadow = rig.site.getent(&["shadow", "cy"]).stdout;
    let end = shadow.split(':').nth(7).unwrap();
    assert!(end.parse::<u32>().unwrap() > 20_000);
    assert_eq!(rig.values("(uid=cy)", "shadowExpire"), [end]);
    run(&["grant", "--remove", "cy"]);
    assert!(rig.is_locked("cy"));
}

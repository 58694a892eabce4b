//! From Waldur's stand-in into the tree.

use super::{CLUSTER, Rig, cluster, project, project_dn};
use sup_tests::waldur::{OFFERINGS, TOKEN, Waldur, account};

#[test]
fn projects_bring_their_organization_and_reach_the_clusters_of_their_offerings() {
    let waldur = Waldur::start([9001, 9003].map(|it| account(it, 0, "OK")).into(), |_| None);
    let descriptions = ["by hand", "organization=earlier"];
    let rig = Rig::holding([
        cluster(&["cn=other"]),
        project("ocean", 20002).with_all("description", descriptions),
    ]);
    let (url, [first, second]) = (waldur.server.url(), OFFERINGS);
    let source = format!(
        "[source]\ntype = 'waldur'\nurl = '{url}'\ntoken_file = 'token'\nofferings = '{first}'"
    );
    rig.site.write("sup.toml", source).write("token", TOKEN);
    let settings = format!(
        "organization_description = 'organization={{slug}}'\nclusters.alpha.dn = '{CLUSTER}'"
    );

    rig.configure(&settings).sync().has_no_complaint();
    assert_eq!(
        rig.values("(uid=hpc_9001)", "employeeNumber"),
        ["sup:person=000000019b1d4abc8def000000002329"]
    );
    assert_eq!(
        rig.values("(description=organization=big-climate)", "memberUid"),
        ["hpc_9001"]
    );
    assert_eq!(
        rig.values("(cn=ocean)", "description")[..2],
        ["by hand", "organization=big-ocean"]
    );
    assert_eq!(
        rig.values("(cn=alpha)", "member"),
        [project_dn("climate"), "cn=other".into()]
    );

    rig.configure(&format!(
        "{settings}\nclusters.alpha.offerings = ['{second}']"
    ))
    .sync();
    assert_eq!(
        rig.values("(cn=alpha)", "member"),
        [project_dn("ocean"), "cn=other".into()]
    );

    rig.configure("organization_description = '{slug}'").sync();
    assert_eq!(
        rig.values("(cn=ocean)", "description")[..3],
        ["big-ocean", "by hand", "organization=big-ocean"]
    );

    waldur.accounts.lock().unwrap()[0] = account(9001, 0, "Requested deletion");
    rig.sync();
    assert!(rig.is_locked("hpc_9001") && !rig.is_locked("hpc_9003"));
}

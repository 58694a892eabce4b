//! From Waldur's stand-in, through a snapshot, into real Slurm.

use serde_json::json;
use sup_tests::host::Host;
use sup_tests::waldur::{OFFERINGS, TOKEN, Waldur, account};
use sup_tests::{Publisher, Site};

#[test]
fn a_project_that_has_ended_loses_its_associations() {
    let waldur = Waldur::start([9001, 9003].map(|it| account(it, 0, "OK")).into(), |_| None);
    let (publisher, url) = (Publisher::new(Site::new()), waldur.server.url());
    let source = format!(
        "[source]\ntype = 'waldur'\nurl = '{url}'\ntoken_file = 'token'\nofferings = {OFFERINGS:?}"
    );
    publisher.write("sup.toml", source).write("token", TOKEN);

    let host = Host::with_slurmdbd();
    host.write(
        "/etc/nsswitch.conf",
        "passwd: files sup\ngroup: files sup\nhosts: files\n",
    )
    .write(
        "/etc/sup/sup.toml",
        publisher.source("file:///run/www/", ""),
    )
    .configure(
        "[target.slurm]\ndefault_account = 'base'\naccounts.all.groups = ['climate', 'ocean']",
    );
    let associations = || {
        publisher.sync().succeeds();
        host.write("/run/www/sup.snapshot", publisher.snapshot());
        host.sync().succeeds();
        host.sacctmgr("list assoc format=user,account").succeeds()
    };
    associations()
        .says("hpc_9001|climate")
        .says("hpc_9003|ocean");

    waldur.groups.lock().unwrap()[1]["in_use"] = false.into();
    waldur.groups.lock().unwrap()[1]["offerings"] = json!([]);
    associations()
        .says("hpc_9001|climate")
        .never_shows("hpc_9003|ocean");
    host.run("getent", &["group", "ocean"])
        .says("ocean:x:20002:");
}

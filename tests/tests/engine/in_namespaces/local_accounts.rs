//! Local accounts win. Each test has its own /etc, and asks through `files sup`.

use sup_tests::{PrivateEtc, Run, Site, ssh_key};

const PASSWD: &str = "root:x:0:0::/root:/bin/sh\nubuntu:x:1000:1000:Local:/home/ubuntu:/bin/sh\n";
const GROUP: &str =
    "root:x:0:\nsudo:x:27:\nusers:x:100:\ndocker:x:999:\nubuntu:x:1000:\nkvm:x:3000:\n";

fn node(site: &Site) -> PrivateEtc<'_> {
    PrivateEtc::new(site)
        .file("passwd", PASSWD)
        .file("group", GROUP)
}

#[test]
fn a_record_that_clashes_is_left_out_with_its_keys_and_memberships() {
    let site = Site::new();
    let passwd = "ann:x:2001:2001:::\nubuntu:x:2002:2002:::\nROOT:x:2003:2003:::\n\
                  twin:x:1000:2004:::\nin-kvm:x:2005:3000:::\n";
    let group = "lab:x:5000:ann,ubuntu,twin\nkvm:x:5001:ann\nalias:x:3000:ann\n\
                 Sudo:x:5002:ann\nlxd:x:5003:ann\n";
    site.map("passwd", passwd)
        .map("group", group)
        .map("sshkey", format!("ubuntu:{}", ssh_key(1)));
    let node = node(&site);
    (node.builder(&["sync"]).run().succeeds())
        .complains("user \"ubuntu\" is refused: this node has a local account of that name")
        .complains("user \"twin\" is refused: its uid 1000 is that of the local \"ubuntu\"")
        .complains("user \"in-kvm\" is refused: its gid 3000 is that of the local \"kvm\"")
        .says("users:  1 added, 0 changed, 0 removed, 4 refused")
        .says("groups: 1 added, 0 changed, 0 removed, 4 refused");
    node.command("id")
        .arg("ann")
        .run()
        .prints("uid=2001(ann) gid=2001 groups=2001,5000(lab)\n");
    node.command("id")
        .args(["-G", "ubuntu"])
        .run()
        .prints("1000\n");
    node.builder(&["keys", "ubuntu"])
        .run()
        .succeeds()
        .prints("");
}

#[test]
fn users_that_sup_itself_serves_are_not_taken_for_local_ones() {
    let site = Site::new();
    site.map("passwd", "ann:x:2001:2001:::\n");
    let node = node(&site);
    node.builder(&["sync"]).run().succeeds();
    node.builder(&["sync"])
        .run()
        .succeeds()
        .has_no_complaint()
        .says("No change");
}

#[test]
fn a_shared_name_takes_keys_and_members_and_keeps_its_local_ids() {
    let site = Site::new();
    site.configure("accounts.share_local = ['ubuntu', 'docker', 'wheel']");
    site.map(
        "passwd",
        "ann:x:2001:2001:::\nubuntu:x:2002:2002:Remote:/elsewhere:\n",
    );
    site.map(
        "group",
        "lab:x:5000:ubuntu\ndocker:x:998:ann\nwheel:x:5001:ann\n",
    );
    site.map("sshkey", format!("ubuntu:{}", ssh_key(1)));
    let node = node(&site);
    node.builder(&["sync"]).run().succeeds().has_no_complaint();
    node.command("id")
        .args(["-G", "ann"])
        .run()
        .prints("2001 999 5001\n");
    node.command("id")
        .args(["-G", "ubuntu"])
        .run()
        .prints("1000 5000\n");
    node.builder(&["keys", "ubuntu"])
        .run()
        .prints(&(ssh_key(1) + "\n"));
    site.getent(&["passwd", "ubuntu"])
        .prints("ubuntu:x:1000:1000:Local:/home/ubuntu:/bin/sh\n");
    site.getent(&["passwd", "2002"]).exits(2);

    site.map("shadow", "ubuntu:*::::::1:\n");
    node.builder(&["sync"]).run().succeeds();
    node.builder(&["keys", "ubuntu"]).run().prints("");
    node.command("id")
        .args(["-G", "ubuntu"])
        .run()
        .prints("1000\n");
}

#[test]
fn a_shared_name_with_no_local_account_cannot_take_a_low_or_local_id() {
    let site = Site::new();
    site.configure("accounts.share_local = ['wheel', 'lxd', 'svc']");
    site.map("passwd", "ann:x:2001:2001:::\nsvc:x:33:2001:::\n");
    site.map("group", "wheel:x:27:ann\nlxd:x:3000:ann\n");
    let node = node(&site);
    node.builder(&["sync"])
        .run()
        .succeeds()
        .says("1 refused")
        .says("2 refused");
    node.command("id")
        .args(["-G", "ann"])
        .run()
        .prints("2001\n");
}

#[test]
fn an_allowed_gid_may_be_low_and_local_but_does_not_lift_a_privileged_name() {
    let site = Site::new();
    site.configure("accounts.allow_gids = [27, 100, 3000]");
    site.map("passwd", "ann:x:2001:100:::\nbo:x:2002:3000:::\n");
    site.map("group", "users:x:100:bo\nsudo:x:27:bo\n");
    let node = node(&site);
    node.builder(&["sync"])
        .run()
        .succeeds()
        .complains("group \"sudo\" is refused");
    node.command("id")
        .args(["-Gn", "ann"])
        .run()
        .prints("users\n");
    node.command("id")
        .args(["-Gn", "bo"])
        .run()
        .prints("kvm users\n");
}

#[test]
fn the_pool_and_personal_groups_keep_clear_of_local_accounts_past_and_present() {
    let site = Site::new();
    site.configure("[accounts]\nid_pool = '2999-3002'\npersonal_groups = true");
    site.map("passwd", "kvm:x:::::\n");
    node(&site).builder(&["sync"]).run().succeeds();
    site.map("passwd", "kvm:x:::::\nzed:x:::::\n");
    PrivateEtc::new(&site)
        .file("group", "kvm:x:36:\n")
        .builder(&["sync"])
        .run()
        .succeeds();
    site.getent(&["passwd", "zed"]).says(":3001:3001:");
    site.getent(&["group"]).prints("zed:x:3001:\n");
}

#[test]
fn a_known_user_who_comes_to_clash_is_left_out_and_can_be_renumbered() {
    let site = Site::new();
    site.map("passwd", "ann:x:2001:2001:::\ntwin:x:1000:2001:::\n");
    PrivateEtc::new(&site).builder(&["sync"]).run().succeeds();
    node(&site)
        .builder(&["sync"])
        .run()
        .succeeds()
        .says("- user twin");
    site.map("passwd", "ann:x:2001:2001:::\ntwin:x:2002:2001:::\n");
    node(&site)
        .builder(&["sync"])
        .run()
        .succeeds()
        .has_no_complaint();
    site.getent(&["passwd", "2002"]).says("twin:");
}

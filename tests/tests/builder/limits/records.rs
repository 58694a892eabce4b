//! The fields of one record, which cost that record or that field alone.

use sup_tests::{Run, ssh_key};

use super::{ANN, Capped, synced};

#[test]
fn a_name_a_gecos_and_a_path_have_a_length() {
    let site = synced();
    let (name, gecos, home) = (
        "n".repeat(255),
        "g".repeat(128 << 10),
        "/".to_owned() + &"h".repeat(4094),
    );
    let longest = format!("{name}:x:70002:70002:{gecos}:{home}:{home}\n");
    site.map("passwd", format!("{ANN}{longest}"))
        .capped_sync()
        .succeeds()
        .has_no_complaint();
    site.getent(&["passwd", "70002"]).prints(&longest);

    let longer = format!("{name}n:x:70003:70003:::\nbo:x:70004:70004:{gecos}g:{home}h:{home}h\n");
    let outcome = site
        .map("passwd", format!("{ANN}{longer}"))
        .capped_sync()
        .succeeds();
    outcome
        .complains("255 bytes")
        .complains("4095 bytes")
        .complains("gecos");
    site.getent(&["passwd", "70003"]).exits(2);
    site.getent(&["passwd", "bo"])
        .says(&format!("bo:x:70004:70004:{gecos}:/home/bo:"))
        .says("nologin\n");
}

#[test]
fn a_key_that_is_too_long_is_dropped_alone() {
    let site = synced();
    let key = format!("{:c<16384}", ssh_key(1));
    site.map("sshkey", format!("ann:{key}\nann:{key}c\n"));
    site.capped_sync()
        .succeeds()
        .complains("longer than 16384 bytes");
    site.builder(&["keys", "ann"])
        .run()
        .prints(&format!("{key}\n"));
}

#[test]
fn a_hash_that_is_too_long_is_no_password() {
    let site = synced();
    site.configure("source.password_hashes = true");
    for (length, is_kept) in [(512, true), (513, false)] {
        let hash = "h".repeat(length);
        site.map("shadow", format!("ann:{hash}:::::::\n"))
            .capped_sync()
            .succeeds();
        assert_eq!(
            site.getent(&["shadow", "ann"])
                .succeeds()
                .stdout
                .contains(&hash),
            is_kept
        );
    }
}

#[test]
fn a_triple_has_a_length_and_netgroups_nest_without_being_expanded() {
    let site = synced();
    let ring = (0..10_000).map(|it| {
        format!(
            "n{it} (h{it},,) n{} n{}\n",
            (it + 1) % 10_000,
            (it + 2) % 10_000
        )
    });
    let host = "h".repeat(255);
    site.map(
        "netgroup",
        format!("{}long ({host},,) ({host}h,,)\n", String::from_iter(ring)),
    );
    site.capped_sync().succeeds().complains("netgroup \"long\"");
    site.getent(&["netgroup", "long"])
        .says(&format!("({host},,)"))
        .never_shows(&format!("{host}h"));
    site.getent(&["netgroup", "n1"])
        .says("(h9999,,)")
        .says("(h0,,)");
}

#[test]
fn a_user_can_be_in_five_thousand_groups() {
    let site = synced();
    let groups = (0..5000).map(|it| format!("g{it}:x:{}:ann\n", 80_000 + it));
    site.map("group", String::from_iter(groups))
        .capped_sync()
        .succeeds()
        .has_no_complaint();
    let listed = site.getent(&["initgroups", "ann"]).succeeds().stdout;
    assert_eq!(listed.split_whitespace().skip(1).count(), 5000);
}

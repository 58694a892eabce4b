//! Whatever a drop-in has a part in, the error names that drop-in.

use sup_tests::{Run, Site};

const FILES: &str = "[source]\ntype = 'files'\ndir = 'source'\n";
const LDAP: &str = "[source]\ntype = 'ldap'\nuri = 'ldap://127.0.0.1'\nbase = 'dc=x'\n";
const SCIM: &str = "[source]\ntype = 'scim'\nurl = 'https://127.0.0.1'\n";

#[test]
fn each_kind_of_error_names_the_drop_in_and_its_line() {
    let pool = format!("{FILES}[accounts]\nid_pool = '5000-6000'");
    let sudo = format!("{FILES}[node]\nsudo_group = 'roots'\nsudo_gid = 5500");
    for (main, drop_in, cause) in [
        (FILES, "[guard]\n= 5", "not valid TOML"),
        (FILES, "[source]\ndri = 'x'", "unknown key `source.dri`"),
        (FILES, "[source]\ndir = 5", "must be a path"),
        (FILES, "[source]\ntype = 'ldap'", "unknown key `source.dir`"),
        (LDAP, "[source]\nbind_dn = 'cn=x'", "is missing"),
        ("[source]", "[source]\ntype = 'files'", "is missing"),
        (&pool, "[accounts]\nmin_id = 5500", "starts below min_id"),
        (&pool, "[accounts]\nledger = false", "needs the ledger"),
        (
            &sudo,
            "[accounts]\nid_pool = '5000-6000'",
            "must lie outside",
        ),
        (
            &format!("{SCIM}token_env = 'T'"),
            "[source]\ntoken_file = 't'",
            "both set",
        ),
        (
            &format!("{SCIM}ca_file = 'ca'"),
            "[source]\nurl = 'http://127.0.0.1'",
            "nothing would be encrypted",
        ),
    ] {
        let site = Site::new();
        site.write("sup.toml", main).configure(drop_in);
        let run = site.builder(&["config"]).run().exits(2);
        run.complains(cause).complains("sup.d/test.toml:2");
    }
}

#[test]
fn a_drop_in_that_has_no_part_in_an_error_is_not_named() {
    for mistake in [
        "max_records = 'many'",
        "dri = 'x'",
        "[guard]\nmax_removed_percent = 101",
    ] {
        let site = Site::new();
        site.write("sup.toml", format!("{FILES}{mistake}"));
        site.configure("source.password_hashes = true");
        site.sync().exits(2).never_shows("test.toml");
    }
}

#[test]
fn an_empty_login_is_named_with_its_place_whenever_it_lets_nobody_in() {
    let site = Site::new();
    site.map("passwd", crate::users(0..2));
    site.map("group", "ops:x:800000:u0\n");
    let place = format!("{}:2", site.path("sup.d/test.toml").display());
    let objection = format!("`login = []` at {place} lets nobody log in");
    site.configure("[access]\nlogin = []");
    site.sync().exits(3).complains(&objection);
    site.builder(&["status"]).run().complains(&objection);

    site.configure("[access]\nlogin = []\nothers = 'park'");
    site.sync()
        .succeeds()
        .complains("login = []")
        .complains(&place);
    site.configure("[access]\nlogin = []\nsudo = ['ops']");
    site.sync().succeeds().has_no_complaint();
}

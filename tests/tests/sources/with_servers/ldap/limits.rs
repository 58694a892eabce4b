//! Paging, and the limits that a server sets. A partial answer is never published.

use sup_tests::Site;

use super::{large_directory, names};

#[test]
fn paging_reads_more_users_than_one_page_may_hold() {
    let slapd = large_directory("size=1000 size.pr=1000 size.prtotal=unlimited");
    for keys in ["", "page_size = 1000", "page_size = 7"] {
        let site = Site::of_ldap(&slapd.uri());
        site.configure_source(keys).sync().succeeds();
        assert_eq!(names(&site, "passwd").len(), 1500, "with {keys:?}");
    }
}

#[test]
fn a_hard_size_limit_fails_the_run_and_names_the_setting_that_lifts_it() {
    let slapd = large_directory("size=1000");
    let site = Site::of_ldap_with_cache(&slapd.uri());
    for keys in ["", "page_size = 1000", "page_size = 0"] {
        (site.configure_source(keys).failing_sync())
            .complains("size limit")
            .complains("size.prtotal=unlimited");
    }
}

#[test]
fn a_page_size_above_the_servers_limit_fails_until_it_is_lowered() {
    let slapd = large_directory("size.pr=100 size.prtotal=unlimited");
    let site = Site::of_ldap_with_cache(&slapd.uri());
    site.failing_sync().complains("lower [source] page_size");
    site.configure_source("page_size = 100").sync().succeeds();
    assert_eq!(names(&site, "passwd").len(), 1500);
}

#[test]
fn a_server_that_forbids_paging_is_read_once_paging_is_turned_off() {
    let slapd = large_directory("size=unlimited size.prtotal=disabled");
    let site = Site::of_ldap_with_cache(&slapd.uri());
    site.failing_sync().complains("0 turns paging off");
    site.configure_source("page_size = 0").sync().succeeds();
    assert_eq!(names(&site, "passwd").len(), 1500);
}

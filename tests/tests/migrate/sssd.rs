use sup_tests::Site;

use crate::{SSSD, assert_closed, migrated, rejected, settings};

/// As `realm join` writes it.
const JOINED: &str = "[sssd]\ndomains = corp.example.org\n[domain/corp.example.org]\nid_provider = ad\n\
    ad_domain = corp.example.org\nkrb5_realm = CORP.EXAMPLE.ORG\nrealmd_tags = manages-system\n\
    use_fully_qualified_names = True\nfallback_homedir = /home/%u@%d\naccess_provider = ad\n";

/// The sample with other access rules.
fn with_access(rules: &str) -> String {
    let lines = SSSD
        .lines()
        .filter(|line| !line.starts_with("access_") && !line.starts_with("simple_"));
    format!("{}\n{rules}\n", lines.collect::<Vec<_>>().join("\n"))
}

#[test]
fn an_ldap_domain_keeps_its_searches_homes_and_allowed_groups() {
    let outcome = migrated(SSSD)
        .never_shows("hunter2")
        .complains("`auth_provider` checks passwords");
    let expected = r#"[source]
type = "ldap"
uri = "ldap://ldap.example.org"
base = "dc=example,dc=org"
bind_dn = "cn=reader,dc=example,dc=org"
bind_password_file = "/etc/sup/ldap-password"
group_scope = "sub"
netgroup_scope = "sub"
scope = "one"
user_base = "ou=people,dc=example,dc=org"

[accounts]
home = "/home/lab/%u"

[access]
login = ["slurm-users", "Löwen"]
others = "park""#;
    assert_eq!(settings(&outcome), expected);
    assert_eq!(outcome.stderr.lines().count(), 2, "{outcome}");
}

#[test]
fn every_access_rule_that_sup_lacks_closes_the_door() {
    for (rules, option) in [
        (
            "access_provider = simple\nsimple_allow_users = ann",
            "simple_allow_users",
        ),
        (
            "access_provider = simple\nsimple_allow_groups = a\nsimple_deny_users = ann",
            "simple_deny_users",
        ),
        (
            "access_provider = simple\nsimple_deny_groups = guests",
            "simple_deny_groups",
        ),
        (
            "access_provider = simple\nsimple_alow_groups = a",
            "simple_alow_groups",
        ),
        ("access_provider = ldap", "access_provider"),
        (
            "access_provider = ldap\nldap_access_order = host",
            "ldap_access_order",
        ),
        (
            "access_provider = ldap\nldap_access_order = expire\nldap_account_expire_policy = nds",
            "ldap_access_order",
        ),
        ("access_provider = ipa", "access_provider"),
        ("filter_users = ann", "filter_users"),
        ("max_id = 5000", "max_id"),
        (
            "ldap_user_search_base = ou=a??(x=1)?ou=b??(x=2)",
            "ldap_user_search_base",
        ),
    ] {
        assert_closed(migrated(with_access(rules)), option);
    }
}

#[test]
fn single_users_beside_allowed_groups_are_left_out_and_listed() {
    (migrated(format!("{SSSD}simple_allow_users = ann\n")))
        .complains("`simple_allow_users`")
        .says("\nlogin = [\"slurm-users\"");
}

#[test]
fn an_access_filter_narrows_the_search_for_users() {
    (migrated(with_access(
        "access_provider = ldap\nldap_access_filter = memberOf=cn=a,dc=org",
    )))
    .says("user_filter = \"(&(objectClass=posixAccount)(memberOf=cn=a,dc=org))\"")
    .complains("`ldap_access_filter`");
}

#[test]
fn an_access_rule_in_conf_d_is_not_missed() {
    let site = Site::new();
    site.write("sssd.conf", with_access(""));
    site.migrate("sssd.conf").never_shows("login =");
    site.write(
        "conf.d/access.conf",
        "[domain/lab]\naccess_provider = deny\n",
    );
    site.migrate("sssd.conf").says("\nlogin = []");
}

#[test]
fn a_joined_ad_domain_keeps_its_ids_and_lists_what_needs_kerberos() {
    let outcome = (migrated(format!("{JOINED}ldap_idmap_range_size = 2000000\n")))
        .says("schema = \"ad\"")
        .says("base = \"dc=corp,dc=example,dc=org\"")
        .says("id_mapping = \"sid\"\nidmap_range_size = 2000000")
        .says("home = \"/home/%u@corp.example.org\"")
        .complains("[source] uri is a placeholder")
        .complains("binds through SASL")
        .complains("`use_fully_qualified_names`");
    assert_closed(outcome.complains("group policies"), "access_provider");
}

#[test]
fn ad_through_the_ldap_provider_keeps_posix_ids_and_letter_case() {
    (migrated(format!("{SSSD}ldap_schema = AD\n")))
        .says("id_mapping = \"attributes\"\nlowercase_names = false");
}

#[test]
fn only_the_first_active_domain_is_taken_and_the_others_are_listed() {
    let domains = SSSD.replace("domains = lab", "domains = local, lab, old");
    let others = "[domain/local]\nid_provider = files\n[domain/old]\nid_provider = ipa\n[domain/idle]\nid_provider = ad\n";
    migrated(domains + others)
        .complains("serves the domain old")
        .never_shows("idle");
    rejected("[sssd]\ndomains = gone\n").complains("there is no active [domain/NAME]");
}

#[test]
fn freeipas_containers_are_not_named_twice() {
    let ipa = "[domain/a]\nid_provider = ldap\nldap_schema = IPA\nldap_uri = ldaps://a\nldap_search_base =";
    (migrated(format!("{ipa} cn=accounts,dc=org")).never_shows("user_base"))
        .says("\nbase = \"dc=org\"");
    migrated(format!("{ipa} cn=compat,dc=org")).says("user_base = \"cn=compat,dc=org\"");
}

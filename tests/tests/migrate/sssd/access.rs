use super::{Settings, joined, ldap};
use crate::assert_closed;

#[test]
fn an_option_that_is_no_rule_about_people_keeps_nobody_out() {
    for options in [
        "filter_users = nobody,root",
        "ldap_host_search_base = ou=hosts,dc=org",
        "ldap_sudo_search_base = ou=sudoers,dc=org",
        "ad_maximum_machine_account_password_age = 0",
        "ldap_min_id = 1000\nldap_max_id = 2000",
        "ldap_user_search_scope = one",
        "allow_everything = true",
        "[nss]\nallowed_shells = *",
        "[ifp]\nallowed_uids = 0, apache",
        "[pam]\npam_trusted_users = root",
    ] {
        ldap(options).leaves_out("login").never_shows("ACCESS RULE");
    }
}

#[test]
fn a_rule_about_people_that_sup_lacks_closes_the_door() {
    let order = "ldap_access_order";
    for (rules, option) in [
        ("ipa", "access_provider"),
        ("krb5", "access_provider"),
        ("ldap", "access_provider"),
        ("ldap\nldap_access_order = ,", order),
        ("ldap\nldap_access_order = rhost", order),
        ("ldap\nldap_access_order = expire", order),
        ("ldap\nldap_access_order = host\nldap_schema = ad", order),
        (
            "ldap\nldap_access_order = pwd_expire_policy_reject\nldap_pwd_policy = shadow",
            order,
        ),
    ] {
        let outcome = ldap(&format!("access_provider = {rules}"));
        assert_closed(outcome.sets("others = \"resolve\""), option);
    }
    assert_closed(
        joined("access_provider = ad").complains("group policies"),
        "access_provider",
    );
    let elsewhere = "access_provider = ad\nad_gpo_access_control = disabled\nad_access_filter = other.org:(a=1)";
    assert_closed(joined(elsewhere), "ad_access_filter");
}

#[test]
fn freeipas_host_rules_are_carried_over_with_the_hosts_name() {
    let ipa = |options: &str| {
        let provider = "id_provider = ipa\nipa_server = ipa.example.org\naccess_provider = ipa";
        ldap(&format!("{provider}\n{options}"))
    };
    ipa("ipa_hostname = login1.example.org\nipa_hbac_search_base = cn=rules,dc=org")
        .sets("host_rules = true\nhbac_base = \"cn=rules,dc=org\"")
        .sets("host_name = \"login1.example.org\"\nothers = \"resolve\"")
        .leaves_out("login");
    for (option, value) in [
        ("ipa_hbac_support_srchost", "True"),
        ("ipa_access_order", "expire, pwd_expire_policy_reject"),
    ] {
        assert_closed(ipa(&format!("{option} = {value}")), option);
    }
}

#[test]
fn the_four_simple_lists_are_carried_over() {
    ldap(
        "access_provider = simple\nsimple_allow_groups = R&D, hpc@LAB\nsimple_allow_users = ann\n\
         simple_deny_groups = guests\nsimple_deny_users = eve@lab",
    )
    .sets("login = [\"R&D\", \"hpc\"]\nlogin_users = [\"ann\"]\nothers = \"resolve\"")
    .sets("deny = [\"guests\"]\ndeny_users = [\"eve\"]");
    ldap("access_provider = simple\nsimple_deny_users = eve").leaves_out("login");
}

#[test]
fn a_list_that_names_nobody_admits_nobody() {
    for lists in [
        "simple_allow_users = $",
        "simple_allow_users = ,",
        "simple_allow_users = $\nsimple_allow_groups = $",
    ] {
        ldap(&format!("access_provider = simple\n{lists}")).sets("login = []");
    }
}

#[test]
fn a_name_of_an_unknown_domain_gives_a_namesake_nothing_but_keeps_one_out() {
    joined(
        "access_provider = simple\nsimple_allow_groups = CORP\\hpc, ops@other.org\n\
         simple_deny_users = OLDNAME\\eve\nfilter_users = OLDNAME\\bob",
    )
    .sets("login = [\"hpc\", \"ops@other.org\"]\ndeny_users = [\"eve\"]\nignore_users = [\"bob\"]")
    .complains("names ops@other.org");
}

#[test]
fn a_rule_that_sssd_ignored_is_named_and_left_out() {
    ldap("simple_allow_groups = hpc\nldap_access_filter = (a=1)")
        .leaves_out("login")
        .leaves_out("access_filter")
        .complains("`simple_allow_groups` had no effect")
        .complains("`ldap_access_filter` had no effect")
        .complains("every user may log in");
}

#[test]
fn the_checks_on_an_entry_become_one_filter() {
    for (rules, filter) in [
        (
            "ldap_access_filter = memberOf=cn=a,dc=org",
            r#""(memberOf=cn=a,dc=org)""#,
        ),
        ("ldap_access_filter = (a=1)(b=2)", r#""(&(a=1)(b=2))""#),
        (
            "ldap_access_order = Filter, expire, lockout, ppolicy\nldap_access_filter = a=1\nldap_account_expire_policy = nds",
            r#""(&(a=1)(!(pwdAccountLockedTime=*)))""#,
        ),
        (
            "ldap_access_order = host",
            r"'(&(|(host={hostname})(host=\2a))(!(host=!{hostname})))'",
        ),
        (
            "ldap_access_order = authorized_service\nldap_user_authorized_service = ou",
            r"'(&(|(ou=sshd)(ou=\2a))(!(ou=!sshd)))'",
        ),
    ] {
        ldap(&format!("access_provider = ldap\n{rules}"))
            .sets(&format!("access_filter = {filter}"))
            .leaves_out("login");
    }
    joined("access_provider = ad\nad_gpo_access_control = permissive\nad_access_filter = DOM:corp.example.org:(a=1)?(b=2)")
        .sets("access_filter = \"(a=1)\"")
        .leaves_out("login");
}

#[test]
fn sudo_rules_are_on_only_where_sssd_served_them_as_sup_would() {
    let started = "[sssd]\nservices = nss, sudo";
    for (options, base, is_on) in [
        ("sudo_provider = ldap".into(), "dc=example,dc=org", true),
        (
            format!("ldap_sudo_search_base = ou=a\nsudo_inverse_order = False\n{started}"),
            "ou=a",
            true,
        ),
        (
            "sudo_provider = ipa\nldap_sudo_search_base = cn=sudo,dc=a".into(),
            "ou=sudoers,dc=a",
            true,
        ),
        ("ldap_sudo_search_base = ou=a".into(), "ou=a", false),
        (
            "sudo_provider = ldap\n[sssd]\nservices = nss".into(),
            "dc=example,dc=org",
            false,
        ),
        (
            format!("sudo_inverse_order = true\n{started}"),
            "dc=example,dc=org",
            false,
        ),
        (
            format!("ldap_sudorule_user = who\n{started}"),
            "dc=example,dc=org",
            false,
        ),
    ] {
        let outcome = ldap(&options)
            .sets(&format!("sudoers_base = \"{base}\""))
            .leaves_out("sudo");
        match is_on {
            true => outcome.sets("sudo_rules = true"),
            false => outcome.leaves_out("sudo_rules").says("[node] sudo_rules"),
        };
    }
    ldap("").never_shows("sudo");
    ldap("sudo_provider = none\n[sssd]\nservices = nss, sudo").never_shows("sudo");
}

#[test]
fn beside_private_groups_a_gid_decides_no_login() {
    let lists = "access_provider = simple\nsimple_allow_groups = hpc@lab\n\
        simple_deny_groups = guests\nsimple_allow_users = ann\nauto_private_groups =";
    ldap(&format!("{lists} true"))
        .sets("no_primary_members = [\"hpc\", \"guests\"]")
        .complains("decides no login by a user's gidNumber");
    ldap(&format!("{lists} hybrid")).leaves_out("no_primary_members");
}

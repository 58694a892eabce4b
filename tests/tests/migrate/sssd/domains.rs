//! Several domains.

use sup_tests::Outcome;

use super::Settings as _;
use crate::{assert_closed, migrated, rejected, settings};

/// `zoo` comes first.
#[track_caller]
fn two(zoo: &str, lab: &str) -> Outcome {
    let ldap = "id_provider = ldap\nldap_uri = ldap://ldap.example.org\nldap_search_base = dc=example,dc=org";
    migrated(format!(
        "[sssd]\ndomains = local, ZOO, lab.example.org\n[domain/local]\nid_provider = files\n\
         [domain/idle]\nid_provider = ad\n[domain/zoo]\n{ldap}\n{zoo}\n[domain/lab.example.org]\n{ldap}\n{lab}\n"
    ))
}

/// Asserts that these lines are in that section.
#[track_caller]
fn assert_has(outcome: &Outcome, section: &str, lines: &str) {
    let settings = settings(outcome);
    let mut sections = settings.split("\n\n");
    let own = sections.find(|it| it.starts_with(&format!("[{section}]\n")));
    let has = |line| own.is_some_and(|own| own.lines().any(|it| it == line));
    assert!(lines.lines().all(has), "[{section}]\n{lines}\n{outcome}");
}

#[test]
fn each_is_a_source_in_sssds_order_with_what_only_it_sets() {
    let secret =
        "ldap_default_bind_dn = cn=a\nldap_default_authtok = hunter2\noverride_shell = /bin/zsh";
    let outcome = two(
        &format!("{secret}\noverride_gid = 5000"),
        &format!(
            "{secret}\nmin_id = 500\nmax_id = 9000\nuse_fully_qualified_names = true\noverride_homedir = /%d/%u"
        ),
    );
    for (section, lines) in [
        (
            "sources.zoo",
            "priority = 1\nbind_password_file = \"/etc/sup/ldap-password-zoo\"",
        ),
        ("sources.zoo.accounts", "min_id = 1000"),
        ("sources.lab-example-org", "priority = 2"),
        (
            "sources.lab-example-org.accounts",
            "max_id = 9000\nname_format = \"%u@lab.example.org\"\nhome = \"/lab.example.org/%u\"",
        ),
        ("accounts", "min_id = 500\nshell = \"/bin/zsh\""),
    ] {
        assert_has(&outcome, section, lines);
    }
    assert!(settings(&outcome).starts_with("[sources.zoo]"));
    (outcome
        .complains("`override_gid` differs")
        .leaves_out("primary_gid")
        .leaves_out("login"))
    .never_shows("hunter2")
    .never_shows("idle");

    let reordered = two("", "[sssd]\ndomain_resolution_order = lab.example.org");
    assert_has(&reordered, "sources.lab-example-org", "priority = 1");
    let nested = |depth| format!("ldap_schema = rfc2307bis\nldap_group_nesting_level = {depth}");
    two("", &nested(3)).sets("group_nesting = 3");
    two(&nested(1), &nested(3))
        .sets("group_nesting = 1")
        .complains("differs");
    let alone = two("", "id_provider = proxy").complains("lab.example.org is left out");
    assert_has(&alone, "source", "type = \"ldap\"");
    rejected("[sssd]\ndomains = gone\n").complains("there is no active [domain/NAME]");
}

#[test]
fn no_domains_rule_lets_in_anothers_people() {
    let lists = "access_provider = simple\nsimple_allow_groups = staff\nsimple_deny_users = eve";
    let qualified = format!("{lists}\nuse_fully_qualified_names = true");
    two(
        &lists.replace("staff", "staff, ops@lab.example.org"),
        &qualified,
    )
    .sets("login = [\"staff\", \"staff@lab.example.org\"]")
    .sets("deny_users = [\"eve\", \"eve@lab.example.org\"]")
    .sets("owns = [\"staff@lab.example.org\"]")
    .never_shows("first source that");
    two(lists, lists)
        .sets("login = [\"staff\"]")
        .complains("first source that has it");
    (two("", &qualified).sets("login = [\"staff@lab.example.org\"]"))
        .complains("has no list of who in zoo may log in")
        .never_shows("every user may log in");
    two("", "").complains("every user may log in");
    two("access_provider = deny", "").sets("login = []");
    let foreign = "access_provider = simple\nsimple_allow_users = ann@lab.example.org";
    two(foreign, "").sets("login = []");
    (two(
        "sudo_provider = ldap",
        "ldap_sudo_search_base = ou=unused,dc=org",
    ))
    .sets("sudo_rules = true")
    .never_shows("ou=unused");
    assert_closed(two(lists, "access_provider = krb5"), "access_provider");
}

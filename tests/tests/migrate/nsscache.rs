use std::collections::BTreeSet;

use sup_tests::{Run, Site};

use crate::{NSSCACHE, assert_closed, migrated, rejected, settings};

/// The sample, with more options in `[DEFAULT]` from line 3 on.
fn with(options: &str) -> String {
    NSSCACHE.replace("[DEFAULT]\n", &format!("[DEFAULT]\n{options}\n"))
}

fn of_source(options: &str) -> String {
    format!("[DEFAULT]\nfiles_dir = /srv\nmaps = passwd, group\n{options}\n")
}

#[test]
fn each_maps_search_and_file_is_carried_over() {
    let outcome = migrated(NSSCACHE).complains("old:25: `ldap_filter` asks for shadowAccount");
    let expected = r#"[source]
type = "ldap"
uri = "ldaps://ldap.example.org"
base = "ou=people,dc=example,dc=org"
automount_base = "ou=automounts,dc=example,dc=org"
group_base = "ou=groups,dc=example,dc=org"
group_filter = "(objectclass=posixGroup)"
group_scope = "one"
netgroup_base = "ou=netgroup,dc=example,dc=org"
netgroup_filter = "(objectclass=nisNetgroup)"
netgroup_scope = "one"
optional_bases = ["netgroup", "automount"]
password_hashes = true
scope = "one"
user_filter = "(objectclass=posixAccount)"

[source.attributes]
group_name = ["uid", "cn"]
member_dns = []
ssh_keys = []

[accounts]
group_nesting = 0

[target.text]
dir = "maps"
maps = ["passwd", "shadow", "group", "netgroup", "automount"]
spare_netgroup = true"#;
    assert_eq!(settings(&outcome), expected);
}

#[test]
fn active_directory_keeps_nsscaches_numbering_and_letter_case() {
    (migrated(with(
        "ldap_ad = 1\nldap_offset = 10000\nldap_home_dir = 1\nldap_override_shell = /bin/zsh",
    )))
    .says("schema = \"ad\"")
    .says("id_mapping = \"rid\"\nid_offset = 10000\nlowercase_names = false")
    .says("home = \"/home/%u\"\nshell = \"/bin/zsh\"");
}

#[test]
fn switches_that_are_written_out_as_off_change_nothing() {
    let written_out = with(
        "ldap_ad = false\nldap_use_sasl = False\nldap_use_rid = 0\nldap_offset = 0\nldap_debug = 3",
    );
    assert_eq!(
        settings(&migrated(written_out)),
        settings(&migrated(NSSCACHE))
    );
}

#[test]
fn references_continued_lines_and_colons_are_read_as_python_reads_them() {
    let options = "Source: ldap\nldap_suffix = dc=example,dc=org\nldap_uri = ldap://a ldapi:///run/slapd\n\
        ldap_base = 'ou=x,%(ldap_suffix)s'\nldap_filter = (&(a=1)\n    (b=100%%))\nldap_retry_max = 3\nldap_retry_delay = 0.5";
    (migrated(of_source(options)).never_shows("not carried over"))
        .says("uri = [\"ldap://a\", \"ldapi://%2Frun%2Fslapd\"]\nbase = \"ou=x,dc=example,dc=org\"")
        .says("user_filter = \"(&(a=1)(b=100%))\"")
        .says("retries = 2\nretry_delay = \"500ms\"");
}

#[test]
fn gssapi_takes_the_default_cache_and_gains_tls() {
    let sasl = "source = ldap\nldap_uri = ldap://a\nldap_base = dc=a\nldap_filter = (a=1)\n\
        ldap_bind_dn = cn=unused\nldap_use_sasl = True\nldap_sasl_mech = GSSAPI";
    (migrated(of_source(sasl)).never_shows("not carried over"))
        .says("kerberos_cache = \"default\"")
        .says("start_tls = true")
        .never_shows("cn=unused");
    migrated(of_source(&format!("{sasl}\nldap_sasl_authzid = u:a"))).complains("another identity");
}

#[test]
fn what_sup_cannot_do_is_listed_on_both_streams() {
    for option in [
        "ldap_uidregex = (.*)@x",
        "ldap_groupregex = (.*)",
        "ldap_use_sasl = 1",
        "ldap_scop = sub",
    ] {
        let item = format!("old:3: `{}`", option.split(' ').next().unwrap());
        migrated(with(option)).says(&item).complains(&item);
    }
    migrated(NSSCACHE.replace("'demand'", "never")).complains("`ldap_tls_require_cert` turns");
    migrated(NSSCACHE.replace("cache = files", "cache = nssdb")).complains("`cache` must be files");
}

#[test]
fn keys_or_hashes_for_only_some_users_close_the_door() {
    for (option, value) in [
        ("ldap_filter", "(memberOf=cn=few)"),
        ("ldap_base", "ou=few,dc=example,dc=org"),
    ] {
        let narrower = NSSCACHE.replace(
            "ldap_filter = (objectclass=shadowAccount)",
            &format!("{option} = {value}"),
        );
        let outcome = migrated(narrower).never_shows("Make them agree");
        assert_closed(outcome.complains("Narrow [passwd] to match"), option);
    }
    let keys = NSSCACHE.replace("maps = passwd,", "maps = passwd, sshkey,");
    migrated(format!("{keys}[sshkey]\nldap_filter = (host=all)\n"))
        .complains("Widening [sshkey] would give the others working keys")
        .complains("[source] access_filter");
}

#[test]
fn a_map_that_is_wider_than_passwd_is_no_disagreement() {
    let narrow_passwd =
        format!("{NSSCACHE}[passwd]\nldap_filter = (&(objectClass=posixAccount)(host=a))\n");
    let wider = "ldap_base = dc=example, dc=org\nldap_scope = sub";
    (migrated(narrow_passwd.replace("ldap_filter = (objectclass=shadowAccount)", wider)))
        .never_shows("differs")
        .says("(host=a)");
}

#[test]
fn a_source_that_sup_lacks_gets_a_placeholder() {
    assert_closed(migrated(of_source("source = consul")), "source");
}

#[test]
fn s3_objects_are_carried_over_without_the_instances_credentials() {
    let outcome = migrated(of_source(
        "source = s3\ns3_bucket = b\ns3_passwd_object = p\ns3_group_object = g",
    ));
    assert!(
        settings(&outcome)
            .contains("bucket = \"b\"\ngroup_object = \"g\"\npasswd_object = \"p\"\n\n"),
        "{outcome}"
    );
    outcome.complains("set [source] instance_credentials = true");
}

#[test]
fn no_secret_is_printed() {
    let scim = "source = scim\nscim_base_url = https://a.example.org\nscim_auth_token = hunter2";
    (migrated(of_source(scim)).never_shows("hunter2"))
        .says("token_file = \"/etc/sup/scim-token\"")
        .complains("Put it in /etc/sup/scim-token");
    let http = "source = http\nhttp_passwd_url = https://a.example.org/p?v=1&token=hunter2\n\
        http_group_url = https://me:hunter2@a.example.org/g\nhttp_http_proxy = me:hunter2@proxy.example.org:3128";
    migrated(of_source(http))
        .never_shows("hunter2")
        .says("/p?v=1&token=REPLACE-ME");
    for slip in [
        scim.replace("\nscim_auth", "\n  scim_auth"),
        scim.replace("token = ", "token "),
        scim.replace(".org", ".org/%(scim_auth_token)s"),
        format!("{scim}\nscim_auth_token = hunter2"),
    ] {
        rejected(&of_source(&slip))
            .complains("old:")
            .never_shows("hunter2");
    }
}

#[test]
fn a_file_that_nsscache_could_not_run_from_is_an_error_that_names_the_option() {
    rejected(&of_source("source = ldap")).complains("`ldap_uri` is missing");
    rejected(&with("ldap_uidattr = %(ldap_uidattr)s")).complains("references that never end");
    rejected(&NSSCACHE.replace("=posixGroup)", "=posixGroup")).complains("old:22 (ldap_filter): ");
}

#[test]
fn the_local_accounts_are_never_a_text_map() {
    let outcome = migrated(
        NSSCACHE
            .replace("dir = maps", "dir = /etc/")
            .replace("suffix = cache", "suffix ="),
    );
    outcome
        .complains("replace the local accounts in /etc/passwd")
        .says("maps = [\"netgroup\", \"automount\"]");
}

#[test]
fn a_uri_with_no_host_is_this_host() {
    for (uri, expected) in [
        ("ldap:///", "\"ldap://localhost\""),
        ("ldaps://", "\"ldaps://localhost\""),
        (
            "ldap://a/dc=x,dc=y, ldap://:3890",
            "[\"ldap://a\", \"ldap://localhost:3890\"]",
        ),
    ] {
        migrated(NSSCACHE.replace("ldaps://ldap.example.org", uri))
            .says(&format!("uri = {expected}\n"));
    }
}

#[test]
fn ldap_conf_fills_in_what_the_file_leaves_open_in_libldaps_order() {
    let site = Site::new();
    site.write("old", of_source("source = ldap\nldap_filter = (uid=*)"))
        .write(".ldaprc", "TLS_CACERT /early.pem\ntls_cert /me.pem\r\nTLS_KEY\t/me.key\n")
        .write(
            "ldap.conf",
            "# ours\nURI ldaps://a ldaps://b\nBASE dc=org\nTLS_CACERT  /ca.pem \nTLS_CERT /ignored.pem\n\
             TLS_REQCERT never\nTLS_CRLFILE /crl.pem\nDEREF always\n",
        );
    let migrate = |variables: &[(&str, &str)]| {
        let mut command = site.builder(&["migrate"]);
        command.arg(site.path("old")).env("HOME", site.path(""));
        command.env("LDAPCONF", site.path("ldap.conf"));
        command.envs(variables.iter().copied()).run()
    };
    (migrate(&[]).succeeds().never_shows("TLS_REQCERT"))
        .says("uri = [\"ldaps://a\", \"ldaps://b\"]\nbase = \"dc=org\"\nca_file = \"/ca.pem\"")
        .says("client_cert_file = \"/me.pem\"\nclient_key_file = \"/me.key\"")
        .complains("ldap.conf:7: `TLS_CRLFILE`")
        .complains("ldap.conf:8: `DEREF`");
    migrate(&[
        ("LDAPTLS_CACERT", "/late.pem"),
        ("LDAPTLS_CACERTDIR", "/cas"),
    ])
    .says("ca_dir = \"/cas\"\nca_file = \"/late.pem\"");
    migrate(&[("LDAPURI", "ldap://a")])
        .succeeds()
        .never_shows("ca_file");
    migrate(&[("LDAPNOINIT", "1")])
        .exits(2)
        .complains("`ldap_uri` is missing");
}

#[test]
fn maps_without_users_need_a_way_to_read_them() {
    let http = "source = http\nhttp_group_url = https://a.example.org/g";
    let groups_only = |options: &str| of_source(options).replace("passwd, ", "");
    rejected(&groups_only(http)).complains("Set `http_passwd_url`");
    migrated(groups_only(&format!(
        "{http}\nhttp_passwd_url = https://a.example.org/p"
    )))
    .says("maps = [\"group\"]")
    .complains("`Unlisted users`");
    rejected(&of_source(http).replace("passwd, group", "automount")).complains("`maps` must list");
}

#[test]
fn a_home_has_no_placeholder_but_the_name() {
    migrated(with("ldap_override_home_dir = /home/%%l/%%u")).says("home = \"/home/%%l/%u\"");
}

#[test]
fn a_word_that_nsscache_takes_for_on_loses_no_members() {
    migrated(with("ldap_rfc2307bis = False\nldap_nested_groups = no"))
        .complains("`ldap_rfc2307bis` is on to nsscache")
        .never_shows("member_")
        .never_shows("group_nesting");
}

#[test]
fn each_row_of_the_manuals_differences_is_a_remark_and_each_remark_a_row() {
    let page = include_str!("../../../docs/guides/migration.md");
    let table = page.split_once("### Differences").unwrap().1.lines();
    let table = table.skip_while(|it| !it.starts_with("|---")).skip(1);
    let rows = table.map_while(|row| Some(row.strip_prefix("| ")?.split_once(" |")?.0.to_owned()));
    let scim = of_source("source = scim\nscim_base_url = https://a.example.org");
    let output = migrated(NSSCACHE).stdout + &migrated(scim.replace("passwd, ", "")).stdout;
    let lists = output.split("# works differently:\n").skip(1);
    let remarks = lists.flat_map(|list| list.lines().map_while(|it| it.split('`').nth(1)));
    assert_eq!(
        BTreeSet::from_iter(rows),
        remarks.map(String::from).collect()
    );
}

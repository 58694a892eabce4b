use sup_tests::{Run, Site};

use super::{LDAP, Settings, joined, ldap};
use crate::{SSSD, migrated, settings};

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
group_filter = "(&(objectClass=posixGroup)(gidNumber=*))"
user_base = "ou=people,dc=example,dc=org?onelevel?"

[source.attributes]
member_dns = []
member_names = "memberUid"

[accounts]
default_shell = "/bin/sh"
group_nesting = 0
home = "/home/lab/%u"

[access]
login = ["slurm-users", "Löwen"]
others = "resolve""#;
    assert_eq!(settings(&outcome), expected);
}

#[test]
fn a_joined_ad_domain_keeps_its_ids_and_its_keytab() {
    joined("ldap_idmap_range_size = 2000000\nldap_idmap_autorid_compat = true")
        .sets(
            "schema = \"ad\"\nbase = \"dc=corp,dc=example,dc=org\"\ngecos = [\"gecos\", \"name\"]",
        )
        .sets("id_mapping = \"sid\"\nidmap_range_size = 2000000\nidmap_autorid = true")
        .leaves_out("group_nesting")
        .sets("uri = \"ldaps+srv://corp.example.org\"\nkerberos = true")
        .leaves_out("kerberos_servers");
}

#[test]
fn servers_in_dns_keep_their_place_their_site_and_their_domain() {
    joined("ad_site = Paris\nad_backup_server = b").sets(
        r#"uri = ["ldaps+srv://Paris._sites.corp.example.org", "ldaps+srv://corp.example.org", "ldaps://b"]"#,
    );
    joined("ad_server = a, _SRV_\ndns_discovery_domain = hpc.org")
        .sets(r#"uri = ["ldaps://a", "ldaps+srv://hpc.org"]"#)
        .sets(r#"server_domains = "corp.example.org""#);
    for (service, uri) in [
        ("ldap", "ldap+srv://a.org"),
        ("ldaps", "ldaps+srv://a.org"),
        ("ro", "ldap+srv://_ro._tcp.a.org"),
    ] {
        let search = "ldap_uri = _srv_\ndns_discovery_domain = a.org\nldap_dns_service_name";
        ldap(&format!("{search} = {service}")).sets(&format!("uri = {uri:?}"));
    }
}

#[test]
fn a_kerberos_bind_keeps_its_keytab_principal_and_kdcs_and_gains_tls() {
    let gssapi = |options| ldap(&format!("ldap_sasl_mech = gssapi\n{options}"));
    gssapi("ldap_krb5_keytab = FILE:/k\nldap_sasl_authid = sup\nldap_default_bind_dn = cn=a")
        .sets(
            "kerberos = true\nstart_tls = true\nkeytab_file = \"/k\"\nkerberos_principal = \"sup\"",
        )
        .leaves_out("bind_dn");
    gssapi("krb5_realm = A.ORG\nkrb5_server = a:750\nkrb5_backup_server = b")
        .sets("kerberos_realm = \"A.ORG\"\nkerberos_servers = [\"a:750\", \"b\"]");
    gssapi("krb5_server = a").complains("`krb5_server` is left out");
    gssapi("ldap_krb5_init_creds = false").sets("kerberos_cache = \"default\"");
    gssapi("ldap_sasl_canonicalize = true").complains("SUP never does");
    joined("krb5_keytab = /ad\nad_server = dc1")
        .sets("keytab_file = \"/ad\"\nkerberos_servers = \"dc1\"");
}

#[test]
fn ad_through_the_ldap_provider_keeps_posix_ids_and_letter_case() {
    ldap("ldap_schema = AD")
        .sets("id_mapping = \"attributes\"\nlowercase_names = false\ngroup_nesting = 2\nprimary_group = []")
        .sets("user_filter = \"(&(objectClass=user)(uidNumber=*)(gidNumber=*))\"");
}

#[test]
fn members_come_from_the_one_attribute_that_sssd_read() {
    ldap(
        "ldap_schema = rfc2307bis\nldap_group_member = uniqueMember\nldap_group_nesting_level = 5",
    )
    .sets("member_dns = \"uniqueMember\"\nmember_names = []\ngroup_nesting = 5");
}

#[test]
fn the_full_name_is_the_fallback_of_the_gecos() {
    ldap("ldap_user_fullname = displayName").sets("gecos = [\"gecos\", \"displayName\"]");
    ldap("ldap_user_gecos = title").sets("gecos = [\"title\", \"cn\"]");
}

#[test]
fn each_base_keeps_its_own_scope_and_filter() {
    let bases = "ou=a,dc=org??(x=1)?ou=b,dc=org?one?x=2";
    ldap(&format!("ldap_user_search_base = {bases}\nldap_user_search_filter = y=1\nldap_group_search_filter = z=1"))
        .sets(&format!("user_base = \"{bases}\"\ngroup_filter = \"(&(objectClass=posixGroup)(z=1))\""))
        .leaves_out("user_filter")
        .complains("`ldap_user_search_filter` had no effect");
}

#[test]
fn without_a_base_the_server_is_asked_only_if_users_or_groups_need_it() {
    let bare = "[domain/a]\nid_provider = ldap\nldap_uri = ldap://a\nldap_user_search_base = ou=u,dc=a,dc=org\n";
    migrated(bare).sets("base = \"auto\"");
    migrated(format!("{bare}ldap_group_search_base = ou=g,dc=a,dc=org"))
        .sets("base = \"dc=a,dc=org\"");
}

#[test]
fn certificates_are_named_only_where_tls_is_used() {
    let site = Site::new();
    site.write("ca.pem", "-----BEGIN CERTIFICATE-----\n");
    let path = site.path("ca.pem").parent().unwrap().display().to_string();
    let folder = format!("ldap_tls_cacertdir = {path}");
    ldap(&folder)
        .leaves_out("ca_dir")
        .complains("is read unencrypted");
    ldap(&format!("{folder}\nldap_id_use_start_tls = true"))
        .sets(&format!("start_tls = true\nca_dir = {path:?}"));
    ldap("ldap_uri = ldaps://a\nldap_tls_reqcert = never\nldap_tls_cacertdir = /no/such/folder")
        .leaves_out("ca_dir")
        .complains("server_cert_sha256");
    migrated("[domain/ipa.example.org]\nid_provider = ipa\nipa_server = _srv_, a.example.org")
        .sets("uri = [\"ldaps+srv://ipa.example.org\", \"ldaps://a.example.org\"]\nca_file = \"/etc/ipa/ca.crt\"\nbase = \"dc=ipa,dc=example,dc=org\"");
}

#[test]
fn what_sssd_left_to_libldap_is_read_as_libldap_does() {
    let site = Site::new();
    site.write(
        "sssd.conf",
        format!("{LDAP}ldap_uri = ldaps:///, ldaps://b/dc=org\n"),
    )
    .write("ldap.conf", "TLS_CACERT /srv/ca.pem\n");
    let mut migrate = site.builder(&["migrate"]);
    migrate
        .arg(site.path("sssd.conf"))
        .env("LDAPCONF", site.path("ldap.conf"));
    migrate
        .run()
        .succeeds()
        .sets("uri = [\"ldaps://localhost\", \"ldaps://b\"]\nca_file = \"/srv/ca.pem\"");
}

#[test]
fn a_folder_without_certificates_is_left_out_where_sssd_did_without_it() {
    let site = Site::new();
    site.write("ca.pem", "-----BEGIN CERTIFICATE-----\n")
        .write("bare/README", "none\n");
    let file = format!("ldap_tls_cacert = {}", site.path("ca.pem").display());
    for other in [&file, "ldap_tls_reqcert = never"] {
        for folder in ["absent", "bare"].map(|it| site.path(it)) {
            let folder = folder.display();
            ldap(&format!(
                "ldap_uri = ldaps://a\n{other}\nldap_tls_cacertdir = {folder}"
            ))
            .leaves_out("ca_dir")
            .complains("`ldap_tls_cacertdir` names no folder with a certificate");
        }
    }
}

#[test]
fn members_that_sssd_could_not_find_are_not_read() {
    for options in [
        "ldap_schema = rfc2307bis\nldap_group_member = memberuid",
        "ldap_schema = ad\nldap_group_member = memberUid",
        "ldap_group_member = member",
        "ldap_group_member = uniqueMember",
    ] {
        ldap(options)
            .sets("member_dns = []\nmember_names = []")
            .complains("found no members");
    }
}

#[test]
fn a_base_that_serves_only_netgroups_may_be_missing() {
    for bases in [
        "ldap_netgroup_search_base = ou=n",
        "ldap_user_search_base = ou=u\nldap_group_search_base = ou=g",
    ] {
        ldap(bases).sets("optional_bases = [\"netgroup\"]");
    }
}

#[test]
fn the_longest_timeout_is_kept_unless_sups_own_is_longer() {
    ldap("ldap_search_timeout = 300\nldap_enumeration_search_timeout = 600\nldap_opt_timeout = 40")
        .sets("timeout = \"600s\"");
    ldap("ldap_network_timeout = 45").sets("timeout = \"45s\"");
    ldap("ldap_search_timeout = 3").leaves_out("timeout");
}

#[test]
fn a_client_certificate_is_not_offered_in_place_of_sasl() {
    ldap("ldap_sasl_mech = EXTERNAL")
        .complains("even with a client certificate. It reads anonymously");
}

#[test]
fn an_option_for_passwords_is_not_said_to_have_had_no_effect() {
    for option in [
        "krb5_realm = A",
        "ldap_pwd_policy = shadow",
        "ad_server = a",
    ] {
        ldap(option)
            .never_shows("had no effect")
            .complains("may have used it to check passwords");
    }
    ldap("id_provider = proxy\nldap_tls_cacert = /ca.pem").never_shows("had no effect");
}

#[test]
fn subordinate_ids_are_read_where_and_as_sssd_read_them() {
    ldap("").leaves_out("subid");
    ldap("ldap_subuid_count = howMany").sets(
        "subid_base = \"dc=example,dc=org\"\nsubid_filter = \"(objectClass=subordinateIdEntry)\"\n\
         subuid_count = \"howMany\"\nsubid_owner = \"subidRangeOwner\"\nsubids = true",
    );
    let ipa = "[domain/example.org]\nid_provider = ipa\nipa_server = ipa.example.org\n";
    crate::migrated(format!(
        "{ipa}ipa_subid_ranges_search_base = cn=ranges,dc=example,dc=org\n"
    ))
    .sets("subid_base = \"cn=ranges,dc=example,dc=org\"\nsubids = true")
    .leaves_out("subid_owner");
}

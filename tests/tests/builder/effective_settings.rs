//! `sup-builder config`.

use std::fs;

use serde_json::{Value, json};
use sup_tests::{Outcome, Run, Site};

const LDAP: &str = "[source]\ntype = 'ldap'\nuri = 'ldap://127.0.0.1:1'\nbase = 'dc=x'\n";
const SCIM: &str = "[source]\ntype = 'scim'\nurl = 'http://127.0.0.1:1/v2'\n";
const S3: &str = "[source]\ntype = 's3'\nbucket = 'b'\npasswd_object = 'p'\n";
const NSSCACHE: &str = "[DEFAULT]\nsource = ldap\ncache = files\nmaps = passwd\nfiles_dir = maps\n\
    ldap_uri = ldap://127.0.0.1:1\nldap_base = dc=x\nldap_filter = (uid=*)\n\
    ldap_bind_dn = cn=reader\nldap_bind_password = hunter2\n";

fn site_with(configuration: &str) -> Site {
    let site = Site::new();
    site.write("sup.toml", configuration);
    site
}

fn text(site: &Site) -> Outcome {
    site.builder(&["config"]).run().succeeds()
}

fn settings(site: &Site) -> Value {
    site.builder(&["config", "--json"]).run().succeeds().json()
}

fn values(site: &Site) -> Vec<(String, Value)> {
    let all = settings(site);
    let all = all.as_object().unwrap().iter();
    all.map(|(key, it)| (key.clone(), it["value"].clone()))
        .collect()
}

/// The line of `key`, without its padding.
fn line(printed: &Outcome, key: &str) -> String {
    let is_its = |line: &&str| (line.trim_start_matches("# ")).starts_with(&format!("{key} "));
    let line = printed.stdout.lines().find(is_its).unwrap();
    Vec::from_iter(line.split_whitespace()).join(" ")
}

#[test]
fn each_setting_names_its_file_and_line_or_is_a_default_or_unset() {
    let site = site_with(&format!("{LDAP}page_size = 5\n"));
    site.configure("\n[source]\npage_size = 7");
    let (printed, drop_in) = (text(&site), site.path("sup.d/test.toml"));
    let expected = format!("page_size = 7 # {}:3", drop_in.display());
    assert_eq!(line(&printed, "page_size"), expected);
    assert_eq!(line(&printed, "timeout"), "timeout = \"30s\" # default");
    assert_eq!(line(&printed, "login"), "# login # not set");

    let all = settings(&site);
    assert_eq!(all["source.page_size"]["file"], json!(drop_in));
    assert_eq!(all["source.base"]["line"], 4);
    assert_eq!(all["guard.max_removed_percent"]["origin"], "default");
    assert_eq!(all["accounts.min_id"]["value"], 1000);
    assert_eq!(all["status.metrics_file"]["origin"], "unset");
    assert_eq!(all["access.login"]["origin"], "unset");
}

#[test]
fn a_presets_defaults_are_shown() {
    let ad = settings(&site_with(&format!("{LDAP}schema = 'ad'")));
    assert_eq!(ad["source.id_mapping"]["value"], "sid");
    assert_eq!(ad["source.attributes.name"]["value"][0], "sAMAccountName");
    let aws = settings(&site_with(&format!("{SCIM}preset = 'aws'")));
    assert_eq!(aws["source.paging"]["value"], "cursor");
}

#[test]
fn the_text_loads_to_the_same_settings_from_another_folder() {
    let ldap = ["rfc2307", "ad", "authentik", "glauth", "freeipa", "google"]
        .map(|schema| format!("{LDAP}schema = '{schema}'"));
    let scim = ["coreweave", "entra", "aws", "keycloak"].map(|it| format!("{SCIM}preset = '{it}'"));
    let others = [
        "[source]\ntype = 'files'\ndir = \"a\\nb\"\n[target.text]\ndir = 'maps'",
        "[source]\ntype = 'http'\npasswd_url = 'http://127.0.0.1:1/passwd'",
        SCIM,
        S3,
    ];
    for configuration in (ldap.iter().chain(&scim).map(String::as_str)).chain(others) {
        let site = site_with(configuration);
        let copy = site_with(&text(&site).stdout);
        assert_eq!(values(&copy), values(&site), "{configuration}");
    }
}

#[test]
fn a_default_that_is_stricter_when_written_out_stays_a_comment() {
    let site = Site::new();
    site.configure("target.text.dir = 'maps'");
    assert!(line(&text(&site), "maps").starts_with("# maps = [\"shadow\", "));
}

#[test]
fn an_nsscache_conf_is_shown_with_its_options_and_without_its_password() {
    let site = site_with(NSSCACHE);
    let printed = text(&site).never_shows("hunter2");
    assert!(line(&printed, "uri").ends_with("sup.toml:6 (ldap_uri)"));
    let all = settings(&site);
    assert!(!all.to_string().contains("hunter2"));
    assert_eq!(all["source.bind_password_file"]["hides_secret"], true);
    text(&site_with(&printed.stdout)).says("bind_dn = \"cn=reader\"");
}

#[test]
fn secrets_in_urls_parameters_and_the_environment_are_never_shown() {
    for configuration in [
        "[source]\ntype = 'http'\npasswd_url = 'http:///me:hunter2@127.0.0.1:1/p?code=hunter2'",
        &format!("{SCIM}proxy = 'http://hunter2@127.0.0.1:1'"),
        &format!("{SCIM}token_env = 'TOKEN'\nusers_parameters = 'a=b&api_key=hunter2'"),
        S3,
    ] {
        let site = site_with(configuration);
        for arguments in [&["config"][..], &["config", "--json"]] {
            let mut config = site.builder(arguments);
            config.env("TOKEN", "hunter2");
            config.env("AWS_ENDPOINT_URL_S3", "http://me:hunter2@127.0.0.1:1");
            let printed = config.run().succeeds();
            printed.says("REPLACE-ME").never_shows("hunter2");
        }
    }
}

#[test]
fn it_needs_no_secret_and_no_server_and_writes_nothing() {
    let site = site_with(&format!("{SCIM}token_file = 'absent'"));
    site.builder(&["config", "-q"]).run().succeeds().prints("");
    assert!(!fs::exists(site.path("var")).unwrap());
}

#[test]
fn a_bad_configuration_gives_the_error_of_a_sync() {
    let site = site_with(&format!("{LDAP}pagesize = 5"));
    let refusal = site.builder(&["config"]).run().exits(2).prints("");
    assert_eq!(refusal.stderr, site.sync().exits(2).stderr);
}

#[test]
fn the_password_of_a_url_that_is_not_in_use_is_hidden_too() {
    let publisher = sup_tests::Publisher::new(Site::new());
    publisher.publish_to(
        &publisher.url(),
        "endpoint = 'https://me:hunter2@s3.example.org'",
    );
    text(&publisher)
        .says("https://REPLACE-ME@s3.example.org")
        .never_shows("hunter2");
}

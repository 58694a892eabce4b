use sup_tests::{Run, Site};

use crate::{NSSCACHE, SSSD, SUNK_SCIM, migrated, settings};

type Save = fn(&str) -> Vec<u8>;

#[test]
fn every_way_of_saving_gives_the_same_settings() {
    let ways: [(&str, Save); 7] = [
        ("BOM", |text| format!("\u{feff}{text}").into()),
        ("CRLF", |text| text.replace('\n', "\r\n").into()),
        ("CR", |text| text.replace('\n', "\r").into()),
        ("trailing spaces", |text| text.replace('\n', "  \n").into()),
        ("indented", |text| {
            format!("  {}", text.replace('\n', "\n  ")).into()
        }),
        ("Latin-1", |text| {
            text.chars().map(|c| u8::try_from(c).unwrap()).collect()
        }),
        ("UTF-16", |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        }),
    ];
    for sample in [NSSCACHE, SSSD, SUNK_SCIM] {
        let expected = settings(&migrated(sample));
        for (way, save) in ways {
            assert_eq!(settings(&migrated(save(sample))), expected, "{way}");
        }
    }
}

#[test]
fn an_inline_secret_in_latin_1_is_named_and_never_shown() {
    let conf = |password: &[u8]| {
        let head = b"[DEFAULT]\nsource = ldap\nmaps = passwd\nldap_uri = ldap://127.0.0.1\n\
                     ldap_base = dc=caf\xe9\nldap_filter = (uid=*)\nldap_bind_dn = cn=reader\n\
                     files_dir = /etc\n";
        [head, &b"ldap_bind_password = hunter2"[..], password].concat()
    };
    let site = Site::new();
    for command in [
        &["config"][..],
        &["migrate", site.path("sup.toml").to_str().unwrap()],
    ] {
        let run = |password| {
            site.write("sup.toml", conf(password))
                .builder(command)
                .run()
        };
        (run(b"\xe9").succeeds())
            .complains("sup.toml:9 (ldap_bind_password): this secret is not UTF-8")
            .never_shows("hunter2");
        run(b"\xc3\xa9").succeeds().never_shows("UTF-8");
    }
}

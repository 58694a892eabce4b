use sup_tests::Site;

use super::{LDAP, Settings, ldap};
use crate::rejected;

#[test]
fn snippets_are_laid_over_the_file_in_the_order_of_their_names() {
    let site = Site::new();
    site.write("sssd.conf", format!("{LDAP}override_shell = /bin/zsh\n"));
    site.migrate("sssd.conf").leaves_out("login");
    site.write(
        "conf.d/1.conf",
        "[domain/lab]\naccess_provider = permit\noverride_shell =\n",
    )
    .write(
        "conf.d/2.conf",
        "\u{feff}[domain/LAB]\r\naccess_provider = deny\r\n",
    )
    .write(
        "conf.d/3.conf.bak",
        "[domain/lab]\naccess_provider = permit\n",
    );
    site.migrate("sssd.conf")
        .sets("login = []")
        .leaves_out("shell");
}

#[test]
fn a_snippet_in_latin_1_is_named() {
    let site = Site::new();
    site.write("sssd.conf", LDAP).write(
        "conf.d/home.conf",
        b"[nss]\noverride_homedir = /caf\xe9/%u\n",
    );
    (site.migrate("sssd.conf").sets("home = \"/café/%u\""))
        .complains("home.conf: this file is not UTF-8");
}

#[test]
fn comments_are_those_of_sssd() {
    ldap("// min_id = 1\n/* for now\naccess_provider = deny\n*/\n  ; max_id = 1\nmax_id = 9000")
        .sets("max_id = 9000")
        .leaves_out("login");
    rejected(&format!("{LDAP}/* for now\naccess_provider = deny\n")).complains("no line ends it");
    ldap("access_provider = simple\nsimple_deny_users = eve # has left")
        .complains("`simple_deny_users` seems to end in a comment");
}

#[test]
fn an_unknown_or_misplaced_option_is_named_and_an_idle_one_is_not() {
    ldap("simple_alow_groups = a\nmy_cache_timeout = 1\noverride_space = _\nentry_cache_timeout = 1\n[pam]\nverbose = 1")
        .complains("`simple_alow_groups` is not an option")
        .complains("`my_cache_timeout` is not an option")
        .complains("`verbose` is not an option")
        .complains("`override_space` had no effect, since SSSD reads it only in [sssd]")
        .leaves_out("replace_space")
        .never_shows("entry_cache_timeout");
}

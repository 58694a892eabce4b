use super::{LDAP, Settings, joined, ldap};
use crate::rejected;

#[test]
fn the_domains_option_wins_over_that_of_nss_but_their_filters_add_up() {
    ldap(
        "default_shell = /bin/zsh\nfilter_users = ann@lab\nfallback_homedir = %H/%f%o\n[nss]\ndefault_shell = /bin/ksh\n\
         filter_users = root, bob\nfilter_groups = staff\nfallback_homedir = /a\nhomedir_substring = /nfs",
    )
    .sets("default_shell = \"/bin/zsh\"\ndefault_home = \"/nfs/%u@lab\"")
    .sets("ignore_users = [\"ann\", \"bob\"]\nignore_groups = [\"staff\"]");
}

#[test]
fn the_ad_providers_fallback_home_wins_over_that_of_nss() {
    joined("[nss]\nfallback_homedir = /a").sets("default_home = \"/home/corp.example.org/%u\"");
    joined("fallback_homedir = /home/%u@%d").sets("default_home = \"/home/%u@corp.example.org\"");
}

#[test]
fn a_home_keeps_the_placeholders_that_differ_by_user() {
    ldap("override_homedir = /home/%l/%U").sets("home = \"/home/%l/%U\"");
    ldap("override_homedir = %h/%d%%").sets("home = \"%h/lab%%\"");
    for lacking in ["/home/%P", "/home/%F/%u", "/home/%", "home"] {
        (ldap(&format!("override_homedir = {lacking}")).leaves_out("home"))
            .complains("`override_homedir`");
    }
}

#[test]
fn a_fallback_shell_counts_only_beside_a_list() {
    ldap("[nss]\nallowed_shells = /bin/zsh, *\nvetoed_shells = /bin/csh\nshell_fallback = /bin/bash")
        .sets("allowed_shells = [\"/bin/zsh\"]\nvetoed_shells = [\"/bin/csh\"]\nshell_fallback = \"/bin/bash\"");
    ldap("[nss]\nshell_fallback = /bin/bash")
        .leaves_out("shell_fallback")
        .complains("`shell_fallback` had no effect");
}

#[test]
fn ids_and_groups_keep_their_shape() {
    ldap("min_id = 500\nmax_id = 9000\noverride_gid = 5000\nauto_private_groups = Hybrid\nignore_group_members = True")
        .sets("min_id = 500\nallow_gids = []\nmax_id = 9000\nprimary_gid = 5000")
        .sets("private_groups = \"hybrid\"\nhide_members = true");
    ldap("max_id = 0\noverride_gid = 0\nauto_private_groups = false")
        .leaves_out("max_id")
        .leaves_out("primary_gid")
        .leaves_out("private_groups");
}

#[test]
fn ids_that_sup_would_refuse_do_not_stop_the_migration() {
    ldap("max_id = 900").sets("min_id = 1\nmax_id = 900");
    ldap("override_gid = 65534")
        .leaves_out("primary_gid")
        .complains("`override_gid` is a gid");
}

#[test]
fn names_are_qualified_whenever_sssd_qualified_them() {
    for (options, format) in [
        ("use_fully_qualified_names = true", "%u@lab"),
        ("[sssd]\ndefault_domain_suffix = lab", "%u@lab"),
        (
            "[sssd]\ndomain_resolution_order = lab\nfull_name_format = %2$s.%1$s",
            "lab.%u",
        ),
    ] {
        ldap(options).sets(&format!("name_format = \"{format}\""));
    }
    let qualified = |format| {
        ldap(&format!(
            "use_fully_qualified_names = true\nfull_name_format = {format}"
        ))
    };
    qualified("%1$s").leaves_out("name_format");
    qualified("%3$s\\%1$s")
        .leaves_out("name_format")
        .complains("`full_name_format` makes names");
}

#[test]
fn case_and_spaces_follow_the_provider() {
    ldap("case_sensitive = False\n[sssd]\noverride_space = _")
        .sets("lowercase_names = true\nreplace_space = \"_\"");
    joined("case_sensitive = true").leaves_out("lowercase_names");
    joined("case_sensitive = Preserving").sets("lowercase_names = false");
    rejected(&format!("{LDAP}case_sensitive = no")).complains("must be true, false or preserving");
}

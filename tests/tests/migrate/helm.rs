use crate::{SUNK_AUTHENTIK, SUNK_SCIM, assert_closed, migrated, rejected, settings};

#[test]
fn the_scim_example_keeps_its_groups_its_sudoers_and_the_charts_defaults() {
    let outcome = migrated(SUNK_SCIM).complains("old:6: `existingSecret`");
    let expected = r#"[source]
type = "scim"
preset = "coreweave"
url = "https://scim.example.org/scim/<org>"
enforce_groups = true
groups_parameters = "excludeInactiveUsers=true&includeVirtualUserGroups=slurm-users,slurm-admins"
token_env = "NSSCACHE_SCIM_AUTH_TOKEN"
users_parameters = 'filter=active eq "true"&groups=slurm-users,slurm-admins'

[accounts]
home = "/mnt/home/%u"

[access]
sudo = ["slurm-admins"]

[target.text]
dir = "/etc/nsscache"
maps = ["passwd", "shadow", "sshkey", "group"]"#;
    assert_eq!(settings(&outcome), expected);
}

#[test]
fn the_authentik_example_is_carried_over_whole() {
    (migrated(SUNK_AUTHENTIK).never_shows("not carried over"))
        .says("name = \"cn\"")
        .says("bind_password_env = \"NSSCACHE_LDAP_BIND_PASSWORD\"");
}

#[test]
fn the_value_groups_overrides_the_parameters() {
    (migrated(format!("{SUNK_SCIM}  groups: [lab]\n")))
        .says("\"true\"&groups=lab'")
        .says("includeVirtualUserGroups=lab\"")
        .says("enforce_groups = true");
    migrated(format!("{SUNK_AUTHENTIK}  groups: [lab]\n")).says("login = [\"lab\"]");
}

#[test]
fn values_for_what_sup_does_not_do_are_listed() {
    (migrated(format!("{SUNK_SCIM}  fetchInterval: 30\n")))
        .complains("not carried over")
        .says("old:15: `fetchInterval`");
}

#[test]
fn slurm_provisioning_takes_over_the_account_that_sunk_kept() {
    let provisioning = |values| migrated(format!("{SUNK_SCIM}  slurmUserProvisioning: {values}\n"));
    provisioning("{enabled: true}")
        .says("[target.slurm]\nadopt = [\"cw-sup\"]\ndefault_account = \"cw-sup\"");
    provisioning("{defaultSlurmAccount: lab}").says("default_account = \"lab\"");
    provisioning("{enabled: false}").never_shows("target.slurm");
}

#[test]
fn sudo_is_held_back_too_while_an_access_rule_is_undecided() {
    let outcome = migrated(format!(
        "{SUNK_SCIM}    sshkey:\n      scim_users_parameters: groups=few\n"
    ));
    assert_closed(
        outcome.says("[access] sudo = [\"slurm-admins\"]"),
        "scim_users_parameters",
    );
}

#[test]
fn anchors_an_umbrella_chart_and_json_are_read() {
    let anchored = "shared: &s {scim_base_url: 'https://a.example.org'}\nadmins: &a [ops]\n\
        slurm:\n  nsscache:\n    sudoGroups: *a\n    nsscacheConfig:\n      default:\n        <<: *s\n";
    let json = r#"{"nsscache":{"sudoGroups":["ops"],"nsscacheConfig":{"default":{"scim_base_url":"https://a.example.org"}}}}"#;
    for values in [anchored, json] {
        migrated(values)
            .says("url = \"https://a.example.org\"")
            .says("sudo = [\"ops\"]");
    }
}

#[test]
fn broken_or_bottomless_yaml_is_an_error_with_its_line() {
    rejected("nsscache:\n  a: 'hunter2\n")
        .complains("this is not valid YAML")
        .never_shows("hunter2");
    rejected(&format!("nsscache:\n{}x", "- ".repeat(50_000))).complains("old:2: ");
    rejected("directoryService:\n  directories: []\n").complains("migrate the sssd.conf");
}

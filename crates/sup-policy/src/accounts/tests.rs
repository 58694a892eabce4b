use super::*;
use crate::fixtures::settings;

fn read(toml: &str) -> Result<Accounts, ConfigError> {
    let read = |root: &Section| Accounts::read(root, SourceDefaults::NONE);
    settings(&format!("[accounts]\n{toml}"), read)
}

#[test]
fn a_setting_that_cannot_work_is_an_error_that_names_it() {
    for (toml, expected) in [
        (
            "replace_space = ':'",
            "replace_space` must be one character",
        ),
        (
            "replace_space = '__'",
            "replace_space` must be one character",
        ),
        ("replace_space = ''", "replace_space` must be one character"),
        ("name_format = '@example.org'", "must hold %u"),
        ("name_format = 'EX\\%u'", "makes a name that holds"),
        ("name_format = '%u%u'", "makes a name that holds"),
        ("home = '/home/%P'", "not one of %u %U %l %o %h %%"),
        ("default_home = '/x%o'", "default_home` holds %o or %h"),
        ("max_id = 0", "max_id` is below min_id"),
        ("max_id = 5000\nid_pool = '2000-6000'", "ends above max_id"),
        ("allow_uids = [0]", "allow_uids` may never hold 0"),
        ("primary_gid = 0", "primary_gid` is reserved"),
        ("vetoed_shells = ['zsh']", "is not an absolute path"),
        ("allowed_shells = ['zsh']", "is not an absolute path"),
        ("groups.a.gid = 0", "groups.a.gid` is reserved"),
        (
            "groups.'a b'.name = 'x:y'",
            "groups.\"a b\".name` holds ':'",
        ),
        ("groups.a = {}", "the group's new name"),
        (
            "groups = { a.gid = 7000, b.gid = 7000 }",
            "another group too",
        ),
        (
            "groups = { a.name = 'x', b.name = 'X' }",
            "another group too",
        ),
        ("groups = { a.name = 'x', A.name = 'y' }", "another table"),
    ] {
        let error = read(toml).err().unwrap().to_string();
        assert!(error.contains(expected), "{toml}: {error}");
    }
}

#[test]
fn a_name_changes_its_case_then_its_spaces_then_its_form() {
    let rules = read("lowercase_names = true\nreplace_space = '_'\nname_format = '%u@Ex'").unwrap();
    for (in_source, published) in [
        ("Linux Users", "linux_users@Ex"),
        ("a_b c", "a_b c@Ex"),
        ("ŁUKASZ", "łukasz@Ex"),
        ("", ""),
    ] {
        assert_eq!(rules.spelling.published(in_source), published);
    }
    // The domain must not make a sound name of one that would be a folder in the home's path.
    assert!(rules.spelling.login_name("..", false).is_err());
}

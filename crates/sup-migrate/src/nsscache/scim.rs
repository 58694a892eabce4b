//! The source `scim`.

use std::collections::BTreeMap;

use sup_config::ConfigError;

use super::maps::{Author, Map, Maps};
use crate::option::comma_list;
use crate::translation::{Translation, Weight};

const TOKEN_VARIABLE: &str = "NSSCACHE_SCIM_AUTH_TOKEN";
const ENTERPRISE: &str = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User";

pub fn translate(maps: &Maps, author: Author, out: &mut Translation) -> Result<(), ConfigError> {
    translate_connection(maps, out)?;
    let users = &maps.users;
    // nsscache cannot work without the paths, so a file that lacks them counts on the chart's.
    let has_preset = author == Author::Chart || users.get("scim_path_uid").is_none();
    if has_preset {
        out.set("source.preset", "coreweave", users.require("source")?);
    }
    translate_users(maps, has_preset, out);
    let chooses_by_group = translate_choice(users, out);
    match maps.get("group") {
        Some(groups) => translate_groups(maps, groups, has_preset, out),
        // That choice needs the groups, even if no map lists them.
        None if chooses_by_group => translate_groups(maps, users, has_preset, out),
        None => out.set("source.groups_endpoint", "", &maps.listed),
    }
    if maps.get("netgroup").is_some() {
        out.remark(
            Weight::Gap,
            &maps.listed,
            "lists netgroup, which SCIM does not have",
        );
    }
    let expiry = maps
        .get("shadow")
        .and_then(|map| map.get("scim_shadow_default_expire"));
    if let Some(expiry) = expiry.filter(|it| !it.is_one_of(&["0", "-1", "99999"])) {
        let why =
            "ends all accounts on one day, which SUP cannot do. Deactivate users in the source";
        out.remark(Weight::AccessGap, expiry, why);
    }
    Ok(())
}

fn translate_connection(maps: &Maps, out: &mut Translation) -> Result<(), ConfigError> {
    maps.require_same_everywhere(&["scim_base_url", "scim_auth_token"], out);
    let url = maps.users.require("scim_base_url")?;
    out.copy("source.url", Some(url));
    match maps.users.get("scim_auth_token") {
        Some(token) => out.set_secret("source.token", token),
        None => out.set("source.token_env", TOKEN_VARIABLE, url),
    }
    // nsscache checks certificates under the word `false` too, so that changes nothing.
    let checks = maps
        .all()
        .filter_map(|map| map.options.get("scim_verify_ssl"));
    for off in checks.filter(|it| it.is_one_of(&["0", ""]) && !url.value.starts_with("http:")) {
        let why = "turns the certificate check off, but SUP always checks. If the sync fails, \
            name the CA's certificate, or the server's own, in [source] ca_file";
        out.remark(Weight::Omission, off, why);
    }
    maps.translate_time("scim_timeout", "source.timeout", out)?;
    maps.translate_retries("scim", out)
}

fn translate_users(maps: &Maps, has_preset: bool, out: &mut Translation) {
    let users = &maps.users;
    out.copy("source.users_endpoint", users.get("scim_users_endpoint"));
    out.copy(
        "source.users_parameters",
        users.get("scim_users_parameters"),
    );
    maps.translate_home("scim_override_home_directory", out);
    out.copy("accounts.default_shell", users.get("scim_default_shell"));

    let uid = users.text("scim_path_uid").map(String::from);
    for (key, option, fallback) in [
        ("name", "scim_path_username", Some("userName".into())),
        ("uid", "scim_path_uid", None),
        ("gid", "scim_path_gid", uid),
        (
            "home",
            "scim_path_home_directory",
            Some(format!("{ENTERPRISE}/homeDirectory")),
        ),
        (
            "shell",
            "scim_path_login_shell",
            Some(format!("{ENTERPRISE}/loginShell")),
        ),
    ] {
        if let Some(path) = users.get(option) {
            let paths = [path.value.clone()].into_iter().chain(fallback).collect();
            out.set_list(&format!("source.attributes.{key}"), paths, path);
        }
    }
    if !has_preset && users.get("scim_path_username").is_none() {
        out.set("source.attributes.name", "userName", &maps.listed);
    }
    match maps.get("sshkey") {
        Some(keys) => out.copy("source.attributes.ssh_keys", keys.get("scim_path_ssh_keys")),
        None => out.set(
            "source.attributes.ssh_keys",
            Vec::<&str>::new(),
            &maps.listed,
        ),
    }

    let (endpoint, wanted) = (
        |map: &Map| {
            map.text("scim_users_endpoint")
                .unwrap_or("Users")
                .to_owned()
        },
        parameters(users),
    );
    for map in maps.other_user_maps() {
        if endpoint(map) != endpoint(users) {
            maps.disagree(map, "scim_users_endpoint", out);
        }
        // With fewer parameters a map only holds more users, who have no account.
        if parameters(map)
            .iter()
            .any(|(name, value)| wanted.get(name) != Some(value))
        {
            maps.disagree(map, "scim_users_parameters", out);
        }
        if let [Some(own), Some(theirs)] = [map, users].map(|it| it.text("scim_path_username"))
            && own != theirs
        {
            maps.disagree(map, "scim_path_username", out);
        }
    }
}

/// A server may ignore `groups=`, so SUP applies it too. Says whether there is one.
fn translate_choice(users: &Map, out: &mut Translation) -> bool {
    let groups = comma_list(parameters(users).get("groups").unwrap_or(&""));
    let option = users
        .get("scim_users_parameters")
        .filter(|_| !groups.is_empty());
    if let Some(option) = option {
        out.set("source.enforce_groups", true, option);
    }
    option.is_some()
}

fn translate_groups(maps: &Maps, groups: &Map, has_preset: bool, out: &mut Translation) {
    out.copy("source.groups_endpoint", groups.get("scim_groups_endpoint"));
    out.copy(
        "source.groups_parameters",
        groups.get("scim_groups_parameters"),
    );
    out.copy("source.attributes.group_gid", groups.get("scim_path_gid"));
    if let Some(path) = groups.get("scim_path_groupname") {
        let paths = ["displayName", "name"].map(String::from);
        let paths = [path.value.clone()].into_iter().chain(paths).collect();
        out.set_list("source.attributes.group_name", paths, path);
    }
    let key = "source.attributes.member_name";
    match groups.get("scim_path_username") {
        // The users' own path, such as `urn:…/login`, can only be meant for each member.
        Some(path)
            if path.value.contains('/') && maps.users.text(&path.name) == Some(&path.value) =>
        {
            if !has_preset {
                let paths = vec![format!("members/{}", path.value), "userName".into()];
                out.set_list(key, paths, path);
            }
        }
        Some(path) => out.copy(key, Some(path)),
        None if has_preset => {}
        None => out.set(key, "userName", &maps.listed),
    }
}

/// Of two with one name, the last counts.
fn parameters(map: &Map) -> BTreeMap<&str, &str> {
    let query = map.text("scim_users_parameters").unwrap_or_default();
    let terms = query.trim_start_matches('?').split('&').map(str::trim);
    let terms = terms.filter(|term| !term.is_empty());
    terms
        .map(|term| term.split_once('=').unwrap_or((term, "")))
        .collect()
}

//! Which attributes hold what. A key is written only where SSSD's choice is not SUP's own.

use sup_config::ConfigError;

use super::differences::MEMBERS;
use super::domain::{Domain, Schema};
use crate::option::Opt;
use crate::translation::Translation;

/// Keys of `[source.attributes]` that have the same default as the option, under every schema.
const ALIKE: [(&str, &str); 20] = [
    ("name", "ldap_user_name"),
    ("uid", "ldap_user_uid_number"),
    ("gid", "ldap_user_gid_number"),
    ("home", "ldap_user_home_directory"),
    ("shell", "ldap_user_shell"),
    ("ssh_keys", "ldap_user_ssh_public_key"),
    ("email", "ldap_user_email"),
    ("primary_group", "ldap_user_primary_group"),
    ("group_name", "ldap_group_name"),
    ("group_gid", "ldap_group_gid_number"),
    ("netgroup_name", "ldap_netgroup_name"),
    ("netgroup_triples", "ldap_netgroup_triple"),
    ("netgroup_members", "ldap_netgroup_member"),
    ("shadow_expire", "ldap_user_shadow_expire"),
    ("account_lock", "ldap_ns_account_lock"),
    ("account_control", "ldap_user_ad_user_account_control"),
    ("account_expires", "ldap_user_ad_account_expires"),
    ("login_disabled", "ldap_user_nds_login_disabled"),
    ("login_expiration", "ldap_user_nds_login_expiration_time"),
    ("login_time_map", "ldap_user_nds_login_allowed_time_map"),
];

pub fn translate(domain: &Domain, out: &mut Translation) -> Result<(), ConfigError> {
    let is_ad = domain.schema == Schema::Ad;
    let mut set = |key: &str, names: &[&str], option| {
        let names = names.iter().map(|&it| it.into()).collect();
        out.set_list(
            &format!("source.attributes.{key}"),
            names,
            domain.cause(option),
        );
    };
    for (key, name) in ALIKE {
        if let Some(option) = domain.get(name) {
            set(key, &[&option.value], name);
        }
    }
    let gecos = [
        domain.text("ldap_user_gecos", "gecos"),
        domain.text("ldap_user_fullname", if is_ad { "name" } else { "cn" }),
    ];
    if is_ad || gecos != ["gecos", "cn"] {
        set("gecos", &gecos, "ldap_user_gecos");
    }
    let sids =
        ["ldap_user_objectsid", "ldap_group_objectsid"].map(|it| domain.text(it, "objectSid"));
    if sids != ["objectSid"; 2] {
        set("sid", &sids, "ldap_user_objectsid");
    }
    // SSSD reads members from one attribute, and the schema says whether it holds names or DNs.
    const MEMBER: &str = "ldap_group_member";
    let (used, unused, usual) = match domain.schema {
        Schema::Rfc2307 => ("member_names", "member_dns", "memberUid"),
        _ => ("member_dns", "member_names", "member"),
    };
    let misfit = misfit_for_members(domain)?;
    match misfit {
        Some(_) => set(used, &[], MEMBER),
        None => set(used, &[domain.text(MEMBER, usual)], MEMBER),
    }
    set(unused, &[], MEMBER);
    // The gid then comes from gidNumber, and nothing makes a user a member of Domain Users.
    if is_ad && !domain.maps_sids()? && !domain.uses_token_groups()? {
        set("primary_group", &[], "ldap_id_mapping");
    }
    if let Some((option, wanted)) = misfit {
        let (attribute, key) = (&option.value, used);
        let why = format!(
            "is {attribute}, but under this ldap_schema SSSD looks for {wanted}, and so found no \
            members. SUP reads none either. To read them, which can let more people in, set \
            [source.attributes] {key} = \"{attribute}\""
        );
        MEMBERS.gap(option, &why, out);
    }
    Ok(())
}

/// `ldap_group_member`, if it is a standard attribute that does not hold what SSSD looks for.
fn misfit_for_members(domain: &Domain) -> Result<Option<(&Opt, &'static str)>, ConfigError> {
    let (misfits, wanted): (&[&str], _) = match domain.schema {
        Schema::Rfc2307 => (&["member", "uniqueMember"], "names"),
        _ => (&["memberUid"], "DNs"),
    };
    // The server then tells a user's groups, whatever the attribute.
    let asks_server = domain.schema == Schema::Ipa || domain.uses_token_groups()?;
    let option = (domain.get("ldap_group_member")).filter(|it| it.is_one_of(misfits));
    Ok(option.filter(|_| !asks_server).map(|it| (it, wanted)))
}

//! Uids and gids, which must come out as under SSSD for files to keep their owners.

use sup_config::ConfigError;
use sup_model::checked::Gid;

use super::differences::{LOW_IDS, MAPPED_IDS, MEMBERS, PRIVATE_GROUPS, REFUSED};
use super::domain::{Domain, Schema};
use crate::translation::{Translation, Weight};

const PRIVATE: &str = "auto_private_groups";
/// SUP admits this gid below `min_id`, unless it is told not to.
const USERS_GID: i64 = 100;
pub const USUAL_MIN_ID: i64 = 1000;

pub fn translate_mapping(domain: &Domain, out: &mut Translation) -> Result<(), ConfigError> {
    let cause = domain.cause("ldap_id_mapping");
    if domain.schema == Schema::Ad && (domain.maps_sids()? || domain.uses_token_groups()?) {
        let text =
            "reads AD, and under SUP a primary group such as Domain Users lists all its users";
        MEMBERS.note(cause, text, out);
    }
    if !domain.maps_sids()? {
        if domain.schema == Schema::Ad {
            out.set("source.id_mapping", "attributes", cause);
        }
        return Ok(());
    }
    out.set("source.id_mapping", "sid", cause);
    for (key, name) in [
        ("source.idmap_range_min", "ldap_idmap_range_min"),
        ("source.idmap_range_max", "ldap_idmap_range_max"),
        ("source.idmap_range_size", "ldap_idmap_range_size"),
    ] {
        if let Some(bound) = domain.get(name) {
            out.set(key, bound.number()?, bound);
        }
    }
    let first_slice = domain.get("ldap_idmap_default_domain_sid");
    out.copy("source.idmap_default_domain_sid", first_slice);
    if domain.is_on("ldap_idmap_autorid_compat", false)? {
        out.set(
            "source.idmap_autorid",
            true,
            domain.cause("ldap_idmap_autorid_compat"),
        );
    }
    let text = "maps SIDs. Where SSSD's ids depend on the order of lookups, a sync fails instead";
    MAPPED_IDS.note(cause, text, out);
    Ok(())
}

pub fn translate(domain: &Domain, out: &mut Translation) -> Result<(), ConfigError> {
    if let Some(lowest) = domain.get("min_id") {
        out.set("accounts.min_id", lowest.number()?.max(1), lowest);
        if lowest.number()? > USERS_GID {
            out.set("accounts.allow_gids", Vec::<i64>::new(), lowest);
        }
    } else if let Some(highest) = domain.get("max_id")
        && (1..USUAL_MIN_ID).contains(&highest.number()?)
    {
        out.set("accounts.min_id", 1, highest);
    } else {
        let text = "is not set, and SUP then refuses ids below 1000. To admit some, set \
            [accounts] allow_uids, allow_gids or min_id";
        LOW_IDS.note(&domain.unset("min_id"), text, out);
    }
    // 0 turns these off.
    if let Some(highest) = domain.get("max_id")
        && highest.number()? != 0
    {
        out.set("accounts.max_id", highest.number()?, highest);
    }
    if let Some(gid) = domain.get("override_gid")
        && gid.number()? != 0
    {
        match u32::try_from(gid.number()?).ok().and_then(Gid::new) {
            Some(_) => out.set("accounts.primary_gid", gid.number()?, gid),
            None => {
                let why = "is a gid that SUP never gives out, so users keep their own. Set [accounts] primary_gid";
                REFUSED.gap(gid, why, out);
            }
        }
    }
    translate_private_groups(domain, out);
    Ok(())
}

pub fn gives_everyone_a_private_group(domain: &Domain) -> bool {
    domain
        .get(PRIVATE)
        .is_some_and(|it| it.is_one_of(&["true"]))
}

fn translate_private_groups(domain: &Domain, out: &mut Translation) {
    let Some(option) = domain.get(PRIVATE) else {
        return;
    };
    let word = match option.value.to_lowercase().as_str() {
        "true" => "always",
        "hybrid" => "hybrid",
        "false" => return,
        _ => {
            let advice =
                "is not true, false or hybrid, so SSSD made no private groups, and SUP makes none";
            return out.remark(Weight::Advice, option, advice);
        }
    };
    out.set("accounts.private_groups", word, option);
    let text = "makes private groups. Under SUP the group of a user's gidNumber lists that user, \
        which counts for logins, unless [accounts] no_primary_members names it. `id` drops a gid \
        that has no group";
    PRIVATE_GROUPS.note(option, text, out);
}

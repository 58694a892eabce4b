//! Where users and groups are found, and which attributes they have.

use sup_config::ConfigError;

use super::domain::{Domain, Schema};
use crate::filter;
use crate::option::Opt;
use crate::translation::{Translation, Weight};

const ATTRIBUTES: [(&str, &str); 10] = [
    ("name", "ldap_user_name"),
    ("uid", "ldap_user_uid_number"),
    ("gid", "ldap_user_gid_number"),
    ("gecos", "ldap_user_gecos"),
    ("home", "ldap_user_home_directory"),
    ("shell", "ldap_user_shell"),
    ("ssh_keys", "ldap_user_ssh_public_key"),
    ("sid", "ldap_user_objectsid"),
    ("group_name", "ldap_group_name"),
    ("group_gid", "ldap_group_gid_number"),
];

/// `user_condition` is a filter that every user must also pass.
pub fn translate(
    domain: &mut Domain,
    mut user_condition: Option<Opt>,
    out: &mut Translation,
) -> Result<(), ConfigError> {
    let common = domain
        .take("ldap_search_base")
        .unwrap_or_else(|| guess_base(domain, out));
    let base = common.value.split('?').next().unwrap_or_default().trim();
    // The freeipa preset starts from the directory's top, and adds the containers itself.
    let is_ipa = domain.schema == Schema::Ipa;
    let base = (base.strip_prefix("cn=accounts,").filter(|_| is_ipa)).unwrap_or(base);
    let misleads_preset = is_ipa && !base.to_lowercase().starts_with("dc=");
    out.set("source.base", base, &common);
    let mut has_narrow_scope = false;
    for map in ["user", "group", "netgroup"] {
        let own = domain.take(&format!("ldap_{map}_search_base"));
        let option = own.as_ref().unwrap_or(&common);
        let search = Search::parse(option, out)?;
        if own.is_some() || misleads_preset || search.bases.len() > 1 {
            out.set_list(&format!("source.{map}_base"), search.bases, option);
        }
        // The others' scope would follow that of the users.
        if search.scope != "sub" || has_narrow_scope {
            has_narrow_scope = true;
            let key = if map == "user" {
                "scope"
            } else {
                &format!("{map}_scope")
            };
            out.set(&format!("source.{key}"), search.scope, option);
        }
        let class = domain.take(&format!("ldap_{map}_object_class"));
        let conditions = [
            search.filter,
            domain.take(&format!("ldap_{map}_search_filter")),
            user_condition.take(),
        ];
        let conditions: Vec<&Opt> = conditions.iter().flatten().collect();
        let of_class = match &class {
            Some(class) => format!("(objectClass={})", class.value),
            None => usual_filter(map, domain.schema).into(),
        };
        let key = format!("source.{map}_filter");
        if let Some(last) = conditions.last() {
            let terms: String = conditions
                .iter()
                .map(|it| filter::tidy(&it.value))
                .collect();
            out.set(&key, format!("(&{of_class}{terms})"), last);
        } else if let Some(class) = &class {
            out.set(&key, of_class, class);
        }
    }
    for (key, option) in ATTRIBUTES {
        out.copy(
            &format!("source.attributes.{key}"),
            domain.take(option).as_ref(),
        );
    }
    Ok(())
}

/// SSSD asks the server. Most directories are named after their domain.
fn guess_base(domain: &Domain, out: &mut Translation) -> Opt {
    let parts: Vec<String> = domain
        .dns_name()
        .split('.')
        .map(|part| format!("dc={part}"))
        .collect();
    let named =
        ["ldap_user_search_base", "ldap_group_search_base"].map(|it| domain.options.get(it));
    if let [Some(users), Some(_)] = named {
        let base = users.value.split('?').next().unwrap_or_default();
        return Opt::new(&users.name, base, &users.place);
    }
    let guess = Opt::new("ldap_search_base", &parts.join(","), &domain.provider.place);
    if !domain.is_joined() {
        out.remark(
            Weight::Advice,
            &guess,
            "is not set, so [source] base is a guess from the domain's name",
        );
    }
    guess
}

fn usual_filter(map: &str, schema: Schema) -> &'static str {
    match (map, schema) {
        ("user", Schema::Ad) => "(objectCategory=person)(objectClass=user)",
        ("user", _) => "(objectClass=posixAccount)",
        ("group", Schema::Ad) => "(objectClass=group)",
        ("group", _) => "(objectClass=posixGroup)",
        _ => "(objectClass=nisNetgroup)",
    }
}

/// `base?scope?filter`, any number of times.
struct Search {
    bases: Vec<String>,
    scope: &'static str,
    filter: Option<Opt>,
}

impl Search {
    fn parse(option: &Opt, out: &mut Translation) -> Result<Self, ConfigError> {
        let fields: Vec<&str> = option.value.split('?').map(str::trim).collect();
        let (mut bases, mut manners) = (Vec::new(), Vec::new());
        for triple in fields.chunks(3) {
            let field = |at: usize| triple.get(at).copied().unwrap_or_default();
            let scope = match field(1).to_lowercase().as_str() {
                "" | "sub" | "subtree" => "sub",
                "one" | "onelevel" => "one",
                "base" => "base",
                _ => {
                    return Err(option.invalid("has a scope that is not base, onelevel or subtree"));
                }
            };
            bases.push(field(0).to_owned());
            manners.push((scope, field(2)));
        }
        let (scope, filter) = manners.first().copied().unwrap_or(("sub", ""));
        if manners.iter().any(|manner| *manner != (scope, filter)) {
            let why = "gives its bases different scopes or filters. SUP has one of each, and takes the first";
            out.remark(Weight::AccessGap, option, why);
        }
        let filter = (!filter.is_empty()).then(|| Opt::new(&option.name, filter, &option.place));
        Ok(Self {
            bases,
            scope,
            filter,
        })
    }
}

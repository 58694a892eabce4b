//! The one domain that is translated.

use std::path::Path;
use std::sync::Arc;

use sup_config::{ConfigError, Place};

use crate::ini::Sections;
use crate::option::{Opt, Options};
use crate::translation::{Translation, Weight};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Schema {
    Rfc2307,
    Ad,
    Ipa,
}

pub struct Domain {
    pub name: String,
    /// The option `id_provider`.
    pub provider: Opt,
    pub schema: Schema,
    /// Those not yet taken: the domain's own, over those of `[nss]` and `[sssd]`.
    pub options: Options,
}

impl Domain {
    pub fn choose(
        file: &Arc<Path>,
        mut sections: Sections,
        out: &mut Translation,
    ) -> Result<Self, ConfigError> {
        let malformed = |why: &str| ConfigError::Malformed {
            place: Place::new(file, None),
            why: why.into(),
        };
        let mut options = sections.remove("sssd").unwrap_or_default();
        options.extend(sections.remove("nss").unwrap_or_default());
        let names = active_domains(options.remove("domains").as_ref(), &sections);
        let mut domains = names.into_iter().filter_map(|name| {
            let mut own = sections.remove(&format!("domain/{name}"))?;
            // The local files need no cache.
            let provider = own
                .remove("id_provider")
                .filter(|it| !it.is_one_of(&["files"]))?;
            Some((name, provider, own))
        });
        let (name, provider, own) = (domains.next())
            .ok_or_else(|| malformed("there is no active [domain/NAME] with an id_provider"))?;
        for (other, provider, _) in domains {
            let why =
                format!("serves the domain {other}, but SUP has one source, and takes {name}");
            out.remark(Weight::Gap, &provider, why);
        }
        // A domain's list adds to that of [nss], so the latter must not be lost under it.
        for (key, mut option) in own {
            if let Some(general) = options.get(&key).filter(|_| key.starts_with("filter_")) {
                option.value = format!("{},{}", option.value, general.value);
            }
            options.insert(key, option);
        }
        let schema = options
            .remove("ldap_schema")
            .filter(|_| provider.is_one_of(&["ldap"]));
        let schema = match schema
            .as_ref()
            .unwrap_or(&provider)
            .value
            .to_lowercase()
            .as_str()
        {
            "ad" => Schema::Ad,
            "ipa" | "ipa_v1" => Schema::Ipa,
            _ => Schema::Rfc2307,
        };
        Ok(Self {
            name,
            provider,
            schema,
            options,
        })
    }

    /// An empty option counts as one that is not set.
    pub fn take(&mut self, option: &str) -> Option<Opt> {
        self.options
            .remove(option)
            .filter(|it| !it.value.is_empty())
    }

    /// The DNS name of an AD or IPA domain.
    pub fn dns_name(&self) -> String {
        let named = ["ad_domain", "ipa_domain"]
            .iter()
            .find_map(|it| self.options.get(*it));
        named.map_or(&self.name, |it| &it.value).to_lowercase()
    }

    /// Whether SSSD joined it, and so finds servers and binds through Kerberos.
    pub fn is_joined(&self) -> bool {
        self.provider.is_one_of(&["ad", "ipa"])
    }
}

/// In the order in which SSSD asks them.
fn active_domains(listed: Option<&Opt>, sections: &Sections) -> Vec<String> {
    let is_enabled = |name: &str| {
        sections
            .get(&format!("domain/{name}"))?
            .get("enabled")?
            .is_on()
            .ok()
    };
    let defined = sections.keys().filter_map(|it| it.strip_prefix("domain/"));
    let unlisted = defined.filter(|name| listed.is_none() || is_enabled(name) == Some(true));
    let names = listed
        .map(Opt::list)
        .unwrap_or_default()
        .into_iter()
        .chain(unlisted);
    names
        .filter(|name| is_enabled(name) != Some(false))
        .map(String::from)
        .collect()
}

//! The domains that are translated, and the options that bear on each.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use sup_config::{ConfigError, Place};

use super::differences::DOMAINS;
use super::options::{self, Fate, Section};
use crate::ini::Sections;
use crate::option::{Opt, Options};
use crate::translation::Translation;

/// As many as SUP has sources.
const MOST: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Provider {
    Ldap,
    Ad,
    Ipa,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Schema {
    Rfc2307,
    Rfc2307bis,
    Ad,
    Ipa,
}

pub struct Domain {
    pub name: String,
    pub id_provider: Opt,
    pub provider: Provider,
    pub schema: Schema,
    /// The domain's own section comes first, since its options win.
    pub sections: Vec<(Section, Options)>,
    /// The options that have been asked for, set or not.
    pub read: RefCell<BTreeSet<&'static str>>,
}

impl Domain {
    /// At least one, in the order in which SSSD asks them.
    pub fn active(
        file: &Arc<Path>,
        all: Sections,
        out: &mut Translation,
    ) -> Result<Vec<Self>, ConfigError> {
        let (mut sections, mut defined) = (Vec::new(), Vec::new());
        for (title, options) in all {
            let (kind, name) = title.split_once('/').unwrap_or((&title, ""));
            match kind.to_lowercase().as_str() {
                "domain" if name.contains('/') => {
                    let why = format!("is for {name}, but SUP reads no trusted domain");
                    options.values().for_each(|it| DOMAINS.gap(it, &why, out));
                }
                "domain" => defined.push((name.to_owned(), options)),
                "sssd" => sections.push((Section::Sssd, options)),
                "nss" => sections.push((Section::Nss, options)),
                // These serve no account, and reuse the names of other sections' options.
                "application" | "certmap" | "secrets" => {}
                _ => sections.push((Section::Other, options)),
            }
        }
        let main = sections.iter().find(|it| it.0 == Section::Sssd);
        let listed = |option| main.and_then(|it| it.1.get(option));
        let active = active_domains(listed("domains"), defined);
        let active = active.map(|it| Self::new(it, sections.clone()));
        let mut active = active.collect::<Result<Vec<_>, _>>()?;
        if active.is_empty() {
            return Err(ConfigError::Malformed {
                place: Place::new(file, None),
                why: "there is no active [domain/NAME] with an id_provider".into(),
            });
        }
        let order = listed("domain_resolution_order").map_or(Vec::new(), Opt::list);
        active.sort_by_key(|domain| {
            let place = (order.iter()).position(|it| it.eq_ignore_ascii_case(&domain.name));
            (
                domain.provider == Provider::Other,
                place.unwrap_or(order.len()),
            )
        });
        let readable = active.partition_point(|it| it.provider != Provider::Other);
        for Self {
            name,
            id_provider,
            provider,
            ..
        } in active.split_off(readable.clamp(1, MOST))
        {
            let why = match provider {
                Provider::Other => "must be ldap, ad or ipa".into(),
                _ => format!("would make more than {MOST} sources"),
            };
            DOMAINS.gap(&id_provider, &format!("{why}, so {name} is left out"), out);
        }
        Ok(active)
    }

    /// An option of `[sssd]` or `[nss]` has had an effect if any domain has read it.
    pub fn share_what_was_read(domains: &[Self]) {
        let all = BTreeSet::from_iter(domains.iter().flat_map(|it| it.read.borrow().clone()));
        for domain in domains {
            let is_own =
                |name: &str| (domain.sections.first()).is_some_and(|it| it.1.contains_key(name));
            (domain.read.borrow_mut()).extend(all.iter().filter(|it| !is_own(it)));
        }
    }

    fn new(
        (name, id_provider, own): (String, Opt, Options),
        mut sections: Vec<(Section, Options)>,
    ) -> Result<Self, ConfigError> {
        sections.insert(0, (Section::Domain, own));
        let (provider, schema) = match id_provider.value.to_lowercase().as_str() {
            "ldap" => (Provider::Ldap, Schema::Rfc2307),
            "ad" => (Provider::Ad, Schema::Ad),
            "ipa" => (Provider::Ipa, Schema::Ipa),
            _ => (Provider::Other, Schema::Rfc2307),
        };
        let mut domain = Self {
            name,
            id_provider,
            provider,
            schema,
            sections,
            read: RefCell::new(["domains", "enabled", "domain_type", "id_provider"].into()),
        };
        if let Some(named) = domain
            .get("ldap_schema")
            .filter(|_| provider == Provider::Ldap)
        {
            domain.schema = match named.value.to_lowercase().as_str() {
                "rfc2307" => Schema::Rfc2307,
                "rfc2307bis" => Schema::Rfc2307bis,
                "ad" => Schema::Ad,
                "ipa" | "ipa_v1" => Schema::Ipa,
                _ => return Err(named.invalid("must be rfc2307, rfc2307bis, IPA or AD")),
            };
        }
        Ok(domain)
    }

    /// The option, from each section in which SSSD reads it.
    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &Opt> {
        self.read.borrow_mut().insert(name);
        let homes = match options::fate(name) {
            Some(Fate::Carried(homes)) => *homes,
            _ => &[],
        };
        (self.sections.iter())
            .filter(move |(section, _)| homes.contains(section))
            .filter_map(move |(_, options)| options.get(name))
    }

    pub fn get(&self, name: &'static str) -> Option<&Opt> {
        self.all(name).next()
    }

    pub fn text<'a>(&'a self, name: &'static str, default: &'a str) -> &'a str {
        self.get(name).map_or(default, |it| &it.value)
    }

    pub fn is_on(&self, name: &'static str, default: bool) -> Result<bool, ConfigError> {
        self.get(name).map_or(Ok(default), Opt::is_on)
    }

    /// What a setting is traced to: the option or, where SSSD's default holds, the provider.
    pub fn cause(&self, name: &'static str) -> &Opt {
        self.get(name).unwrap_or(&self.id_provider)
    }

    /// Stands for an option that the file lacks, in a remark on its default.
    pub fn unset(&self, name: &str) -> Opt {
        Opt::new(name, "", &Place::new(&self.id_provider.place.file, None))
    }

    /// The DNS name of an AD or IPA domain.
    pub fn dns_name(&self) -> String {
        let named = [self.get("ad_domain"), self.get("ipa_domain")];
        let named = named.into_iter().flatten().next();
        named.map_or(&self.name, |it| &it.value).to_lowercase()
    }

    /// Whether SSSD joined it, and so finds servers and binds through Kerberos.
    pub fn is_joined(&self) -> bool {
        matches!(self.provider, Provider::Ad | Provider::Ipa)
    }

    pub fn maps_sids(&self) -> Result<bool, ConfigError> {
        self.is_on("ldap_id_mapping", self.provider == Provider::Ad)
    }

    /// Whether SSSD asks the controller for all of a user's groups at once.
    pub fn uses_token_groups(&self) -> Result<bool, ConfigError> {
        let is_on = self.is_on("ldap_use_tokengroups", self.provider == Provider::Ad)?;
        Ok(is_on && self.schema == Schema::Ad)
    }
}

/// Those that give accounts from a server, in the order in which SSSD asks them, each with its
/// `id_provider`.
fn active_domains(
    listed: Option<&Opt>,
    mut defined: Vec<(String, Options)>,
) -> impl Iterator<Item = (String, Opt, Options)> + use<> {
    let names = listed.into_iter().flat_map(Opt::list);
    let ranks: BTreeMap<String, usize> = names.map(str::to_lowercase).zip(0..).collect();
    let rank = |name: &str| ranks.get(&name.to_lowercase()).copied();
    defined.retain(|(name, options)| {
        let enabled = options.get("enabled").and_then(|it| it.is_on().ok());
        enabled.unwrap_or_else(|| listed.is_none() || rank(name).is_some())
    });
    defined.sort_by_cached_key(|(name, _)| rank(name).unwrap_or(usize::MAX));
    defined.into_iter().filter_map(|(name, options)| {
        let is = |option: &str, value| options.get(option).is_some_and(|it| it.is_one_of(&[value]));
        let is_local = is("id_provider", "files")
            || is("id_provider", "proxy") && is("proxy_lib_name", "files");
        let gives_accounts = !is_local && !is("domain_type", "application");
        let id_provider = options
            .get("id_provider")
            .filter(|_| gives_accounts)?
            .clone();
        Some((name, id_provider, options))
    })
}

//! The keys of `[source]` for LDAP.

use std::fmt;

use ldap3::Scope;
use toml::Value;
use url::Url;

use super::schema::Schema;
use crate::config::{ConfigError, Secret, Section, Setting};
use crate::source::network::TimeLimits;
use crate::source::tls::Tls;

pub const KEYS: &[&str] = &[
    "uri",
    "base",
    "bind_dn",
    "bind_password_file",
    "bind_password_env",
    "schema",
    "attributes",
    "start_tls",
    "ca_file",
    "user_base",
    "user_filter",
    "group_base",
    "group_filter",
    "scope",
    "page_size",
    "timeout",
    "deadline",
];

pub struct Settings {
    pub uris: Vec<Uri>,
    pub bind: Option<Bind>,
    pub start_tls: bool,
    pub tls: Tls,
    pub schema: Schema,
    pub users: Search,
    pub groups: Search,
    pub page_size: i32,
    pub limits: TimeLimits,
}

pub struct Bind {
    pub dn: String,
    pub password: Secret,
}

pub struct Search {
    pub bases: Vec<String>,
    pub scope: Scope,
    pub filter: String,
}

impl Settings {
    pub fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let uris: Vec<Uri> = section.require("uri")?;
        if uris.is_empty() {
            return Err(section.invalid("uri", Uri::mismatch()));
        }
        let schema = Schema::read(section)?;
        let page_size: u32 = section.get("page_size")?.unwrap_or(500);
        let page_size = i32::try_from(page_size)
            .map_err(|_| section.invalid("page_size", "must be at most 2147483647"))?;
        let settings = Self {
            uris,
            bind: Bind::read(section)?,
            start_tls: section.get("start_tls")?.unwrap_or(false),
            tls: Tls::read(section)?,
            users: Search::read(section, "user", schema.user_filter)?,
            groups: Search::read(section, "group", schema.group_filter)?,
            schema,
            page_size,
            limits: TimeLimits::read(section)?,
        };
        if !settings.uses_tls() && section.path("ca_file")?.is_some() {
            let why =
                "is set, but nothing would be encrypted. Use ldaps://, or set start_tls = true";
            return Err(section.invalid("ca_file", why));
        }
        Ok(settings)
    }

    pub fn uses_tls(&self) -> bool {
        self.start_tls || self.uris.iter().any(|uri| uri.0.scheme() == "ldaps")
    }
}

impl Bind {
    fn read(section: &Section<'_>) -> Result<Option<Self>, ConfigError> {
        let dn = section
            .get::<String>("bind_dn")?
            .filter(|dn| !dn.is_empty());
        match (dn, Secret::read(section, "bind_password")?) {
            (None, None) => Ok(None),
            (Some(dn), Some(password)) => Ok(Some(Self { dn, password })),
            (None, Some(_)) => Err(section.missing("bind_dn", "the DN that the password is for")),
            (Some(_), None) => Err(section.missing(
                "bind_password_file",
                "the file that holds the password of bind_dn, or set bind_password_env",
            )),
        }
    }
}

impl Search {
    fn read(section: &Section<'_>, map: &str, default_filter: &str) -> Result<Self, ConfigError> {
        let bases = match section.get(&format!("{map}_base"))? {
            Some(bases) => bases,
            None => vec![section.get("base")?.ok_or_else(|| {
                section.missing(
                    "base",
                    "the DN to search under, such as \"dc=example,dc=org\"",
                )
            })?],
        };
        let scopes = [
            ("sub", Scope::Subtree),
            ("one", Scope::OneLevel),
            ("base", Scope::Base),
        ];
        let filter = section.get::<Filter>(&format!("{map}_filter"))?;
        Ok(Self {
            bases,
            scope: section.choice("scope", &scopes)?.unwrap_or(Scope::Subtree),
            filter: filter.map_or_else(|| default_filter.into(), |filter| filter.0),
        })
    }
}

struct Filter(String);

impl Setting for Filter {
    const EXPECTED: &'static str = "an LDAP filter, such as \"(objectClass=posixAccount)\"";

    fn read(value: &Value) -> Result<Self, String> {
        let filter = Self::text(value)?.trim();
        ldap3::parse_filter(filter).map_err(|()| Self::mismatch())?;
        Ok(Self(filter.into()))
    }
}

/// A server's address, with no password in it.
pub struct Uri(pub Url);

impl Setting for Uri {
    const EXPECTED: &'static str =
        "a server such as \"ldaps://ldap.example.org\", with no user or path, or a list of them";

    fn read(value: &Value) -> Result<Self, String> {
        let url = Url::parse(Self::text(value)?).map_err(|_| Self::mismatch())?;
        let is_plain = matches!(url.scheme(), "ldap" | "ldaps" | "ldapi")
            && url.host_str().is_some_and(|host| !host.is_empty())
            && (url.username(), url.password(), url.query()) == ("", None, None)
            && matches!(url.path(), "" | "/");
        is_plain.then_some(Self(url)).ok_or_else(Self::mismatch)
    }
}

impl fmt::Display for Uri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

//! What libldap adds to the settings of the tools that use it: ldap.conf(5), and parts of a URI.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use sup_config::{ConfigError, Place};
use sup_io::text;

use crate::option::Opt;

/// Debian's and Red Hat's. A host's libldap reads only its own.
const SYSTEM_FILES: [&str; 2] = ["/etc/ldap/ldap.conf", "/etc/openldap/ldap.conf"];
const DEBIANS_SOCKET: &str = "/var/run/slapd/ldapi";
const USUAL_SOCKET: &str = "/var/run/ldapi";
/// libldap ignores these in a file that is for the whole system.
const ONLY_FOR_USERS: [&str; 2] = ["TLS_CERT", "TLS_KEY"];
const PATHS: [&str; 4] = ["TLS_CACERT", "TLS_CACERTDIR", "TLS_CERT", "TLS_KEY"];

/// By name in upper case.
#[derive(Default)]
pub struct LdapConf(BTreeMap<String, Opt>);

impl LdapConf {
    /// In libldap's order, but not from the working folder, where anybody could name a CA for root.
    pub fn read() -> Result<Self, ConfigError> {
        let mut conf = Self::default();
        if env::var_os("LDAPNOINIT").is_some() {
            return Ok(conf);
        }
        let system = SYSTEM_FILES.iter().find(|it| Path::new(it).is_file());
        conf.add_files(system.map(PathBuf::from), Some("ldaprc".into()))?;
        let named = env::var_os("LDAPCONF").map(PathBuf::from);
        conf.add_files(named, env::var("LDAPRC").ok())?;
        for (variable, value) in env::vars_os() {
            if let (Some(variable), Some(value)) = (variable.to_str(), value.to_str())
                && let Some(name) = variable.strip_prefix("LDAP")
            {
                let place = Place::new(&Path::new(&format!("${variable}")).into(), None);
                conf.add(name, value, &place);
            }
        }
        Ok(conf)
    }

    pub fn get(&self, name: &str) -> Option<&Opt> {
        self.0.get(name).filter(|it| !it.value.is_empty())
    }

    fn add_files(
        &mut self,
        system: Option<PathBuf>,
        own: Option<String>,
    ) -> Result<(), ConfigError> {
        if let Some(file) = system {
            self.add_file(&file, &ONLY_FOR_USERS)?;
        }
        if let (Some(home), Some(name)) = (env::var_os("HOME"), own) {
            for dot in ["", "."] {
                self.add_file(&Path::new(&home).join(format!("{dot}{name}")), &[])?;
            }
        }
        Ok(())
    }

    fn add_file(&mut self, file: &Path, ignored: &[&str]) -> Result<(), ConfigError> {
        if !file.is_file() {
            return Ok(());
        }
        let (contents, file) = (sup_config::read_file(file)?, file.into());
        for (number, line) in text::content_lines(&contents) {
            if let Some((name, value)) = line.split_once(char::is_whitespace)
                && let name = name.to_ascii_uppercase()
                && !ignored.contains(&name.as_str())
            {
                self.add(&name, value.trim(), &Place::new(&file, Some(number)));
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &str, value: &str, place: &Place) {
        let mut option = Opt::new(name, value, place);
        // libldap starts a relative path at the working folder, and SUP would start it at the file's.
        if PATHS.contains(&name)
            && let Ok(path) = std::path::absolute(value)
        {
            option.value = path.to_string_lossy().into();
        }
        self.0.insert(name.into(), option);
    }
}

/// The server that libldap takes a URI for. With no host that is this one, whatever ldap.conf says.
pub fn server(uri: &str) -> String {
    let Some((scheme, rest)) = uri.split_once("://") else {
        return uri.into();
    };
    let address = rest.split(['/', '?']).next().unwrap_or_default();
    match scheme.to_ascii_lowercase().as_str() {
        "ldapi" if address.is_empty() && Path::new(SYSTEM_FILES[0]).exists() => {
            socket(DEBIANS_SOCKET)
        }
        "ldapi" if address.is_empty() => socket(USUAL_SOCKET),
        // Left whole to be refused, since a cut could make a host of a password.
        _ if rest.contains('@') => uri.into(),
        scheme if address.is_empty() || address.starts_with(':') => {
            format!("{scheme}://localhost{address}")
        }
        scheme => format!("{scheme}://{address}"),
    }
}

pub fn is_ldaps(uri: &str) -> bool {
    has_scheme(uri, "ldaps")
}

/// Whether only StartTLS would encrypt it.
pub fn is_plain(uri: &str) -> bool {
    has_scheme(uri, "ldap")
}

fn has_scheme(uri: &str, scheme: &str) -> bool {
    (uri.split_once([':', '+'])).is_some_and(|it| it.0.eq_ignore_ascii_case(scheme))
}

/// The URI of the socket at this path.
pub fn socket(path: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    format!("ldapi://{}", String::from_iter(path.bytes().map(encode)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uri_without_a_host_is_this_host_and_a_dn_is_no_part_of_the_server() {
        for (uri, expected) in [
            ("ldap:///", "ldap://localhost"),
            ("ldap://", "ldap://localhost"),
            ("LDAPS:///", "ldaps://localhost"),
            ("ldap://:3890/dc=org??sub", "ldap://localhost:3890"),
            ("ldap://[::1]:389/", "ldap://[::1]:389"),
            ("ldapi://%2Frun%2Fldapi/", "ldapi://%2Frun%2Fldapi"),
            ("ldap://me:pass/word@a", "ldap://me:pass/word@a"),
        ] {
            assert_eq!(server(uri), expected);
        }
        assert!(server("ldapi:///").ends_with("%2Fldapi"));
        assert_eq!(socket("/run/a b"), "ldapi://%2Frun%2Fa%20b");
    }
}

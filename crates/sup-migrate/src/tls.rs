//! The certificates that nsscache and SSSD both hand to libldap, under names of their own.

use std::path::PathBuf;
use std::{fs, io};

use sup_config::ConfigError;

use crate::ldap_conf::LdapConf;
use crate::option::Opt;
use crate::translation::{Translation, Weight};

/// Where systems keep the CAs that SUP trusts unless it is told otherwise.
#[rustfmt::skip]
const SYSTEM_CAS: [&str; 7] = [
    "/etc/ssl/certs", "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem",
    "/etc/pki/tls/certs/ca-bundle.crt", "/usr/share/ssl", "/usr/share/ssl/cert.pem",
];

const NO_REVOCATION: &str = "has revoked certificates refused, but SUP reads no list of them. \
    Pin the server's certificate with [source] server_cert_sha256";
const OWN_CIPHERS: &str =
    "has no effect: SUP speaks TLS 1.2 and 1.3, with ciphers of its own choice";

/// The options of ldap.conf for TLS that SUP lacks.
#[rustfmt::skip]
const TLS_LEFT_OUT: [(&str, Weight, &str); 5] = [
    ("TLS_CRLFILE", Weight::Omission, NO_REVOCATION),
    ("TLS_CRLCHECK", Weight::Omission, NO_REVOCATION),
    ("TLS_PEERKEY_HASH", Weight::Omission, "pins a key. Pin the certificate with [source] server_cert_sha256"),
    ("TLS_CIPHER_SUITE", Weight::Advice, OWN_CIPHERS),
    ("TLS_PROTOCOL_MIN", Weight::Advice, OWN_CIPHERS),
];

pub struct TlsFiles<'a> {
    pub ca_file: Option<&'a Opt>,
    pub ca_folder: Option<&'a Opt>,
    pub client_cert: Option<&'a Opt>,
    pub client_key: Option<&'a Opt>,
    /// Whether the tool checked the server's certificate against the CAs.
    pub were_checked: bool,
}

impl TlsFiles<'_> {
    /// Only for an encrypted connection. What the tool leaves open, ldap.conf decides.
    pub fn translate(&self, conf: &LdapConf, out: &mut Translation) {
        let is_systems = |it: &Opt| SYSTEM_CAS.contains(&it.value.trim_end_matches('/'));
        // Nobody has noticed that it is missing, if nothing was checked against it.
        let is_in_use = |it: &&Opt| self.were_checked && !is_systems(it) || path(it).exists();
        let file = self.ca_file.or(conf.get("TLS_CACERT")).filter(is_in_use);
        let mut folder = self.ca_folder.or(conf.get("TLS_CACERTDIR"));
        // libldap passes over such a folder, where SUP would refuse it.
        let is_spare = !self.were_checked || file.is_some_and(|it| path(it).exists());
        if let Some(bare) =
            folder.take_if(|it| is_spare && !is_systems(it) && lacks_certificates(it))
        {
            let advice = "names no folder with a certificate on this host, and is left out. If \
                other hosts need it, set [source] ca_dir";
            out.remark(Weight::Advice, bare, advice);
        }
        let folder = folder.filter(is_in_use);
        if !file.into_iter().chain(folder).all(is_systems) {
            out.copy("source.ca_file", file);
            out.copy("source.ca_dir", folder);
        }
        out.copy(
            "source.client_cert_file",
            self.client_cert.or(conf.get("TLS_CERT")),
        );
        out.copy(
            "source.client_key_file",
            self.client_key.or(conf.get("TLS_KEY")),
        );
        for (name, weight, text) in TLS_LEFT_OUT {
            if let Some(option) = conf.get(name).filter(|it| !it.is_one_of(&["none"])) {
                out.remark(weight, option, text);
            }
        }
    }
}

fn path(option: &Opt) -> PathBuf {
    option.place.file.with_file_name("").join(&option.value)
}

/// What this user may not read may hold one.
fn lacks_certificates(folder: &Opt) -> bool {
    let may_hold_one = |file: PathBuf| match sup_config::read_file(&file) {
        Ok(text) => text.contains("CERTIFICATE-----"),
        Err(ConfigError::Unreadable { cause, .. }) => {
            cause.kind() == io::ErrorKind::PermissionDenied
        }
        Err(_) => false,
    };
    match fs::read_dir(path(folder)) {
        Ok(files) => {
            !(files.flatten().map(|it| it.path())).any(|it| it.is_file() && may_hold_one(it))
        }
        Err(error) => error.kind() != io::ErrorKind::PermissionDenied,
    }
}

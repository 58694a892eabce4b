//! libldap's TLS options, which nsscache and SSSD both pass on under names of their own.

use crate::option::Opt;
use crate::translation::{Translation, Weight};

const SYSTEM_CA_FOLDERS: [&str; 3] = ["/etc/ssl/certs", "/etc/pki/tls/certs", "/usr/share/ssl"];

pub const ALWAYS_CHECKED: &str = "turns the certificate check off, which SUP cannot do. \
    Remove it, and name the CA's certificate (or the server's own) as the CA file";

pub struct LdapTls<'a> {
    pub require_cert: Option<&'a Opt>,
    pub ca_file: Option<&'a Opt>,
    pub ca_folder: Option<&'a Opt>,
    pub client_cert: Option<&'a Opt>,
    pub client_key: Option<&'a Opt>,
}

impl LdapTls<'_> {
    /// Only for a connection that is encrypted: on another, these options change nothing.
    pub fn translate(&self, out: &mut Translation) {
        // `try` also refuses a bad certificate.
        if let Some(lax) = self
            .require_cert
            .filter(|it| !it.is_one_of(&["demand", "hard", "try"]))
        {
            out.remark(Weight::Gap, lax, ALWAYS_CHECKED);
        }
        let is_private = |it: &&Opt| !SYSTEM_CA_FOLDERS.contains(&it.value.trim_end_matches('/'));
        if let (Some(folder), None) = (self.ca_folder.filter(is_private), self.ca_file) {
            let why =
                "names a folder of CAs. Join them into one PEM file, and name that as the CA file";
            out.remark(Weight::Gap, folder, why);
        }
        out.copy("source.ca_file", self.ca_file);
        out.copy("source.client_cert_file", self.client_cert);
        out.copy("source.client_key_file", self.client_key);
    }
}

pub fn is_ldaps(uri: &str) -> bool {
    uri.get(..6)
        .is_some_and(|it| it.eq_ignore_ascii_case("ldaps:"))
}

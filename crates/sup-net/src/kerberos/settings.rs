//! Where the tickets come from.

use std::path::PathBuf;

use sup_config::{ConfigError, FilePath, Key, Lazy, Secret};
use sup_io::kerberos::check_library;
use sup_io::text::is_made_of;

const HOSTS_KEYTAB: &str = "/etc/krb5.keytab";

sup_config::keys! {
    pub struct KerberosKeys {
        /// Binds with [Kerberos](../guides/kerberos.md), in place of `bind_dn`. It needs TLS.
        /// Default: `true` if one of the next five keys is set
        kerberos: Lazy<bool>,
        /// The keytab to log in with.
        /// Default: `/etc/krb5.keytab`
        keytab_file: Lazy<FilePath>,
        /// A credential cache that another program keeps fresh, in place of a keytab: a whole path, a
        /// name such as `KEYRING:persistent:0`, or `"default"` for the one that `klist` shows.
        /// SUP's services cannot see `/tmp`, so put a file under `/run`.
        kerberos_cache: Lazy<Cache>,
        /// The principal of the keytab to log in as, with or without its realm.
        /// Default: the host's: `NAME$`, or else `host/NAME`
        kerberos_principal: Lazy<String>,
        /// The realm of that principal.
        /// Default: any in the keytab, and first the one that is named after the server's domain
        kerberos_realm: Lazy<Realm>,
        /// The KDCs of `kerberos_realm`, as `host` or `host:port`.
        /// Default: those in krb5.conf, or else in DNS
        kerberos_servers: Lazy<Vec<Kdc>>,
    }
}

/// `None` is the default one.
struct Cache(Option<String>);
struct Realm(String);
struct Kdc(String);

sup_config::from_text!(
    Cache,
    "a whole path, a name such as \"KEYRING:persistent:0\", or \"default\"",
    |text| match text {
        "default" => Some(Self(None)),
        _ => (text.starts_with('/') || text.contains(':')).then(|| Self(Some(text.into()))),
    }
);
sup_config::from_text!(Realm, "a realm such as \"EXAMPLE.ORG\"", |text| {
    word(text, "._-").map(Self)
});
sup_config::from_text!(
    Kdc,
    "a host such as \"kdc.example.org\", or a list of them",
    |text| { word(text, "._-:/[]").map(Self) }
);

/// It cannot start another setting in krb5.conf.
fn word(text: &str, marks: &str) -> Option<String> {
    is_made_of(text, marks).then(|| text.into())
}

#[derive(Clone)]
pub struct Kerberos {
    /// The one that turns it on.
    pub key: Key,
    pub(super) origin: Origin,
    pub(super) realm: Option<String>,
    /// In krb5.conf's form.
    pub(super) settings: String,
}

#[derive(Clone)]
pub(super) enum Origin {
    Keytab {
        path: PathBuf,
        secret: Box<Secret>,
        principal: Option<String>,
    },
    Cache(Option<String>),
}

impl Kerberos {
    pub fn new(keys: &KerberosKeys) -> Result<Option<Self>, ConfigError> {
        let of_keytab = key_if_set(&keys.keytab_file).or(key_if_set(&keys.kerberos_principal));
        let key = (key_if_set(&keys.kerberos).or(of_keytab.clone()))
            .or(key_if_set(&keys.kerberos_cache))
            .or(key_if_set(&keys.kerberos_realm))
            .or(key_if_set(&keys.kerberos_servers));
        let Some(key) = key else {
            return Ok(None);
        };
        if !keys.kerberos.or(true)? {
            return Ok(None);
        }
        let origin = match (keys.kerberos_cache.optional()?, of_keytab) {
            (Some(_), Some(key)) => {
                return Err(
                    key.invalid("is for a keytab, but `kerberos_cache` is set too; keep one")
                );
            }
            (Some(Cache(name)), None) => Origin::Cache(name),
            (None, _) => {
                let file = keys.keytab_file.with_default(Some(HOSTS_KEYTAB));
                let secret = Secret::in_file(&file)?.ok_or_else(|| file.missing("a keytab"))?;
                Origin::Keytab {
                    path: file.get()?.0,
                    secret: Box::new(secret),
                    principal: keys.kerberos_principal.optional()?,
                }
            }
        };
        let realm = keys.kerberos_realm.optional()?.map(|it| it.0);
        let settings = match (keys.kerberos_servers.optional()?, &realm) {
            (None, _) => String::new(),
            (Some(_), None) => {
                return Err(keys.kerberos_realm.missing("the realm of kerberos_servers"));
            }
            (Some(servers), Some(realm)) => {
                let lines = String::from_iter(servers.iter().map(|it| format!("kdc = {}\n", it.0)));
                format!("[realms]\n{realm} = {{\n{lines}}}\n")
            }
        };
        Ok(Some(Self {
            key,
            origin,
            realm,
            settings,
        }))
    }

    /// What can be checked before any server is asked.
    pub fn check_host(&self) -> Result<(), ConfigError> {
        check_library().map_err(|cause| {
            self.key.invalid(format!(
                "needs MIT's Kerberos library, but {cause}. Install libgssapi-krb5-2, \
                 or krb5-libs on Red Hat's systems"
            ))
        })?;
        let Origin::Keytab { path, secret, .. } = &self.origin else {
            return Ok(());
        };
        super::keytab::check_file(path).map_err(|why| secret.unusable(&why))
    }
}

fn key_if_set<T>(setting: &Lazy<T>) -> Option<Key> {
    setting.is_set().then(|| setting.key())
}

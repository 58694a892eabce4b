//! Which servers to believe, and what to show them. There is no way to turn the check off.

mod certificate;
mod failure;
mod fingerprint;
mod identity;
mod pem;
mod verifier;

use std::path::PathBuf;
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::crypto::CryptoProvider;
use rustls::sign::SingleCertAndKey;
use sup_config::{ConfigError, FilePath, Key, Lazy};

use fingerprint::Fingerprint;
use verifier::Verifier;

pub(crate) use certificate::channel_binding;
pub use failure::explain;
pub(crate) use failure::{REQUIREMENTS, is_hang_up};
pub use identity::Identity;

sup_config::keys! {
    pub(crate) struct TlsKeys {
        /// The certificates to trust, in PEM form: a CA's, or the server's own. The
        /// [check](../guides/ldap.md#certificates) cannot be turned off. This key, `ca_dir` and
        /// `server_cert_sha256` add to each other.
        /// A server's own certificate must be in date, and any subjectAltName in it must name the host.
        /// Default: the system's CAs, unless `ca_dir` or `server_cert_sha256` is set
        pub ca_file: Lazy<FilePath>,
        /// A folder of such files, under any names.
        ca_dir: Lazy<FilePath>,
        /// Pins certificates by their SHA-256 fingerprint. SUP trusts each whatever its issuer,
        /// names and dates.
        server_cert_sha256: Lazy<Vec<Fingerprint>>,
        /// A client certificate in PEM form, with any chain after it.
        pub client_cert_file: Lazy<FilePath>,
        /// The client certificate's private key, in PEM form and without a passphrase. It may be in
        /// the same file as the certificate.
        client_key_file: Lazy<FilePath>,
    }
}

impl TlsKeys {
    /// One of those that say whom to trust, if any has a value.
    pub(crate) fn trust_key(&self) -> Option<Key> {
        let pins = &self.server_cert_sha256;
        (self.ca_file.unchecked().map(|_| self.ca_file.key()))
            .or_else(|| self.ca_dir.is_set().then(|| self.ca_dir.key()))
            .or_else(|| pins.is_set().then(|| pins.key()))
    }
}

pub struct Tls {
    ca_file: Option<PathBuf>,
    ca_key: Key,
    ca_dir: Option<(PathBuf, Key)>,
    pins: Vec<Fingerprint>,
    identity: Option<Identity>,
}

impl Tls {
    pub(crate) fn new(keys: &TlsKeys) -> Result<Self, ConfigError> {
        let pins = keys.server_cert_sha256.optional()?;
        if pins.as_ref().is_some_and(Vec::is_empty) {
            let why = "must hold at least one fingerprint, or be left out";
            return Err(keys.server_cert_sha256.invalid(why));
        }
        Ok(Self {
            pins: pins.unwrap_or_default(),
            ca_dir: (keys.ca_dir.optional()?).map(|it| (it.0, keys.ca_dir.key())),
            ca_file: keys.ca_file.optional()?.map(|it| it.0),
            ca_key: keys.ca_file.key(),
            identity: Identity::new(&keys.client_cert_file, &keys.client_key_file)?,
        })
    }

    pub(crate) fn client_config(&self) -> Result<ClientConfig, ConfigError> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|cause| self.ca_key.invalid(format!("cannot be used: {cause}")))?;
        let builder = builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self.verifier(&provider)?));
        Ok(match &self.identity {
            Some(identity) => {
                let identity = SingleCertAndKey::from(identity.load(&provider)?);
                builder.with_client_cert_resolver(Arc::new(identity))
            }
            None => builder.with_no_client_auth(),
        })
    }

    /// What is named takes the place of the system's CAs, so that none of them can vouch for the server.
    fn verifier(&self, provider: &CryptoProvider) -> Result<Verifier, ConfigError> {
        let mut trusted = Vec::new();
        if let Some(path) = &self.ca_file {
            trusted.extend(pem::trusted_in_file(path, &self.ca_key)?);
        }
        if let Some((path, key)) = &self.ca_dir {
            trusted.extend(pem::trusted_in_folder(path, key)?);
        }
        if trusted.is_empty() && self.pins.is_empty() {
            trusted = rustls_native_certs::load_native_certs().certs;
            if trusted.is_empty() {
                return Err(self.ca_key.invalid(
                    "is not set, and this system trusts no CA. Set it, or install ca-certificates",
                ));
            }
        }
        let algorithms = provider.signature_verification_algorithms;
        Ok(Verifier::new(self.pins.clone(), trusted, algorithms))
    }
}

//! Which servers to believe, and what to show them. There is no way to turn the check off.

mod identity;
mod pem;
mod verifier;

use std::path::PathBuf;
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::crypto::CryptoProvider;
use rustls::sign::SingleCertAndKey;
use sup_config::{ConfigError, FilePath, Key, Lazy};

use pem::{NO_CERTIFICATE, certificates, unusable};
use verifier::Verifier;

pub use identity::Identity;

sup_config::keys! {
    pub(crate) struct TlsKeys {
        /// The only certificates to trust, in PEM form: a CA's, or the server's own if it is
        /// self-signed. The server's certificate needs a subjectAltName. The check cannot be
        /// turned off.
        /// Default: the system's CAs
        pub ca_file: Lazy<FilePath>,
        /// A client certificate in PEM form, with any chain after it.
        pub client_cert_file: Lazy<FilePath>,
        /// The client certificate's private key, in PEM form and without a passphrase. It may be in
        /// the same file as the certificate.
        client_key_file: Lazy<FilePath>,
    }
}

pub struct Tls {
    ca_file: Option<PathBuf>,
    ca_key: Key,
    identity: Option<Identity>,
}

impl Tls {
    pub(crate) fn new(keys: &TlsKeys) -> Result<Self, ConfigError> {
        Ok(Self {
            ca_file: keys.ca_file.optional()?.map(|it| it.0),
            ca_key: keys.ca_file.key(),
            identity: Identity::new(&keys.client_cert_file, &keys.client_key_file)?,
        })
    }

    pub fn client_config(&self) -> Result<ClientConfig, ConfigError> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|cause| self.ca_key.invalid(format!("cannot be used: {cause}")))?;
        let builder = builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self.verifier(provider.clone())?));
        Ok(match &self.identity {
            Some(identity) => {
                let identity = SingleCertAndKey::from(identity.load(&provider)?);
                builder.with_client_cert_resolver(Arc::new(identity))
            }
            None => builder.with_no_client_auth(),
        })
    }

    /// A private CA takes the place of the system's, so that no other can vouch for the server.
    fn verifier(&self, provider: Arc<CryptoProvider>) -> Result<Verifier, ConfigError> {
        let key = &self.ca_key;
        let Some(path) = &self.ca_file else {
            let why =
                "is not set, and this system trusts no CA. Set it, or install ca-certificates";
            let system = rustls_native_certs::load_native_certs().certs;
            return Verifier::new(system, provider).ok_or_else(|| key.invalid(why));
        };
        Verifier::new(certificates(path, key)?, provider)
            .ok_or_else(|| unusable(path, key, NO_CERTIFICATE))
    }
}

/// The TLS error behind `error`, in words that name the remedy.
pub fn explain(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    use rustls::CertificateError::{NotValidForName, NotValidForNameContext, UnknownIssuer};
    let Some(tls) = error.downcast_ref::<rustls::Error>() else {
        // An I/O error hides what it wraps from `source`.
        return match error.downcast_ref::<std::io::Error>() {
            Some(io) => explain(io.get_ref()?),
            None => explain(error.source()?),
        };
    };
    Some(match tls {
        rustls::Error::InvalidCertificate(UnknownIssuer) => {
            "its certificate is not from a trusted CA. Set [source] ca_file to that CA's certificate, \
             or to the server's own if it is self-signed"
                .into()
        }
        rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            format!("{tls}. Use a name that the certificate lists as a subjectAltName")
        }
        _ if verifier::cause(tls) == Some(&webpki::Error::UnsupportedCertVersion) => {
            "its certificate is of X.509 version 1. Issue it again with a subjectAltName".into()
        }
        rustls::Error::InvalidCertificate(_) => {
            format!("{tls}. Check the server's certificate, [source] ca_file and this node's clock")
        }
        rustls::Error::AlertReceived(_) | rustls::Error::PeerIncompatible(_) => format!(
            "TLS failed: {tls}. The server must offer TLS 1.2 or later. \
             If it demands a client certificate, check [source] client_cert_file"
        ),
        _ => format!("TLS failed: {tls}. Check that the scheme fits the port"),
    })
}

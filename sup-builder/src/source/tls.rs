//! Which servers to believe. There is no way to turn the check off.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

use crate::config::{ConfigError, Key, Section};

pub struct Tls {
    ca_file: Option<PathBuf>,
    ca_key: Key,
}

impl Tls {
    pub fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        Ok(Self {
            ca_file: section.path("ca_file")?,
            ca_key: section.key("ca_file"),
        })
    }

    pub fn client_config(&self) -> Result<ClientConfig, ConfigError> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|cause| self.ca_key.invalid(format!("cannot be used: {cause}")))?;
        Ok(builder
            .with_root_certificates(self.roots()?)
            .with_no_client_auth())
    }

    /// A private CA takes the place of the system's, so that no other can vouch for the server.
    fn roots(&self) -> Result<RootCertStore, ConfigError> {
        let certificates = match &self.ca_file {
            Some(path) => certificates(path, &self.ca_key)?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        Ok(roots)
    }
}

fn certificates(path: &Path, key: &Key) -> Result<Vec<CertificateDer<'static>>, ConfigError> {
    let unusable = |why: String| key.invalid(format!("names {}, which {why}", path.display()));
    let pem =
        crate::text::read(path).map_err(|cause| unusable(format!("cannot be read: {cause}")))?;
    match CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(unusable("holds no certificate in PEM form".into())),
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
            "its certificate is not from a trusted CA. Set [source] ca_file to that CA's certificate"
                .into()
        }
        rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            format!("{tls}. Use a name that the certificate lists as a subjectAltName")
        }
        rustls::Error::InvalidCertificate(_) => {
            format!("{tls}. Check the server's certificate, [source] ca_file and this node's clock")
        }
        _ => format!("TLS failed: {tls}. Check that this port speaks TLS"),
    })
}

//! The certificate that SUP shows to a server that asks for one, or to the clients of `serve`.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{Error, InconsistentKeys, ServerConfig};
use sup_config::{ConfigError, Key, Secret, Section};

use super::pem::certificates;

/// What the keys `…_cert_file` and `…_key_file` begin with.
pub const CLIENT_IDENTITY: &str = "client";
pub const SERVER_IDENTITY: &str = "tls";

#[derive(Clone)]
pub struct Identity {
    certificate_name: String,
    certificate: PathBuf,
    certificate_setting: Key,
    private_key: Secret,
    private_key_setting: Key,
}

impl Identity {
    pub fn read(section: &Section<'_>, stem: &str) -> Result<Option<Self>, ConfigError> {
        let (certificate_name, key_name) =
            (format!("{stem}_cert_file"), format!("{stem}_key_file"));
        let private_key = Secret::read(section, &format!("{stem}_key"))?;
        match (section.path(&certificate_name)?, private_key) {
            (None, None) => Ok(None),
            (Some(certificate), Some(private_key)) => Ok(Some(Self {
                certificate,
                certificate_setting: section.key(&certificate_name),
                private_key,
                private_key_setting: section.key(&key_name),
                certificate_name,
            })),
            (None, Some(_)) => Err(section.missing(
                &certificate_name,
                "the PEM file of the certificate that the private key belongs to",
            )),
            (Some(_), None) => Err(section.missing(
                &key_name,
                "the PEM file that holds the private key of the certificate",
            )),
        }
    }

    pub fn server_config(&self) -> Result<ServerConfig, ConfigError> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let certified = SingleCertAndKey::from(self.load(&provider)?);
        let builder = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|cause| {
                (self.certificate_setting).invalid(format!("cannot be used: {cause}"))
            })?;
        Ok(builder
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(certified)))
    }

    pub fn load(&self, provider: &CryptoProvider) -> Result<CertifiedKey, ConfigError> {
        let chain = certificates(&self.certificate, &self.certificate_setting)?;
        // The parser's own errors are dropped, since they can quote the key.
        let unusable = |why: &str| {
            (self.private_key_setting).invalid(format!("names {}, which {why}", self.private_key))
        };
        let pem = self.private_key.reveal_key_file()?;
        let key = PrivateKeyDer::from_pem_slice(pem.expose().as_bytes())
            .map_err(|_| unusable("holds no private key in PEM form without a passphrase"))?;
        let key = (provider.key_provider.load_private_key(key))
            .map_err(|_| unusable("is not an ECDSA, Ed25519 or RSA key of at least 2048 bits"))?;
        let certified = CertifiedKey::new(chain, key);
        match certified.keys_match() {
            Err(Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => Err(unusable(&format!(
                "is not the key of the first certificate in {}",
                self.certificate_name
            ))),
            // One that rustls cannot parse, such as X.509 version 1, is the peer's to judge.
            _ => Ok(certified),
        }
    }
}

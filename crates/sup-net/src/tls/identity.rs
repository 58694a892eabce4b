//! The certificate that SUP shows to a server that asks for one, or to the clients of `serve`.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{Error, InconsistentKeys, ServerConfig};
use sup_config::{ConfigError, FilePath, Key, Lazy, Secret};

use super::pem::certificates;

#[derive(Clone)]
pub struct Identity {
    certificate_name: String,
    certificate: PathBuf,
    certificate_setting: Key,
    private_key: Secret,
    private_key_setting: Key,
}

impl Identity {
    pub fn new(
        cert_file: &Lazy<FilePath>,
        key_file: &Lazy<FilePath>,
    ) -> Result<Option<Self>, ConfigError> {
        match (Secret::in_file(key_file)?, cert_file.optional()?) {
            (None, None) => Ok(None),
            (Some(private_key), Some(FilePath(certificate))) => Ok(Some(Self {
                certificate_name: cert_file.name().into(),
                certificate,
                certificate_setting: cert_file.key(),
                private_key,
                private_key_setting: key_file.key(),
            })),
            (Some(_), None) => Err(cert_file
                .missing("the PEM file of the certificate that the private key belongs to")),
            (None, Some(_)) => {
                Err(key_file.missing("the PEM file that holds the private key of the certificate"))
            }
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

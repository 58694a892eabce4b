//! The certificate that SUP shows to a server that asks for one.

use std::path::PathBuf;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::CertifiedKey;
use rustls::{Error, InconsistentKeys};

use crate::config::{ConfigError, Key, Secret, Section};

const CERTIFICATE: &str = "client_cert_file";
const PRIVATE_KEY: &str = "client_key_file";

pub struct Identity {
    certificate: PathBuf,
    certificate_setting: Key,
    private_key: Secret,
    private_key_setting: Key,
}

impl Identity {
    pub fn read(section: &Section<'_>) -> Result<Option<Self>, ConfigError> {
        let private_key = Secret::read(section, "client_key")?;
        match (section.path(CERTIFICATE)?, private_key) {
            (None, None) => Ok(None),
            (Some(certificate), Some(private_key)) => Ok(Some(Self {
                certificate,
                certificate_setting: section.key(CERTIFICATE),
                private_key,
                private_key_setting: section.key(PRIVATE_KEY),
            })),
            (None, Some(_)) => Err(section.missing(
                CERTIFICATE,
                "the PEM file of the certificate that client_key_file belongs to",
            )),
            (Some(_), None) => Err(section.missing(
                PRIVATE_KEY,
                "the PEM file that holds the private key of client_cert_file",
            )),
        }
    }

    pub fn load(&self, provider: &CryptoProvider) -> Result<CertifiedKey, ConfigError> {
        let chain = super::certificates(&self.certificate, &self.certificate_setting)?;
        // The parser's own errors are dropped, since they can quote the key.
        let unusable = |why| {
            (self.private_key_setting).invalid(format!("names {}, which {why}", self.private_key))
        };
        let pem = self.private_key.reveal()?;
        let key = PrivateKeyDer::from_pem_slice(pem.expose().as_bytes())
            .map_err(|_| unusable("holds no private key in PEM form without a passphrase"))?;
        let key = (provider.key_provider.load_private_key(key))
            .map_err(|_| unusable("is not an ECDSA, Ed25519 or RSA key of at least 2048 bits"))?;
        let certified = CertifiedKey::new(chain, key);
        match certified.keys_match() {
            Err(Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => Err(unusable(
                "is not the key of the first certificate in client_cert_file",
            )),
            // One that rustls cannot parse, such as X.509 version 1, is the server's to judge.
            _ => Ok(certified),
        }
    }
}

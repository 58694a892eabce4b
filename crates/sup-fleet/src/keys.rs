//! Ed25519 keys, and how they are written.

use std::fmt;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use sup_config::{ConfigError, Revealed, Secret};
use zeroize::Zeroizing;

const PREFIX: &str = "ed25519:";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey(pub(super) [u8; 32]);

pub struct SigningKey(Ed25519KeyPair);

impl PublicKey {
    pub(super) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        let key = UnparsedPublicKey::new(&ED25519, self.0);
        key.verify(message, signature).is_ok()
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}", BASE64_STANDARD.encode(self.0))
    }
}

sup_config::from_text!(
    PublicKey,
    "the line that `sup-builder keygen` printed, in quotes",
    |text| {
        let bytes = BASE64_STANDARD.decode(text.trim().strip_prefix(PREFIX)?);
        bytes.ok()?.try_into().ok().map(Self)
    }
);

impl SigningKey {
    /// With its file, which is PKCS #8 in PEM, as OpenSSL writes one.
    pub fn generate() -> Option<(Self, Revealed)> {
        let der = Ed25519KeyPair::generate_pkcs8v1(&SystemRandom::new()).ok()?;
        let key = Ed25519KeyPair::from_pkcs8(der.as_ref()).ok()?;
        let encoded = Zeroizing::new(BASE64_STANDARD.encode(der));
        let pem = [
            "-----BEGIN PRIVATE KEY-----\n",
            &encoded,
            "\n-----END PRIVATE KEY-----\n",
        ];
        Some((Self(key), Revealed::new(&Zeroizing::new(pem.concat()))))
    }

    /// The parser's own errors are dropped, since they can quote the key.
    pub fn load(secret: &Secret) -> Result<Self, ConfigError> {
        let pem = secret.reveal_key_file()?;
        let der = PrivatePkcs8KeyDer::from_pem_slice(pem.expose().as_bytes());
        let der = der.ok().map(Zeroizing::new);
        let key = der.and_then(|der| Ed25519KeyPair::from_pkcs8(der.secret_pkcs8_der()).ok());
        let unusable =
            || secret.unusable(&"which holds no Ed25519 key. Make one with `sup-builder keygen`");
        key.map(Self).ok_or_else(unusable)
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.public_key().as_ref().try_into().unwrap_or_default())
    }

    pub(super) fn sign(&self, message: &[u8]) -> Vec<u8> {
        self.0.sign(message).as_ref().into()
    }
}

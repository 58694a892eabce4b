//! The OpenSSH key with which a node signs.

use std::path::Path;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{self as aws, EcdsaKeyPair, Ed25519KeyPair, KeyPair};
use ssh_key::encoding::Encode;
use ssh_key::private::KeypairData;
use ssh_key::public::{Ed25519PublicKey, KeyData};
use ssh_key::{Certificate, EcdsaCurve, LineEnding, PrivateKey, PublicKey, Signature, SshSig};
use sup_io::failure::Failure;
use sup_io::text::{self, SETTINGS};

use super::signature::{HASH, NAMESPACE, signed_data};

/// A longer one would not fit into a receipt.
const LONGEST_CERTIFICATE: usize = 6 << 10;

pub struct HostKey {
    pair: Pair,
    public: KeyData,
    /// In the form of a `-cert.pub` file.
    pub(super) certificate: Option<String>,
}

enum Pair {
    Ed25519(Ed25519KeyPair),
    Ecdsa(EcdsaKeyPair),
}

impl HostKey {
    /// With the certificate beside it, if there is one.
    pub fn load(path: &Path) -> Result<Self, Failure> {
        let unusable = |why: &str| {
            Failure::fatal(format!(
                "cannot sign with {}: {why}. Set [source] receipt_key_file to a key from \
                 `ssh-keygen -t ed25519 -N ''`",
                path.display()
            ))
        };
        let pem = (SETTINGS.read_secret(path)).map_err(|cause| unusable(&cause.to_string()))?;
        // The parser's own errors are dropped, since they can quote the key.
        let key = PrivateKey::from_openssh(pem.trim_ascii())
            .map_err(|_| unusable("it holds no private key in OpenSSH's format"))?;
        let pair = match key.key_data() {
            KeypairData::Ed25519(pair) => {
                let pair =
                    Ed25519KeyPair::from_seed_and_public_key(pair.private.as_ref(), &pair.public.0);
                pair.map(Pair::Ed25519)
            }
            KeypairData::Ecdsa(pair) => {
                let algorithm = match pair.curve() {
                    EcdsaCurve::NistP256 => &aws::ECDSA_P256_SHA256_FIXED_SIGNING,
                    EcdsaCurve::NistP384 => &aws::ECDSA_P384_SHA384_FIXED_SIGNING,
                    EcdsaCurve::NistP521 => &aws::ECDSA_P521_SHA512_FIXED_SIGNING,
                };
                let (private, public) = (pair.private_key_bytes(), pair.public_key_bytes());
                EcdsaKeyPair::from_private_key_and_public_key(algorithm, private, public)
                    .map(Pair::Ecdsa)
            }
            _ if key.is_encrypted() => return Err(unusable("it has a passphrase")),
            _ => return Err(unusable("it is neither an Ed25519 nor an ECDSA key")),
        };
        let public = key.public_key().key_data().clone();
        Ok(Self {
            pair: pair.map_err(|_| unusable("it is damaged"))?,
            certificate: certificate_beside(path, &public),
            public,
        })
    }

    /// An Ed25519 key, for a node that is only simulated.
    pub fn from_seed(seed: &[u8; 32]) -> Result<Self, Failure> {
        let pair = Ed25519KeyPair::from_seed_unchecked(seed).map_err(|_| library_failure())?;
        let public = pair.public_key().as_ref().try_into().unwrap_or_default();
        Ok(Self {
            pair: Pair::Ed25519(pair),
            public: KeyData::Ed25519(Ed25519PublicKey(public)),
            certificate: None,
        })
    }

    /// As in a `.pub` file.
    pub(crate) fn public_line(&self) -> String {
        (PublicKey::from(self.public.clone()).to_openssh()).unwrap_or_default()
    }

    /// What `ssh-keygen -Y sign` would write.
    pub(super) fn sign(&self, message: &[u8]) -> Result<String, Failure> {
        let sign = || {
            let data = signed_data(message).ok()?;
            let bytes = match &self.pair {
                Pair::Ed25519(pair) => pair.sign(&data).as_ref().to_vec(),
                Pair::Ecdsa(pair) => {
                    as_mpints(pair.sign(&SystemRandom::new(), &data).ok()?.as_ref())?
                }
            };
            let signature = Signature::new(self.public.algorithm(), bytes).ok()?;
            let framed = SshSig::new(self.public.clone(), NAMESPACE, HASH, signature).ok()?;
            framed.to_pem(LineEnding::LF).ok()
        };
        sign().ok_or_else(library_failure)
    }
}

fn library_failure() -> Failure {
    Failure::fatal("the cryptographic library has failed")
}

/// One that is left over from an earlier key is passed over.
fn certificate_beside(key_file: &Path, key: &KeyData) -> Option<String> {
    let mut path = key_file.as_os_str().to_owned();
    path.push("-cert.pub");
    let mut certificate = Certificate::from_openssh(text::read(path.as_ref()).ok()?.trim()).ok()?;
    certificate.set_comment("");
    let line = certificate.to_openssh().ok()?;
    (certificate.public_key() == key && line.len() <= LONGEST_CERTIFICATE).then_some(line)
}

/// ECDSA's two numbers, as RFC 4251 writes them.
fn as_mpints(fixed: &[u8]) -> Option<Vec<u8>> {
    let mut pair = Vec::new();
    for number in fixed.chunks(fixed.len() / 2) {
        let digits = &number[number.iter().position(|&it| it != 0)?..];
        let sign: &[u8] = if digits[0] >= 0x80 { &[0] } else { &[] };
        [sign, digits].concat().encode(&mut pair).ok()?;
    }
    Some(pair)
}

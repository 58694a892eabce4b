//! Checking SSH signatures. ssh-key only frames them here, so that one library does all cryptography.

use aws_lc_rs::digest::{SHA256, SHA512, digest};
use aws_lc_rs::signature::{self as aws, RsaPublicKeyComponents, UnparsedPublicKey};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use ssh_key::encoding::{Decode, Decoder, Encode};
use ssh_key::public::KeyData;
use ssh_key::{Algorithm, EcdsaCurve, HashAlg, Mpint, Signature, SshSig};

/// With SSHSIG's own prefix, it keeps a receipt's signature from passing for any other.
pub const NAMESPACE: &str = "sup-receipt";
pub const HASH: HashAlg = HashAlg::Sha512;

/// What the key signs, as OpenSSH's PROTOCOL.sshsig has it.
pub fn signed_data(message: &[u8]) -> ssh_key::Result<Vec<u8>> {
    SshSig::signed_data_for_prehash(NAMESPACE, HASH, digest(&SHA512, message).as_ref())
}

/// As `ssh-keygen -l` prints it.
pub fn fingerprint(key: &KeyData) -> String {
    let sum = digest(&SHA256, &key.encode_vec().unwrap_or_default());
    format!("SHA256:{}", BASE64_STANDARD_NO_PAD.encode(sum))
}

/// RSA is for the authorities that sign host certificates.
pub fn has_signed(key: &KeyData, data: &[u8], signature: &Signature) -> bool {
    let bytes = signature.as_bytes();
    let verify = || match (key, signature.algorithm()) {
        (KeyData::Ed25519(key), Algorithm::Ed25519) => {
            let key = UnparsedPublicKey::new(&aws::ED25519, key.0);
            key.verify(data, bytes).ok()
        }
        (KeyData::Ecdsa(key), Algorithm::Ecdsa { curve }) if curve == key.curve() => {
            let (algorithm, width) = match curve {
                EcdsaCurve::NistP256 => (&aws::ECDSA_P256_SHA256_FIXED, 32),
                EcdsaCurve::NistP384 => (&aws::ECDSA_P384_SHA384_FIXED, 48),
                EcdsaCurve::NistP521 => (&aws::ECDSA_P521_SHA512_FIXED, 66),
            };
            let key = UnparsedPublicKey::new(algorithm, key.as_sec1_bytes());
            key.verify(data, &at_fixed_width(bytes, width)?).ok()
        }
        (KeyData::Rsa(key), Algorithm::Rsa { hash: Some(hash) }) => {
            let parameters = match hash {
                HashAlg::Sha256 => &aws::RSA_PKCS1_2048_8192_SHA256,
                _ => &aws::RSA_PKCS1_2048_8192_SHA512,
            };
            let (n, e) = (magnitude(key.n()), magnitude(key.e()));
            let key = RsaPublicKeyComponents { n, e };
            key.verify(parameters, data, bytes).ok()
        }
        _ => None,
    };
    verify().is_some()
}

fn magnitude(number: &Mpint) -> &[u8] {
    let bytes = number.as_bytes();
    bytes.strip_prefix(&[0]).unwrap_or(bytes)
}

/// SSH writes ECDSA's two numbers each at its own length.
fn at_fixed_width(pair: &[u8], width: usize) -> Option<Vec<u8>> {
    let (mut reader, mut fixed) = (Decoder::from_bytes(pair).ok()?, Vec::new());
    for end in [width, 2 * width] {
        let number = Mpint::decode(&mut reader).ok()?;
        let digits = Some(magnitude(&number)).filter(|it| it.len() <= width)?;
        fixed.resize(end - digits.len(), 0);
        fixed.extend(digits);
    }
    Some(fixed)
}

//! Files and folders of certificates.

use std::fs;
use std::path::Path;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use sup_config::{ConfigError, Key};
use webpki::anchor_from_trusted_cert;

const NO_CERTIFICATE: &str = "holds no certificate in PEM form. \
    Convert a binary one with `openssl x509 -inform DER -in FILE`";
const MOST_FILES: usize = 10_000;

type Certificates = Vec<CertificateDer<'static>>;

/// The certificates in the file that `key` names: at least one.
pub fn certificates(path: &Path, key: &Key) -> Result<Certificates, ConfigError> {
    let pem = sup_io::text::read(path).map_err(|cause| unreadable(path, key, &cause))?;
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    (found.ok().filter(|found| !found.is_empty()))
        .ok_or_else(|| unusable(path, key, NO_CERTIFICATE))
}

pub fn trusted_in_file(path: &Path, key: &Key) -> Result<Certificates, ConfigError> {
    usable(certificates(path, key)?, path, key)
}

/// Such a folder also holds keys, revocation lists and stale links, which are passed over.
pub fn trusted_in_folder(path: &Path, key: &Key) -> Result<Certificates, ConfigError> {
    let files = fs::read_dir(path).map_err(|cause| unreadable(path, key, &cause))?;
    let files = Vec::from_iter(files.flatten().take(MOST_FILES + 1).map(|it| it.path()));
    if files.len() > MOST_FILES {
        return Err(unusable(path, key, "holds more than 10,000 files"));
    }
    let found = (files.iter().filter(|it| it.is_file())).flat_map(|it| certificates(it, key));
    usable(found.flatten().collect(), path, key)
}

fn usable(found: Certificates, path: &Path, key: &Key) -> Result<Certificates, ConfigError> {
    match found.iter().any(|it| anchor_from_trusted_cert(it).is_ok()) {
        true => Ok(found),
        false => Err(unusable(path, key, NO_CERTIFICATE)),
    }
}

fn unreadable(path: &Path, key: &Key, cause: &std::io::Error) -> ConfigError {
    unusable(path, key, &format!("cannot be read: {cause}"))
}

fn unusable(path: &Path, key: &Key, why: &str) -> ConfigError {
    key.invalid(format!("names {}, which {why}", path.display()))
}

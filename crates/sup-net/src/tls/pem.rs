//! Files of certificates.

use std::path::Path;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use sup_config::{ConfigError, Key};

pub const NO_CERTIFICATE: &str = "holds no certificate in PEM form";

/// The certificates in the file that `key` names: at least one.
pub fn certificates(path: &Path, key: &Key) -> Result<Vec<CertificateDer<'static>>, ConfigError> {
    let pem = sup_io::text::read(path)
        .map_err(|cause| unusable(path, key, &format!("cannot be read: {cause}")))?;
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    (found.ok().filter(|found| !found.is_empty()))
        .ok_or_else(|| unusable(path, key, NO_CERTIFICATE))
}

pub fn unusable(path: &Path, key: &Key, why: &str) -> ConfigError {
    key.invalid(format!("names {}, which {why}", path.display()))
}

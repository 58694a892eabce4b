//! What rustls does not tell of a certificate, least of all of one of X.509 version 1.

use std::time::{Duration, UNIX_EPOCH};

use asn1_rs::{Any, Class, FromBer, Tag};
use aws_lc_rs::digest::{self, Algorithm};
use rustls::client::verify_server_name;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, Error};

/// Whether it has no subjectAltName, so that at most its CN says whose it is.
pub fn is_nameless(certificate: &CertificateDer<'_>, name: &ServerName<'_>) -> bool {
    match check_name(certificate, name) {
        Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext {
            presented,
            ..
        })) => presented.is_empty(),
        Err(error) => cause(&error) == Some(&webpki::Error::UnsupportedCertVersion),
        Ok(()) => false,
    }
}

pub fn check_name(certificate: &CertificateDer<'_>, name: &ServerName<'_>) -> Result<(), Error> {
    verify_server_name(&ParsedCertificate::try_from(certificate)?, name)
}

pub fn check_dates(certificate: &CertificateDer<'_>, now: UnixTime) -> Result<(), Error> {
    let (start, end) = validity(certificate).ok_or(CertificateError::BadEncoding)?;
    let now = humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(now.as_secs()));
    match now.to_string().replace(['-', ':', 'T'], "") {
        now if now < start => Err(CertificateError::NotValidYet.into()),
        now if now > end => Err(CertificateError::Expired.into()),
        _ => Ok(()),
    }
}

/// Each as `YYYYMMDDHHMMSSZ`, which sorts as text. See RFC 5280, section 4.1.
fn validity(certificate: &[u8]) -> Option<(String, String)> {
    let signed = values(values(certificate).next()?.data).next()?;
    let mut after_version = values(signed.data).skip_while(|it| it.class() != Class::Universal);
    let mut times = values(after_version.nth(3)?.data).map(|time| {
        let text = String::from_utf8_lossy(time.data);
        match time.tag() {
            Tag::UtcTime if *text < *"50" => format!("20{text}"),
            Tag::UtcTime => format!("19{text}"),
            _ => text.into(),
        }
    });
    times.next().zip(times.next())
}

/// `tls-server-end-point` of RFC 5929, which ties a bind to the connection that it is sent on.
pub fn channel_binding(certificate: &[u8]) -> Vec<u8> {
    let hash = signatures_hash(certificate).unwrap_or(&digest::SHA256);
    [
        b"tls-server-end-point:",
        digest::digest(hash, certificate).as_ref(),
    ]
    .concat()
}

/// The one that the certificate is signed with. SHA-256 stands in for MD5, for SHA-1, and for none.
fn signatures_hash(certificate: &[u8]) -> Option<&'static Algorithm> {
    let mut algorithm = values(values(values(certificate).next()?.data).nth(1)?.data);
    let mut id = algorithm.next()?.as_oid().ok()?.to_id_string();
    // RSASSA-PSS names its hash in the first of its parameters.
    if id == "1.2.840.113549.1.1.10" {
        let hash = values(algorithm.next()?.data)
            .next()
            .filter(|it| it.tag().0 == 0)?;
        let hash = values(values(hash.data).next()?.data).next()?;
        id = hash.as_oid().ok()?.to_id_string();
    }
    // With RSA, with ECDSA, and by itself.
    match id.as_str() {
        "1.2.840.113549.1.1.14" | "1.2.840.10045.4.3.1" | "2.16.840.1.101.3.4.2.4" => {
            Some(&digest::SHA224)
        }
        "1.2.840.113549.1.1.12" | "1.2.840.10045.4.3.3" | "2.16.840.1.101.3.4.2.2" => {
            Some(&digest::SHA384)
        }
        "1.2.840.113549.1.1.13" | "1.2.840.10045.4.3.4" | "2.16.840.1.101.3.4.2.3" => {
            Some(&digest::SHA512)
        }
        _ => None,
    }
}

fn values(mut bytes: &[u8]) -> impl Iterator<Item = Any<'_>> {
    std::iter::from_fn(move || {
        let value;
        (bytes, value) = Any::from_ber(bytes).ok()?;
        Some(value)
    })
}

/// A fault of a certificate that rustls has no name of its own for.
pub fn cause(error: &Error) -> Option<&webpki::Error> {
    match error {
        Error::InvalidCertificate(CertificateError::Other(other)) => other.0.downcast_ref(),
        _ => None,
    }
}

//! Why a handshake failed, in words that name the remedy.

use std::io;
use std::sync::Arc;

use rustls::{AlertDescription, CertificateError, Error, OtherError};

use super::certificate::cause;
use super::fingerprint::Fingerprint;

/// For a server that gives no reason, or no better one than that the handshake failed.
pub const REQUIREMENTS: &str = "SUP needs TLS 1.3, or TLS 1.2 with ECDHE and AES-GCM or ChaCha20. \
    Check the server's versions and cipher suites, and whether it demands a client certificate \
    ([source] client_cert_file)";

/// A server's certificate that was refused.
#[derive(Debug, thiserror::Error)]
#[error(
    "{reason}. To trust exactly this certificate, set [source] server_cert_sha256 = \"{fingerprint}\", \
     but first check that `openssl x509 -noout -fingerprint -sha256 -in FILE` gives the same \
     for the certificate's file on the server"
)]
pub struct Distrust {
    pub reason: Reason,
    pub fingerprint: Fingerprint,
}

#[derive(Debug, thiserror::Error)]
pub enum Reason {
    #[error(
        "its certificate is not one that is pinned. Either the server has a new one, \
         or another machine answers in its place"
    )]
    NotPinned,
    #[error(
        "its certificate has no subjectAltName, and SUP takes no CA's word for a CN alone. \
         Give the server one that has"
    )]
    Nameless,
    #[error(
        "its certificate is not from a trusted CA. Set [source] ca_file to that CA's certificate, \
         or to the server's own if it is self-signed"
    )]
    UnknownIssuer,
    #[error("{0}. Use a name that the certificate lists as a subjectAltName")]
    OtherName(Error),
    #[error("its certificate has expired. Renew it, or correct this node's clock")]
    Expired,
    #[error("its certificate is not valid yet. Check this node's clock")]
    NotValidYet,
    #[error("{0}. Check the server's certificate and [source] ca_file")]
    Other(Error),
}

impl From<Error> for Reason {
    fn from(error: Error) -> Self {
        use CertificateError as Fault;
        match &error {
            Error::InvalidCertificate(Fault::UnknownIssuer) => Self::UnknownIssuer,
            // `openssl req -x509` marks what it makes as a CA.
            _ if cause(&error) == Some(&webpki::Error::CaUsedAsEndEntity) => Self::UnknownIssuer,
            Error::InvalidCertificate(
                Fault::NotValidForName | Fault::NotValidForNameContext { .. },
            ) => Self::OtherName(error),
            Error::InvalidCertificate(Fault::Expired | Fault::ExpiredContext { .. }) => {
                Self::Expired
            }
            Error::InvalidCertificate(Fault::NotValidYet | Fault::NotValidYetContext { .. }) => {
                Self::NotValidYet
            }
            _ => Self::Other(error),
        }
    }
}

impl From<Distrust> for Error {
    fn from(distrust: Distrust) -> Self {
        CertificateError::Other(OtherError(Arc::new(distrust))).into()
    }
}

/// Whether the peer closed the connection. Some servers say no more when nothing is in common.
pub fn is_hang_up(error: &(dyn std::error::Error + 'static)) -> bool {
    match error.downcast_ref::<io::Error>() {
        Some(io) => {
            matches!(
                io.kind(),
                io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset
            ) || io.get_ref().is_some_and(|inner| is_hang_up(inner))
        }
        None => error.source().is_some_and(is_hang_up),
    }
}

/// `None` if no TLS error is behind `error`.
pub fn explain(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    use AlertDescription::{BadCertificate, CertificateExpired, CertificateRequired, UnknownCA};
    let Some(tls) = error.downcast_ref::<Error>() else {
        // An I/O error hides what it wraps from `source`.
        return match error.downcast_ref::<io::Error>() {
            Some(io) => explain(io.get_ref()?),
            None => explain(error.source()?),
        };
    };
    Some(match tls {
        Error::InvalidCertificate(CertificateError::Other(other)) if other.0.is::<Distrust>() => {
            other.0.to_string()
        }
        // The certificate itself has passed by then.
        Error::InvalidCertificate(_) => format!(
            "the TLS handshake failed on the server's signature: {tls}. \
             Its key must be ECDSA, Ed25519, or RSA of at least 2048 bits"
        ),
        Error::AlertReceived(
            BadCertificate | CertificateExpired | CertificateRequired | UnknownCA,
        ) => format!(
            "the TLS handshake failed: {tls}. \
             The server demands a client certificate that it trusts. Check [source] client_cert_file"
        ),
        Error::AlertReceived(_) | Error::PeerIncompatible(_) | Error::PeerMisbehaved(_) => {
            format!("the TLS handshake failed: {tls}. {REQUIREMENTS}")
        }
        _ => format!("TLS failed: {tls}. Check that the scheme fits the port"),
    })
}

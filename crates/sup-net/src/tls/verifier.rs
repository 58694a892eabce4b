//! The three ways to trust a server: its certificate is pinned, a trusted CA has signed it, or it
//! is itself among the trusted ones. In each, the server must prove that it has the key.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use webpki::{RawPublicKeyEntity, anchor_from_trusted_cert, spki_for_anchor};

use super::certificate::{check_dates, check_name, is_nameless};
use super::failure::{Distrust, Reason};
use super::fingerprint::Fingerprint;

#[derive(Debug)]
pub struct Verifier {
    pins: Vec<Fingerprint>,
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn new(
        pins: Vec<Fingerprint>,
        trusted: Vec<CertificateDer<'static>>,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        Self {
            pins,
            trusted,
            roots,
            algorithms,
        }
    }

    fn check_unpinned(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        now: UnixTime,
    ) -> Result<(), Reason> {
        if self.trusted.is_empty() {
            return Err(Reason::NotPinned);
        }
        let is_trusted_itself = self.trusted.iter().any(|it| it == certificate);
        match (is_trusted_itself, is_nameless(certificate, name)) {
            (true, true) if !limits_names(certificate) => {
                return Ok(check_dates(certificate, now)?);
            }
            (true, false) => check_dates(certificate, now)?,
            (_, true) if self.pins.is_empty() => return Err(Reason::Nameless),
            (_, true) => return Err(Reason::NotPinned),
            (false, false) => verify_server_cert_signed_by_trust_anchor(
                &ParsedCertificate::try_from(certificate)?,
                &self.roots,
                intermediates,
                now,
                self.algorithms.all,
            )?,
        }
        Ok(check_name(certificate, name)?)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let fingerprint = Fingerprint::of(certificate);
        if !self.pins.contains(&fingerprint) {
            (self.check_unpinned(certificate, intermediates, name, now)).map_err(|reason| {
                Distrust {
                    reason,
                    fingerprint,
                }
            })?;
        }
        Ok(ServerCertVerified::assertion())
    }

    /// rustls's own function takes no certificate of version 1.
    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        let key = RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
        let is_valid = (self.algorithms.mapping.iter())
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| *algorithms)
            .any(|it| (key.verify_signature(*it, message, signed.signature())).is_ok());
        match is_valid {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// A CA that may vouch only for some names must not get round that by answering itself.
fn limits_names(certificate: &CertificateDer<'_>) -> bool {
    anchor_from_trusted_cert(certificate).is_ok_and(|it| it.name_constraints.is_some())
}

fn public_key(certificate: &CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    let anchor =
        anchor_from_trusted_cert(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(spki_for_anchor(&anchor))
}

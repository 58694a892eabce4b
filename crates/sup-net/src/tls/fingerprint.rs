//! What a certificate is pinned by.

use std::fmt;

use aws_lc_rs::digest::{SHA256, digest};
use rustls::pki_types::CertificateDer;

#[derive(Clone, Debug, PartialEq)]
pub struct Fingerprint(Vec<u8>);

sup_config::from_text!(
    Fingerprint,
    "a SHA-256 fingerprint of 64 hex digits, with or without colons",
    Fingerprint::parse
);

impl Fingerprint {
    pub fn of(certificate: &CertificateDer<'_>) -> Self {
        Self(digest(&SHA256, certificate).as_ref().into())
    }

    /// Also with the label that openssl prints before it.
    fn parse(text: &str) -> Option<Self> {
        let digits = text.rsplit('=').next()?.chars();
        let digits = digits.filter(|it| *it != ':' && !it.is_whitespace());
        let digits = digits.map(|it| u8::try_from(it.to_digit(16)?).ok());
        let digits = digits.collect::<Option<Vec<u8>>>()?;
        (digits.len() == 2 * SHA256.output_len())
            .then(|| Self(digits.chunks(2).map(|it| it[0] << 4 | it[1]).collect()))
    }
}

/// As openssl prints it.
impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = self.0.iter().map(|byte| format!("{byte:02X}"));
        f.write_str(&Vec::from_iter(bytes).join(":"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_read_as_tools_print_it_and_only_whole() {
        let fingerprint = Fingerprint::of(&b"certificate"[..].into());
        let text = fingerprint.to_string();
        for written in [
            format!("sha256 Fingerprint={text}\n"),
            text.replace(':', "").to_lowercase(),
            text.replace(':', " "),
        ] {
            assert_eq!(Fingerprint::parse(&written), Some(fingerprint.clone()));
        }
        for wrong in ["", &text[1..], &text[36..], &format!("{text}:00")] {
            assert_eq!(Fingerprint::parse(wrong), None);
        }
    }
}

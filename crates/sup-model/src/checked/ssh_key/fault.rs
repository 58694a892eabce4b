//! Why a key is dropped, and the limits on keys.

use serde::{Deserialize, Serialize};

pub const MOST_KEYS: usize = 1000;
pub const MAX_BYTES: usize = 16 * 1024;
pub const MAX_VALUE_MIB: usize = 1;

/// None holds any of the text, which may be a secret.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
pub enum KeyFault {
    #[error("holds a control character")]
    NotOneLine,
    #[error("is longer than {MAX_BYTES} bytes, or in a value of more than {MAX_VALUE_MIB} MiB")]
    TooLong,
    #[error("is not a whole OpenSSH public key")]
    Malformed,
    #[error("is beyond the {MOST_KEYS} that a user may have")]
    TooMany,
    #[error("holds a private key")]
    Private,
    #[error("is in PEM, PGP or X.509 form, which sshd does not read")]
    OtherFormat,
    #[error("has a header other than Subject and Comment, which may be meant to restrict it")]
    UnknownHeader,
    #[error("stands in the comment of another, where it may be meant to be off or restricted")]
    InComment,
    #[error("has text in front that sshd does not take as options")]
    BadOptions,
    #[error("is labelled with another type than it has")]
    WrongLabel,
    #[error("is of a type that sshd does not know")]
    UnknownType,
    #[error("is a DSA key, which sshd no longer accepts")]
    Dsa,
    #[error("is an RSA key of fewer than 1024 or more than 16384 bits, which sshd refuses")]
    RsaSize,
    #[error("is a certificate, which sshd does not take in place of a key")]
    Certificate,
}

impl KeyFault {
    pub fn remedy(self) -> &'static str {
        match self {
            Self::NotOneLine | Self::TooLong | Self::Malformed | Self::WrongLabel => {
                "Store it again, as ssh-keygen writes it to a .pub file."
            }
            Self::TooMany => "Remove the keys that are not in use.",
            Self::Private => {
                "Remove it. Others may have read it, so have its owner make a new pair, and store only the .pub file."
            }
            Self::OtherFormat => {
                "Store an OpenSSH key. `ssh-keygen -i -m PKCS8 -f FILE` converts a PEM public key."
            }
            Self::UnknownHeader | Self::InComment => {
                "Store each key on a line of its own, with any options in front."
            }
            Self::BadOptions => {
                "Correct the options by sshd(8), and keep them on the key's line, with no blank outside quotes."
            }
            Self::UnknownType | Self::Dsa | Self::RsaSize => {
                "Have its owner make a new one with `ssh-keygen -t ed25519`."
            }
            Self::Certificate => {
                "Remove it. sshd takes certificates from the client, if TrustedUserCAKeys names their CA."
            }
        }
    }
}

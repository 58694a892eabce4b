//! A receipt: one line of JSON, and an SSH signature of that line.

use serde::{Deserialize, Serialize};
use ssh_key::SshSig;
use ssh_key::public::KeyData;
use sup_engine::Digest;
use sup_io::failure::Failure;
use sup_io::text::Printable;

use super::host_key::HostKey;
use super::node_name::NodeName;
use super::signature::{HASH, NAMESPACE, fingerprint, has_signed, signed_data};

const FORMAT: u32 = 1;
/// With these, a receipt stays well within what its reader takes.
const MOST_PROBLEMS: usize = 5;
const MOST_NAMED: usize = 10;
const LONGEST_MESSAGE: usize = 250;
const LONGEST_NAME: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    format: u32,
    pub node: NodeName,
    /// Milliseconds since 1970, by the node's clock.
    pub time_ms: i64,
    /// Of sup-builder.
    pub version: String,
    pub applied: Option<Applied>,
    pub health: Condition,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificate: Option<String>,
}

/// What a node's cache is made from, and its targets have been given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Applied {
    pub cluster: String,
    pub serial: u64,
    /// In hexadecimal. A snapshot that was applied by an earlier release has none.
    pub digest: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub problems: Vec<Problem>,
    /// How many people still have something that they should have lost, and the first few.
    pub unrevoked: usize,
    pub unrevoked_users: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    /// As in `status --json`.
    pub cause: String,
    pub message: String,
}

/// It is as its own key signed it, whoever holds that.
pub struct SignedReceipt {
    pub receipt: Receipt,
    pub(super) key: KeyData,
    pub fingerprint: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Flaw {
    #[error("the file is no receipt, or is cut short. Check who can write there")]
    NotAReceipt,
    #[error("the receipt was damaged or altered after it was signed. Check who can write there")]
    BadSignature,
    #[error("the receipt has format {0}, which is a later release's. Upgrade sup-builder here")]
    Later(u32),
}

impl Applied {
    pub fn new(cluster: &str, serial: u64, digest: Option<Digest>) -> Self {
        Self {
            cluster: cluster.into(),
            serial,
            digest: digest.map(|it| it.hex()),
        }
    }
}

impl Condition {
    /// Each problem is a cause and a message.
    pub fn new<'a>(
        problems: impl Iterator<Item = (&'a str, &'a str)>,
        unrevoked: impl ExactSizeIterator<Item = &'a str>,
    ) -> Self {
        let cut = |text, most| Printable(text).to_string().chars().take(most).collect();
        let problems = problems.map(|(cause, message)| Problem {
            cause: cause.into(),
            message: cut(message, LONGEST_MESSAGE),
        });
        Self {
            problems: problems.take(MOST_PROBLEMS).collect(),
            unrevoked: unrevoked.len(),
            unrevoked_users: (unrevoked.take(MOST_NAMED).map(|it| cut(it, LONGEST_NAME))).collect(),
        }
    }

    pub fn is_good(&self) -> bool {
        *self == Self::default()
    }
}

impl Receipt {
    pub fn new(node: NodeName, time_ms: i64, applied: Option<Applied>, health: Condition) -> Self {
        Self {
            format: FORMAT,
            node,
            time_ms,
            version: env!("CARGO_PKG_VERSION").into(),
            applied,
            health,
            certificate: None,
        }
    }

    /// The whole file.
    pub fn signed_by(&self, key: &HostKey) -> Result<String, Failure> {
        let line = serde_json::to_string(self).map_err(|it| Failure::fatal(it.to_string()))? + "\n";
        let signature = key.sign(line.as_bytes())?;
        Ok(line + &signature)
    }

    /// Of its first line.
    pub fn parse(line: &[u8]) -> Result<Self, Flaw> {
        #[derive(Deserialize)]
        struct Any {
            format: u32,
        }
        match serde_json::from_slice(line) {
            Ok(Any { format: FORMAT }) => serde_json::from_slice(line).or(Err(Flaw::NotAReceipt)),
            Ok(Any { format }) if format > FORMAT => Err(Flaw::Later(format)),
            _ => Err(Flaw::NotAReceipt),
        }
    }
}

impl SignedReceipt {
    pub fn open(file: &[u8]) -> Result<Self, Flaw> {
        let end = file.iter().position(|&it| it == b'\n');
        let (line, armour) = file.split_at(end.ok_or(Flaw::NotAReceipt)? + 1);
        let receipt = Receipt::parse(line)?;
        let framed = SshSig::from_pem(armour).map_err(|_| Flaw::NotAReceipt)?;
        let key = framed.public_key();
        let is_intact = (framed.namespace(), framed.hash_alg()) == (NAMESPACE, HASH)
            && signed_data(line).is_ok_and(|data| has_signed(key, &data, framed.signature()));
        let signed = || Self {
            receipt,
            fingerprint: fingerprint(key),
            key: key.clone(),
        };
        is_intact.then(signed).ok_or(Flaw::BadSignature)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(health: Condition) -> String {
        let applied = Applied::new("east", 7, Some(Digest::of(b"")));
        let receipt = Receipt::new("gpu1".parse().unwrap(), 9, Some(applied), health);
        (receipt.signed_by(&HostKey::from_seed(&[1; 32]).unwrap())).unwrap()
    }

    #[test]
    fn no_flipped_bit_and_no_cut_gives_another_receipt_or_key() {
        let whole = file(Condition::default()).into_bytes();
        let open = |bytes: &[u8]| SignedReceipt::open(bytes).map(|it| (it.receipt, it.key));
        let right = open(&whole).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1 << (at % 8);
            for other in [&flipped[..], &whole[..at]] {
                assert!(open(other).ok().is_none_or(|it| it == right), "{at}");
            }
        }
        assert_eq!(open(b"{\"format\":2}\n").err(), Some(Flaw::Later(2)));
    }

    #[test]
    fn the_worst_health_leaves_room_for_a_certificate() {
        let long = "𝔞".repeat(1000);
        let problems = std::iter::repeat_n(("last-run", &*long), 99);
        let health = Condition::new(problems, std::iter::repeat_n(&*long, 99));
        assert_eq!(health.unrevoked, 99);
        assert!(file(health).len() < (16 - 7) << 10);
    }
}

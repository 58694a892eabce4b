//! What each node's receipt comes to.

use std::collections::BTreeMap;
use std::time::Duration;

use sup_io::text::{Printable, some_of};
use sup_model::stamp::CLOCK_SLACK;

use super::node_keys::Known;
use super::node_name::NodeName;
use super::receipt::{Applied, Condition, SignedReceipt};

/// What the publisher has sent.
#[derive(Clone)]
pub struct Goal {
    /// With the serial that it had when it was first signed.
    pub newest_change: Applied,
    /// Signing again moves only this.
    pub last_signed: u64,
    /// A node lags below this serial.
    pub wanted: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Current,
    Lagging,
    Failing,
    Silent,
    NeverAnswered,
    Untrusted,
}

pub struct Node<'a> {
    pub name: NodeName,
    pub state: State,
    /// Printable.
    pub reasons: Vec<String>,
    /// Only one that is believed.
    pub receipt: Option<&'a SignedReceipt>,
}

pub struct Census<'a> {
    /// In the order of their names.
    pub nodes: Vec<Node<'a>>,
    /// They have a receipt, but are not among `nodes` in the configuration.
    pub unlisted: &'a [NodeName],
    pub has_known_hosts: bool,
}

pub(super) struct Judge<'a> {
    pub goal: &'a Goal,
    pub now_ms: i64,
    pub silent_after: Duration,
    /// known_hosts has passed each receipt's key.
    pub are_keys_checked: bool,
}

impl State {
    pub const ALL: [Self; 6] = [
        Self::Current,
        Self::Lagging,
        Self::Failing,
        Self::Silent,
        Self::NeverAnswered,
        Self::Untrusted,
    ];

    /// For scripts.
    pub fn word(self) -> &'static str {
        match self {
            Self::Current => "current",
            Self::Lagging => "lagging",
            Self::Failing => "failing",
            Self::Silent => "silent",
            Self::NeverAnswered => "never_answered",
            Self::Untrusted => "untrusted",
        }
    }
}

impl Census<'_> {
    pub fn names_in(&self, state: State) -> impl Iterator<Item = &str> {
        let nodes = self.nodes.iter().filter(move |it| it.state == state);
        nodes.map(|it| it.name.as_str())
    }

    /// Each group of nodes that sign with one key.
    pub fn sharing_keys(&self) -> Vec<Vec<&str>> {
        let mut by_key = BTreeMap::<_, Vec<_>>::new();
        for node in &self.nodes {
            if let Some(signed) = node.receipt {
                (by_key.entry(&signed.fingerprint).or_default()).push(node.name.as_str());
            }
        }
        by_key.into_values().filter(|it| it.len() > 1).collect()
    }
}

impl Judge<'_> {
    /// `found` is what lies under the node's name. Gives no receipt to a node that was forgotten since.
    pub fn node<'a>(
        &self,
        name: NodeName,
        found: Option<&'a Result<SignedReceipt, String>>,
        known: Option<&Known>,
    ) -> Node<'a> {
        let (forgotten, known) = match known {
            Some(it) if it.is_forgotten => (known, None),
            _ => (None, known),
        };
        let is_left_over = |signed: &SignedReceipt| {
            forgotten.is_some_and(|it| {
                it.key == signed.fingerprint && signed.receipt.time_ms <= it.time_ms
            })
        };
        let (state, reasons, receipt) = match found {
            Some(Err(why)) => (State::Untrusted, vec![why.clone()], None),
            Some(Ok(signed)) if !is_left_over(signed) => match self.doubt(&name, signed, known) {
                Some(why) => (State::Untrusted, vec![why], None),
                None => {
                    let (state, reasons) = self.standing(signed);
                    (state, reasons, Some(signed))
                }
            },
            _ if known.is_some() => (State::Silent, vec!["the receipt is gone".into()], None),
            _ => (State::NeverAnswered, Vec::new(), None),
        };
        Node {
            name,
            state,
            reasons,
            receipt,
        }
    }

    fn doubt(
        &self,
        name: &NodeName,
        signed: &SignedReceipt,
        known: Option<&Known>,
    ) -> Option<String> {
        let (receipt, newest) = (&signed.receipt, &self.goal.newest_change);
        let is_ahead = |time_ms| time_ms > self.now_ms.saturating_add(CLOCK_SLACK * 1000);
        // A time that was noted while this host's clock was ahead must not bar the node until then.
        let latest = known.map(|it| it.time_ms).filter(|&it| !is_ahead(it));
        let why = match &receipt.applied {
            _ if receipt.node != *name => {
                return Some(format!(
                    "the file is a copy of {}'s receipt. Check who can write there",
                    receipt.node
                ));
            }
            _ if !self.are_keys_checked && known.is_some_and(|it| it.key != signed.fingerprint) => {
                "the key is not that of the node's first receipt. Only if the node was reinstalled, \
                 run `sup-builder fleet --forget` with its name"
            }
            Some(it) if it.cluster != newest.cluster => {
                return Some(format!(
                    "the receipt is for the cluster \"{}\". Give each cluster a folder of its own",
                    Printable(&it.cluster)
                ));
            }
            _ if is_ahead(receipt.time_ms) => {
                "the receipt is dated in the future. Set the clock right, there or here"
            }
            _ if latest.is_some_and(|it| receipt.time_ms < it) => {
                "the receipt is older than one that was seen before. Check who can write there, and \
                 the node's clock"
            }
            Some(it)
                if it.serial > self.goal.last_signed
                    || it.serial >= newest.serial && differ(it, newest) =>
            {
                "the receipt is for a snapshot that this publisher did not sign. Check the node's \
                 [source] url, and that there is one publisher only"
            }
            _ => return None,
        };
        Some(why.into())
    }

    fn standing(&self, SignedReceipt { receipt, .. }: &SignedReceipt) -> (State, Vec<String>) {
        let age = u128::try_from(self.now_ms.saturating_sub(receipt.time_ms));
        let serial = receipt.applied.as_ref().map(|it| it.serial);
        let lag = match serial {
            Some(serial) if serial >= self.goal.wanted => None,
            Some(serial) => Some(format!("at serial {serial}")),
            None => Some("no snapshot is applied".into()),
        };
        let state = match &lag {
            _ if age.is_ok_and(|it| it > self.silent_after.as_millis()) => State::Silent,
            _ if !receipt.health.is_good() => State::Failing,
            Some(_) => State::Lagging,
            None => State::Current,
        };
        let reasons = troubles(&receipt.health).chain(lag);
        (state, reasons.collect())
    }
}

fn differ(one: &Applied, other: &Applied) -> bool {
    one.digest.is_some() && other.digest.is_some() && one.digest != other.digest
}

fn troubles(health: &Condition) -> impl Iterator<Item = String> {
    let waiting = (health.unrevoked > 0).then(|| {
        let (count, names) = (health.unrevoked, some_of(&health.unrevoked_users));
        format!("open revocations ({count}): {names}")
    });
    let problems = health.problems.iter();
    (waiting.into_iter()).chain(problems.map(|it| Printable(&it.message).to_string()))
}

#[cfg(test)]
mod tests {
    use sup_engine::Digest;

    use super::super::host_key::HostKey;
    use super::super::receipt::Receipt;
    use super::State::*;
    use super::*;

    const NOW: i64 = 10_000_000;

    /// The newest change was signed as serial 5, and again as 7. A receipt from a second ago is known.
    fn state_of(seed: u8, is_forgotten: bool, change: fn(&mut Receipt)) -> State {
        let newest_change = Applied::new("east", 5, Some(Digest::of(b"new")));
        let name: NodeName = "gpu1".parse().unwrap();
        let applied = Some(newest_change.clone());
        let mut receipt = Receipt::new(name.clone(), NOW, applied, Condition::default());
        let sign = |receipt: &Receipt, seed| {
            let file = receipt.signed_by(&HostKey::from_seed(&[seed; 32]).unwrap());
            SignedReceipt::open(file.unwrap().as_bytes()).unwrap()
        };
        let known = Known {
            key: sign(&receipt, 1).fingerprint,
            time_ms: NOW - 1000,
            is_forgotten,
        };
        change(&mut receipt);
        let judge = Judge {
            goal: &Goal {
                newest_change,
                last_signed: 7,
                wanted: 5,
            },
            now_ms: NOW,
            silent_after: Duration::from_millis(500),
            are_keys_checked: false,
        };
        (judge.node(name, Some(&Ok(sign(&receipt, seed))), Some(&known))).state
    }

    fn applied(receipt: &mut Receipt) -> &mut Applied {
        receipt.applied.as_mut().unwrap()
    }

    #[test]
    fn only_a_fresh_healthy_receipt_for_the_newest_change_is_current() {
        let cases: [(fn(&mut Receipt), _); _] = [
            (|_| {}, Current),
            (|it| applied(it).serial = 7, Current),
            (|it| applied(it).serial = 4, Lagging),
            (|it| it.applied = None, Lagging),
            (|it| it.health.unrevoked = 1, Failing),
            (|it| it.time_ms -= 900, Silent),
            (|it| it.time_ms -= 1001, Untrusted),
            (|it| it.time_ms = i64::MIN, Untrusted),
            (|it| it.time_ms += 301_000, Untrusted),
            (|it| applied(it).serial = 8, Untrusted),
            (|it| applied(it).digest = Some("00".into()), Untrusted),
            (|it| applied(it).cluster.push('2'), Untrusted),
            (|it| it.node = "gpu2".parse().unwrap(), Untrusted),
        ];
        for (number, (change, expected)) in cases.into_iter().enumerate() {
            assert_eq!(state_of(1, false, change), expected, "{number}");
        }
    }

    #[test]
    fn forgetting_lets_a_new_key_in_and_leaves_the_old_receipts_out() {
        assert_eq!(state_of(2, false, |_| {}), Untrusted);
        assert_eq!(state_of(2, true, |_| {}), Current);
        assert_eq!(state_of(1, true, |it| it.time_ms -= 1000), NeverAnswered);
        assert_eq!(state_of(1, true, |_| {}), Current);
    }
}

//! A node's side: when a receipt is due, and writing it.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sup_config::{ConfigError, FilePath, Lazy};
use sup_engine::Digest;
use sup_io::atomic_file::overwrite_open;
use sup_io::failure::Failure;
use sup_store::Store;

use super::host_key::HostKey;
use super::mailbox::{Mailbox, MailboxUrl};
use super::node_name::NodeName;
use super::receipt::{Applied, Condition, Receipt};
use crate::place::Place;
use crate::transport::Transport;

const SENT_FILE: &str = "receipt-sent";
const RENEW_AFTER_MS: i64 = 4 * 60_000;
const WARN_AGAIN_AFTER_MS: i64 = 3_600_000;

sup_config::keys! {
    pub struct ReporterKeys {
        /// The folder into which this node writes its [receipts](../guides/fleet.md): `https://`,
        /// `http://`, `s3://` or `file:///`.
        receipts_url: Lazy<MailboxUrl>,
        /// This node's name in its receipts, and for a grant's `--nodes`.
        /// Default: the short host name
        node_name: Lazy<NodeName>,
        /// The OpenSSH private key that signs the receipts: Ed25519 or ECDSA, without a passphrase.
        receipt_key_file: Lazy<FilePath> = "/etc/ssh/ssh_host_ed25519_key",
    }
}

pub struct Reporter {
    mailbox: Mailbox,
    name: NodeName,
    key_file: PathBuf,
}

/// `state/receipt-sent`. Its loss costs only one receipt more.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sent {
    /// The last that the targets were through with.
    applied: Option<Applied>,
    delivered: Option<Delivered>,
    /// Why the last attempt failed, and when.
    failure: Option<(String, i64)>,
    warned_at_ms: Option<i64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Delivered {
    /// Of all that calls for a new receipt when it changes.
    news: Digest,
    time_ms: i64,
    file: Digest,
}

impl ReporterKeys {
    pub fn place(&self) -> Result<Option<Place>, ConfigError> {
        Ok(self.receipts_url.optional()?.map(|it| it.0))
    }

    pub fn node_name(&self) -> Result<Option<NodeName>, ConfigError> {
        self.node_name.optional()
    }

    pub fn reporter(&self, transport: &Arc<Transport>) -> Result<Option<Reporter>, ConfigError> {
        let Some(place) = self.place()? else {
            return Ok(None);
        };
        let usual = || sup_io::host::name().split('.').next()?.parse().ok();
        let expected = "a name of letters, digits and . _ -, since this host's name is none";
        let name = self.node_name()?.or_else(usual);
        Ok(Some(Reporter {
            mailbox: Mailbox::new(place, transport),
            name: name.ok_or_else(|| self.node_name.missing(expected))?,
            key_file: self.receipt_key_file.get()?.0,
        }))
    }
}

impl Reporter {
    /// Writes a receipt if there is news, or the last one is old or `is_forced`. One process at a
    /// time calls `examine` and uploads, so no receipt replaces a later one. While `examine` gives
    /// nothing as applied, the node stays at what it had.
    pub fn report(
        &self,
        store: &Store,
        is_forced: bool,
        examine: impl FnOnce() -> (Option<Applied>, Condition),
    ) -> Result<(), Failure> {
        // On a full disk the receipt matters most, so it goes out without this file too.
        let _turn = Sent::open(store).and_then(|file| file.lock().map(|()| file));
        let (before, (applied, health)) = (Sent::load(store), examine());
        let (applied, now) = (applied.or(before.applied.clone()), now_ms());
        let key = HostKey::load(&self.key_file)?;
        let mut receipt = Receipt::new(self.name.clone(), now, applied.clone(), health);
        receipt.certificate.clone_from(&key.certificate);

        let (file_name, news) = (self.name.file_name(), self.news_in(&receipt, &key));
        let stands = |it: &Delivered| {
            it.news == news
                && (0..RENEW_AFTER_MS).contains(&now.saturating_sub(it.time_ms))
                && !self.mailbox.has_lost(&file_name, it.file)
        };
        if !is_forced && before.failure.is_none() && before.delivered.as_ref().is_some_and(stands) {
            return Ok(());
        }
        // An upload that fails or is killed may have arrived all the same.
        Sent::update(store, |it| (it.applied, it.delivered) = (applied, None));
        let file = receipt.signed_by(&key)?;
        self.mailbox.put(&file_name, file.as_bytes())?;
        let delivered = Delivered {
            news,
            time_ms: now,
            file: Digest::of(file.as_bytes()),
        };
        Sent::update(store, |it| {
            (it.delivered, it.failure) = (Some(delivered), None)
        });
        Ok(())
    }

    /// A problem's message may differ with each run, so only its cause counts.
    fn news_in(&self, receipt: &Receipt, key: &HostKey) -> Digest {
        let mut gist = receipt.clone();
        gist.time_ms = 0;
        (gist.health.problems.iter_mut()).for_each(|it| it.message.clear());
        let news = (gist, self.mailbox.to_string(), key.public_line());
        Digest::of(&serde_json::to_vec(&news).unwrap_or_default())
    }

    pub fn place(&self) -> String {
        self.mailbox.to_string()
    }
}

impl Sent {
    fn load(store: &Store) -> Self {
        let bytes = fs::read(store.state_dir().join(SENT_FILE)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// An old one is from before the receipts were turned off.
    pub fn standing_failure(store: &Store) -> Option<String> {
        let (why, time_ms) = Self::load(store).failure?;
        (now_ms().saturating_sub(time_ms) < WARN_AGAIN_AFTER_MS).then_some(why)
    }

    /// Gives whether it is the first failure to be warned of in an hour.
    pub fn note_failure(store: &Store, why: &str) -> bool {
        let (now, mut is_first) = (now_ms(), false);
        Self::update(store, |sent| {
            let is_recent = |then| (0..WARN_AGAIN_AFTER_MS).contains(&now.saturating_sub(then));
            is_first = !sent.warned_at_ms.is_some_and(is_recent);
            sent.warned_at_ms = if is_first {
                Some(now)
            } else {
                sent.warned_at_ms
            };
            sent.failure = Some((why.into(), now));
        });
        is_first
    }

    fn open(store: &Store) -> io::Result<File> {
        let mut options = File::options();
        let options = options.write(true).create(true).mode(0o600);
        options.open(store.state_dir().join(SENT_FILE))
    }

    /// In place, which keeps the lock and needs no free space.
    fn update(store: &Store, change: impl FnOnce(&mut Self)) {
        let mut sent = Self::load(store);
        change(&mut sent);
        let _ =
            Self::open(store).and_then(|file| overwrite_open(&file, &serde_json::to_vec(&sent)?));
    }
}

fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

//! What differs on a node whose source is a snapshot.

use super::inputs::{self, Inputs};
use super::{Options, Run};
use crate::access::LocalAccounts;
use crate::build::{Received, node_view, with_own_homes};
use crate::checked::Day;
use crate::config::Config;
use crate::error::Error;
use crate::findings::Finding;
use crate::generation::{Generation, View};
use crate::plan::{Plan, Stakes};
use crate::snapshot::Stamp;
use crate::source::Source;
use crate::source::snapshot::{Basis, Delivery, Receipt};
use crate::stop;
use crate::store::{Store, StoreError, Writer};

/// Once the cache agrees with the snapshot.
pub fn accept(
    received: &Received,
    inputs: &Inputs,
    findings: &[Finding],
    store: &Store,
    writer: &Writer,
) -> Result<(), StoreError> {
    let basis = Basis::new(inputs.today.get(), inputs.fingerprint(store), findings);
    Receipt::keep(&received.delivery, &received.defaults, basis, store, writer)
}

/// The whole run, if nothing that the cache depends on has changed. Most polls end here.
pub fn shortcut(
    config: &Config,
    delivery: &Delivery,
    inputs: &Inputs,
    options: Options,
    store: &Store,
    writer: &Writer,
) -> Option<Run> {
    let receipt = Receipt::load(store).filter(|it| {
        it.signature == delivery.header.signature
            && it.basis.fingerprint == inputs.fingerprint(store)
    })?;
    let findings = receipt.basis.findings()?;
    if !config.targets.is_empty() || inputs::needs_full_run(options, &findings, store) {
        return None;
    }
    let config = config.under(&receipt.defaults).ok()?;
    stop::defer();
    Receipt::keep(delivery, &receipt.defaults, receipt.basis, store, writer).ok()?;
    inputs::unchanged_run(&config, findings, None, store, writer)
}

/// What this node's settings and local accounts alone would change: the last snapshot is applied
/// again, as on its day. All else the publisher has judged. `None` if there is no such snapshot.
pub fn own_stakes(config: &Config, live: &View<'_>, all: &Stakes, store: &Store) -> Option<Stakes> {
    let names_own_sudoers = config.access.grants_sudo();
    let receipt = Receipt::load(store)?;
    let contents = Receipt::kept_contents(store, &receipt.header(store)?)?;
    let (config, local) = (
        config.under(&contents.defaults).ok()?,
        LocalAccounts::read().ok()?,
    );
    let directory = with_own_homes(contents.directory, &config.accounts);
    let day = Day::new(receipt.basis.day.into())?;
    let contents = node_view(&config, &local, &directory, day, &mut Vec::new()).ok()?;
    let again = Generation::encode(&contents).ok()?;
    let plan = Plan::between(Some(live), &again.open().ok()?, &directory.lineage).ok()?;
    // The publisher does not know that this node's own groups give root.
    let sudoers_added = if names_own_sudoers {
        all.sudoers_added
    } else {
        plan.stakes.sudoers_added
    };
    Some(Stakes {
        sudoers_added,
        ..plan.stakes
    })
}

/// After every run, whatever became of it, since `max_age` matters most on a node that is cut off.
pub fn keep_expiry(
    config: &Config,
    store: &Store,
    writer: &Writer,
) -> Result<Option<Stamp>, Error> {
    let Source::Snapshot(subscription) = &config.source else {
        store.set_keys_expiry(None, writer)?;
        return Ok(None);
    };
    let stamp = Receipt::load(store).map(|receipt| receipt.stamp);
    let signed_at = stamp.as_ref().map_or(0, |stamp| stamp.signed_at);
    let expiry = (subscription.max_age).map(|age| signed_at.saturating_add_unsigned(age.as_secs()));
    // With no snapshot and no cache there is nothing to expire.
    store.set_keys_expiry(expiry.filter(|_| store.cache_path().exists()), writer)?;
    Ok(stamp)
}

//! Reads each object, and writes those that differ.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sup_engine::{Live, TargetReport};
use sup_io::text::some_of;

use super::api::Api;
use super::desired::Desired;
use super::error::KubernetesError;
use super::objects::{self, Address, Object};
use super::settings::{DnsLabel, Settings};
use super::{probe, rules, shards};
use crate::leftovers::Leftovers;

/// For each shard that is still to be written, the users and accounts that it is to lose.
#[derive(Default)]
pub struct Unwritten(BTreeMap<usize, Vec<(String, String)>>);

impl Unwritten {
    pub fn report(self, report: &mut TargetReport) {
        let mut leftovers = Leftovers::default();
        let why =
            "since SUP could not update the list of users. Mend that, and run `sup-builder sync`";
        for (user, account) in self.0.into_values().flatten() {
            leftovers.note(
                &user,
                format!("can still submit pods to account {account}"),
                why,
            );
        }
        leftovers.report(report);
    }
}

struct Run<'a> {
    settings: &'a Settings,
    namespace: DnsLabel,
    api: &'a Api,
    live: Live<'a>,
    report: &'a mut TargetReport,
    unwritten: &'a mut Unwritten,
}

/// A binding comes after what it refers to, or it would deny everybody meanwhile.
pub async fn run(
    settings: &Settings,
    api: &Api,
    live: Live<'_>,
    report: &mut TargetReport,
    unwritten: &mut Unwritten,
) -> Result<(), KubernetesError> {
    let mut run = Run {
        settings,
        namespace: settings.parameters_namespace()?,
        api,
        live,
        report,
        unwritten,
    };
    let checksum = run.keep_shards().await?;
    if settings.keeps_policies {
        run.keep_policies(checksum).await?;
        probe::check(settings, &run.namespace, api).await?;
    }
    Ok(())
}

impl Run<'_> {
    /// Gives a checksum of them all.
    async fn keep_shards(&mut self) -> Result<u32, KubernetesError> {
        let mut found = Vec::new();
        for index in 0..shards::COUNT {
            let address =
                Address::of_config_map(&self.namespace, shards::name(self.settings, index));
            let live = self.api.get(&address).await?;
            found.push((address, live));
        }
        let mut desired = Desired::new(self.settings, self.live)?;
        self.report.warnings.append(&mut desired.warnings);
        if self.live.fetched().is_none() {
            let live = found.iter().filter_map(|(_, live)| live.as_ref());
            let own = live.filter(|it| objects::is_own(self.settings, it));
            desired.keep_accounts(own.filter_map(text_of).flat_map(shards::parse));
        }
        let wanted = shards::fill(&desired);
        // One without SUP's label counts too, since the policies still go by it.
        for (index, ((_, live), shard)) in found.iter().zip(&wanted).enumerate() {
            if let Some(old) = live
                .as_ref()
                .and_then(text_of)
                .filter(|it| *it != shard.text)
            {
                let losses = shards::losses(old, &shard.text).into_iter();
                (self.unwritten.0)
                    .insert(index, losses.map(|it| (it.0.into(), it.1.into())).collect());
            }
        }
        // One shard that cannot be written must not keep the leavers of the others in.
        let mut first_failure = Ok(());
        let mut checksum = crc32fast::Hasher::new();
        let (mut overfull, mut left_out) = (None, Vec::new());
        for (index, ((address, live), shard)) in found.into_iter().zip(wanted).enumerate() {
            if !shard.left_out.is_empty() {
                overfull.get_or_insert_with(|| address.to_string());
                left_out.extend(shard.left_out);
            }
            checksum.update(shard.text.as_bytes());
            let wanted = Object::config_map(address, json!({shards::KEY: shard.text}));
            let kept = self.keep(wanted, live).await;
            if kept.is_ok() {
                self.unwritten.0.remove(&index);
            }
            first_failure = first_failure.and(kept);
        }
        if let Some(object) = overfull {
            let left_out = some_of(&left_out);
            let error = KubernetesError::Overfull { object, left_out };
            self.report.attempt(|_| Err(error.into()));
        }
        first_failure.map(|()| checksum.finalize())
    }

    async fn keep_policies(&mut self, checksum: u32) -> Result<(), KubernetesError> {
        let mut all = Vec::from(probe::objects(self.settings, &self.namespace, checksum));
        for policy in rules::policies(self.settings, rules::Shard::Parameter) {
            all.extend(objects::enforcing(self.settings, &self.namespace, &policy));
        }
        for object in all {
            let live = self.api.get(&object.address).await?;
            self.keep(object, live).await?;
        }
        Ok(())
    }

    async fn keep(&mut self, wanted: Object, live: Option<Value>) -> Result<(), KubernetesError> {
        let address = &wanted.address;
        let change = match &live {
            None => format!("create {address}"),
            Some(live) if !objects::is_own(self.settings, live) => {
                return Err(KubernetesError::Foreign(address.to_string()));
            }
            Some(live) if live[wanted.field] == wanted.content => return Ok(()),
            Some(live) => {
                let texts = text_of(live).zip(wanted.content[shards::KEY].as_str());
                match texts.map(|(old, new)| shards::differing(old, new)) {
                    Some(names) if !names.is_empty() => {
                        format!("update {address} for {}", some_of(&names))
                    }
                    _ => format!("update {address}"),
                }
            }
        };
        if self.live.writer().is_some() {
            let is_new = live.is_none();
            let mut object = live.unwrap_or_else(|| wanted.blank(self.settings));
            object[wanted.field] = wanted.content;
            self.api.write(address, &object, is_new).await?;
        }
        self.report.changes.push(change);
        Ok(())
    }
}

fn text_of(shard: &Value) -> Option<&str> {
    shard["data"][shards::KEY].as_str()
}

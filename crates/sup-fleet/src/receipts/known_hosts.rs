//! OpenSSH's known_hosts, as sshd(8) describes it. As in OpenSSH, a line that cannot be read vouches
//! for nobody.
//!
//! A node answers under its short name, and the file often has long ones. Without a configured
//! domain, every domain under which the file knows that short name must have the node's key, so that
//! a namesake in another domain cannot answer for it.

use std::collections::{BTreeMap, HashMap, HashSet};

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use ssh_key::certificate::CertType;
use ssh_key::encoding::Encode;
use ssh_key::public::KeyData;
use ssh_key::{Certificate, PublicKey};
use sup_io::ssh_pattern::fits;
use sup_io::text::content_lines;

use super::node_name::NodeName;
use super::receipt::SignedReceipt;
use super::signature::has_signed;

#[derive(Default)]
pub struct KnownHosts {
    domain: Option<String>,
    lines: Vec<Line>,
    /// Into `lines`, by the part of a name before its first dot.
    by_short_name: HashMap<String, Vec<usize>>,
    with_wildcards: Vec<usize>,
    /// Only a key can find a hashed name quickly.
    hashed: HashMap<KeyData, Vec<Hosts>>,
    authorities: Vec<Line>,
    /// On whatever host.
    revoked: HashSet<KeyData>,
}

struct Line {
    hosts: Hosts,
    key: KeyData,
}

enum Hosts {
    Hashed { salt: Vec<u8>, hash: Vec<u8> },
    Patterns(Vec<Pattern>),
}

struct Pattern {
    is_negated: bool,
    name: String,
    port: String,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("known_hosts has revoked its key, or the authority that certified it")]
    Revoked,
    #[error(
        "known_hosts has no key of this type under its name. Add it there, or set [target.snapshot] \
         known_hosts_domain if its hashed name has a domain"
    )]
    Unlisted,
    #[error("known_hosts has another key for it. If it was reinstalled, renew that line")]
    OtherKey,
    #[error(
        "known_hosts has its name under several domains or ports, with different keys. Set \
         [target.snapshot] known_hosts_domain, or add a line with the short name"
    )]
    Ambiguous,
    #[error(
        "its host certificate is not valid now, is for other names, or is from no authority that \
         known_hosts has for it. See `ssh-keygen -L`"
    )]
    BadCertificate,
}

impl KnownHosts {
    /// An error is the number of a `@revoked` line that cannot be read.
    pub fn parse(text: &str, domain: Option<&str>) -> Result<Self, usize> {
        let mut all = Self {
            domain: domain.map(Into::into),
            ..Self::default()
        };
        for (number, text) in content_lines(text) {
            let mut fields = text.split_whitespace().peekable();
            let marker = fields.next_if(|it| it.starts_with('@'));
            match (marker, Line::parse(fields)) {
                (Some("@revoked"), line) => _ = all.revoked.insert(line.ok_or(number)?.key),
                (Some("@cert-authority"), line) => all.authorities.extend(line),
                (None, Some(line)) => all.add(line),
                _ => {}
            }
        }
        Ok(all)
    }

    fn add(&mut self, line: Line) {
        let Hosts::Patterns(patterns) = &line.hosts else {
            return self.hashed.entry(line.key).or_default().push(line.hosts);
        };
        for pattern in patterns {
            let list = match split_domain(&pattern.name).0 {
                short if short.contains(['*', '?']) => &mut self.with_wildcards,
                short => self.by_short_name.entry(short.into()).or_default(),
            };
            list.push(self.lines.len());
        }
        self.lines.push(line);
    }

    /// Whether the receipt's key is that of the node that it names. `now` is in seconds.
    pub fn check(&self, signed: &SignedReceipt, now: i64) -> Result<(), Refusal> {
        let (node, key) = (&signed.receipt.node, &signed.key);
        let certificate = signed.receipt.certificate.as_deref();
        let certificate = certificate.and_then(|it| Certificate::from_openssh(it).ok());
        let authority = certificate.as_ref().map(Certificate::signature_key);
        if [key]
            .into_iter()
            .chain(authority)
            .any(|it| self.revoked.contains(it))
        {
            return Err(Refusal::Revoked);
        }
        match (self.lists(node, key), certificate) {
            (Err(_), Some(it)) if self.certifies(&it, node, key, now) => Ok(()),
            (Err(Refusal::Unlisted), Some(_)) if !self.authorities.is_empty() => {
                Err(Refusal::BadCertificate)
            }
            (listed, _) => listed,
        }
    }

    fn names_of(&self, node: &NodeName) -> Vec<String> {
        let long = self.domain.iter().map(|domain| format!("{node}.{domain}"));
        long.chain([node.to_string()]).collect()
    }

    fn lists(&self, node: &NodeName, key: &KeyData) -> Result<(), Refusal> {
        let names = self.names_of(node);
        let mut hashed = self.hashed.get(key).into_iter().flatten();
        if hashed.any(|hosts| names.iter().any(|name| hosts.has(name))) {
            return Ok(());
        }
        // For each domain and port, whether it has this key. The first stands for the node's own names.
        let mut listings = BTreeMap::<(&str, &str), bool>::new();
        let named = self.by_short_name.get(split_domain(node.as_str()).0);
        for &place in named.into_iter().flatten().chain(&self.with_wildcards) {
            let line = &self.lines[place];
            let (Hosts::Patterns(patterns), true) =
                (&line.hosts, line.key.algorithm() == key.algorithm())
            else {
                continue;
            };
            if names.iter().any(|name| line.hosts.bars(name)) {
                continue;
            }
            for pattern in patterns.iter().filter(|it| !it.is_negated) {
                let domain = match split_domain(&pattern.name) {
                    _ if names.iter().any(|name| fits(&pattern.name, name)) => "",
                    (short, Some(domain))
                        if self.domain.is_none()
                            && fits(short, node.as_str())
                            && !line.hosts.bars(&format!("{node}.{domain}")) =>
                    {
                        domain
                    }
                    _ => continue,
                };
                *listings.entry((domain, &pattern.port)).or_default() |= line.key == *key;
            }
        }
        let agreeing = listings.values().filter(|&&it| it).count();
        match listings.get(&("", "")) {
            Some(true) => Ok(()),
            Some(false) => Err(Refusal::OtherKey),
            None if listings.is_empty() => Err(Refusal::Unlisted),
            None if agreeing == 0 => Err(Refusal::OtherKey),
            None if agreeing < listings.len() => Err(Refusal::Ambiguous),
            None => Ok(()),
        }
    }

    fn certifies(&self, it: &Certificate, node: &NodeName, key: &KeyData, now: i64) -> bool {
        let (names, authority) = (self.names_of(node), it.signature_key());
        let is_the_nodes = |name: &String| {
            names.contains(name) || self.domain.is_none() && split_domain(name).0 == node.as_str()
        };
        let principals = it.valid_principals().iter().map(|it| it.to_lowercase());
        let is_trusted = principals.filter(is_the_nodes).any(|name| {
            (self.authorities.iter()).any(|line| line.key == *authority && line.hosts.has(&name))
        });
        let is_intact = || {
            let (whole, tail) = (it.to_bytes().ok()?, it.signature().encoded_len_prefixed());
            let signed = whole.get(..whole.len().checked_sub(tail.ok()?)?)?;
            Some(has_signed(authority, signed, it.signature()))
        };
        is_trusted
            && it.public_key() == key
            && it.cert_type() == CertType::Host
            && it.critical_options().is_empty()
            && (it.valid_after()..it.valid_before()).contains(&now.unsigned_abs())
            && is_intact() == Some(true)
    }
}

impl Line {
    fn parse<'a>(mut fields: impl Iterator<Item = &'a str>) -> Option<Self> {
        let hosts = Hosts::parse(fields.next()?)?;
        let key = PublicKey::from_bytes(&BASE64_STANDARD.decode(fields.nth(1)?).ok()?).ok()?;
        // A revoked certificate takes its key along.
        let certified = key.key_data().certificate().map(Certificate::public_key);
        let key = certified.unwrap_or(key.key_data()).clone();
        Some(Self { hosts, key })
    }
}

impl Hosts {
    fn parse(text: &str) -> Option<Self> {
        if let Some((salt, hash)) = text.strip_prefix("|1|").and_then(|it| it.split_once('|')) {
            let [salt, hash] = [salt, hash].map(|it| BASE64_STANDARD.decode(it).ok());
            return salt
                .zip(hash)
                .map(|(salt, hash)| Self::Hashed { salt, hash });
        }
        let patterns = text.split(',').map(|text| {
            let plain = text.trim_start_matches('!');
            let with_port = plain.strip_prefix('[').and_then(|it| it.split_once("]:"));
            let (name, port) = with_port.unwrap_or((plain, ""));
            Pattern {
                is_negated: plain != text,
                name: name.to_ascii_lowercase(),
                port: port.into(),
            }
        });
        Some(Self::Patterns(patterns.collect()))
    }

    fn has(&self, name: &str) -> bool {
        match self {
            Self::Hashed { salt, hash } => {
                let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, salt);
                hmac::verify(&key, name.as_bytes(), hash).is_ok()
            }
            Self::Patterns(all) => !self.bars(name) && all.iter().any(|it| fits(&it.name, name)),
        }
    }

    fn bars(&self, name: &str) -> bool {
        matches!(self, Self::Patterns(all) if all.iter().any(|it| it.is_negated && fits(&it.name, name)))
    }
}

fn split_domain(name: &str) -> (&str, Option<&str>) {
    (name.split_once('.')).map_or((name, None), |(short, domain)| (short, Some(domain)))
}

#[cfg(test)]
mod tests {
    use super::super::host_key::HostKey;
    use super::super::receipt::{Condition, Receipt};
    use super::Refusal::*;
    use super::*;

    #[test]
    fn a_key_counts_only_under_a_name_that_can_be_no_other_hosts() {
        let [own, other] = [1, 2].map(|it| HostKey::from_seed(&[it; 32]).unwrap());
        let receipt = Receipt::new("gpu1".parse().unwrap(), 0, None, Condition::default());
        let signed = SignedReceipt::open(receipt.signed_by(&own).unwrap().as_bytes()).unwrap();
        let two_domains = "gpu1.a.org OWN\ngpu1.b.org OTHER";
        for (file, domain, expected) in [
            (
                "# x\r\n\r\nbroken\r\n\tGPU1\tOWN root@gpu1\r\n",
                None,
                Ok(()),
            ),
            ("10.0.0.1,gpu1.a.org,gpu1.ib.a.org OWN", None, Ok(())),
            ("gpu1 OTHER\ngpu1 OWN", None, Ok(())),
            ("[gpu1.a.org]:2222 OWN", None, Ok(())),
            ("g*u? OWN", None, Ok(())),
            ("*.a.org OWN", None, Ok(())),
            ("gpu1 OWN\ngpu1.b.org OTHER", None, Ok(())),
            (two_domains, Some("a.org"), Ok(())),
            (two_domains, Some("b.org"), Err(OtherKey)),
            (two_domains, None, Err(Ambiguous)),
            ("gpu1.a.org OTHER\n*.b.org OWN", None, Err(Ambiguous)),
            (
                "gpu1 OTHER\ngpu1.b.org,[gpu1]:22022 OWN",
                None,
                Err(OtherKey),
            ),
            ("gpu1.b.org OWN", Some("a.org"), Err(Unlisted)),
            ("gpu10,xgpu1,gpu1?,a.gpu1 OWN", None, Err(Unlisted)),
            ("gpu*,!gpu1 OWN", None, Err(Unlisted)),
            ("*.a.org,!gpu1.a.org OWN", None, Err(Unlisted)),
            ("#gpu1 OWN\n@new gpu1 OWN", None, Err(Unlisted)),
            ("@cert-authority * OWN", None, Err(Unlisted)),
            ("gpu1 OWN\n@revoked * OWN", None, Err(Revoked)),
        ] {
            let text = file.replace("OWN", &own.public_line());
            let hosts = KnownHosts::parse(&text.replace("OTHER", &other.public_line()), domain);
            assert_eq!(hosts.unwrap().check(&signed, 0), expected, "{file}");
        }
        assert_eq!(KnownHosts::parse("\n@revoked * cut", None).err(), Some(2));
    }
}

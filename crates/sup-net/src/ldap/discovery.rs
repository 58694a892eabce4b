//! The servers that SRV records list (RFC 2782).

use std::collections::BTreeMap;
use std::io;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use sup_io::dns::{Srv, srv_records};
use url::Url;

use super::error::Fault;
use super::uri::{DnsName, Service, Uri};

/// A server to try, or what stands in its place and why that cannot be tried.
pub type Candidate = Result<Uri, (String, Fault)>;

impl Service {
    /// While DNS is down, they are those that this process found last.
    pub async fn servers(&self, other_domains: &[DnsName], timeout: Duration) -> Vec<Candidate> {
        static KNOWN: Mutex<BTreeMap<String, Vec<Uri>>> = Mutex::new(BTreeMap::new());
        let found = self.look_up(timeout).await;
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let known = known.entry(self.to_string()).or_default();
        let is_dns_down = found.is_err();
        let fault = match found {
            Ok(records) => {
                let records = in_order(records, &sup_io::host::name());
                let as_known = |new: Uri| {
                    known
                        .iter()
                        .find(|it| it.url == new.url)
                        .cloned()
                        .unwrap_or(new)
                };
                *known = records
                    .iter()
                    .filter_map(|it| self.uri(it))
                    .map(as_known)
                    .collect();
                (known.is_empty()).then(|| Fault::NoServers(self.record_names().join(" or ")))
            }
            Err(cause) => Some(Fault::NoDns(cause)),
        };
        // The certificate vouches only for the name that DNS gave, and anybody can forge DNS.
        let checked = known.iter().map(|uri| {
            let others = other_domains.iter().map(|it| it.0.as_str());
            match others
                .chain([self.domain()])
                .any(|it| is_within(uri.host(), it))
            {
                true => Ok(uri.without_dns(is_dns_down)),
                false => Err((uri.to_string(), Fault::Outside(self.domain().into()))),
            }
        });
        let fault = fault.map(|fault| Err((self.to_string(), fault)));
        fault.into_iter().chain(checked).collect()
    }

    async fn look_up(&self, timeout: Duration) -> io::Result<Vec<Srv>> {
        for name in self.record_names() {
            let asking = tokio::task::spawn_blocking(move || srv_records(&name));
            let records = tokio::time::timeout(timeout, asking).await???;
            if !records.is_empty() {
                return Ok(records);
            }
        }
        Ok(Vec::new())
    }

    /// Active Directory and FreeIPA list their servers only under `_ldap`.
    fn record_names(&self) -> Vec<String> {
        let under = |service| format!("{service}._tcp.{}", self.name);
        match self.scheme {
            _ if self.name.contains("._tcp.") => vec![self.name.clone()],
            "ldaps" => vec![under("_ldaps"), under("_ldap")],
            _ => vec![under("_ldap")],
        }
    }

    /// What follows the last label such as `_tcp` or `_sites`.
    fn domain(&self) -> &str {
        let mut domain = self.name.as_str();
        for (dot, _) in self.name.match_indices('.') {
            let (before, after) = (&self.name[..dot], &self.name[dot + 1..]);
            if before
                .rsplit('.')
                .next()
                .is_some_and(|it| it.starts_with('_'))
            {
                domain = after;
            }
        }
        domain
    }

    /// `None` for the target ".", which says that there is no server, and for what names no host.
    fn uri(&self, record: &Srv) -> Option<Uri> {
        let DnsName(host) = DnsName::parse(&record.target)?;
        let port = match (self.scheme, record.port) {
            ("ldaps", 389) => 636,
            (_, port) => port,
        };
        let url = Url::parse(&format!("{}://{host}:{port}", self.scheme));
        url.ok().map(Uri::new)
    }
}

fn is_within(host: &str, domain: &str) -> bool {
    (host.strip_suffix(domain)).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// By priority, and then by lot according to weight. Each host always draws the same lots, since
/// a change of server costs a full read.
fn in_order(mut records: Vec<Srv>, host: &str) -> Vec<Srv> {
    records.sort_by_cached_key(|it| {
        let name = format!("{host} {} {}", it.target.to_lowercase(), it.port);
        let hash = digest(&SHA256, name.as_bytes());
        let lot = hash
            .as_ref()
            .first_chunk()
            .map_or(0, |it| u32::from_be_bytes(*it));
        // Of exponential waits, each is the shortest in proportion to its rate.
        let wait = -((f64::from(lot) + 0.5) / 2_f64.powi(32)).ln() / f64::from(it.weight);
        (it.priority, wait.to_bits(), lot)
    });
    records
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(priority: u16, weight: u16, target: &str) -> Srv {
        Srv {
            priority,
            weight,
            port: 389,
            target: target.into(),
        }
    }

    #[test]
    fn hosts_share_out_by_weight_within_a_priority_whatever_order_dns_gives() {
        let records = || {
            let all = [
                (1, 900, "late"),
                (0, 0, "spare"),
                (0, 10, "a"),
                (0, 30, "b"),
            ];
            Vec::from_iter(all.map(|(priority, weight, target)| record(priority, weight, target)))
        };
        let mut firsts_of_b = 0;
        for host in (0..1000).map(|it| format!("node{it}")) {
            let order =
                |records| Vec::from_iter(in_order(records, &host).into_iter().map(|it| it.target));
            let targets = order(records());
            assert_eq!(targets, order(records().into_iter().rev().collect()));
            assert_eq!(targets[2..], ["spare", "late"]);
            firsts_of_b += usize::from(targets[0] == "b");
        }
        assert!((700..800).contains(&firsts_of_b), "{firsts_of_b}");
    }

    #[test]
    fn only_a_plain_name_in_the_domain_is_within_it() {
        for name in ["a.org", "paris._sites.a.org", "_ldap._tcp.dc._msdcs.a.org"] {
            let service = Service {
                scheme: "ldaps",
                name: name.into(),
            };
            for (target, expected) in [
                ("DC1.A.org", Some(true)),
                ("a.org", Some(true)),
                ("dc1.nota.org", Some(false)),
                ("a.org.b.org", Some(false)),
                ("b\\.a.org", None),
                ("b.org/.a.org", None),
                (".", None),
            ] {
                let uri = service.uri(&record(0, 0, target));
                let found = uri.map(|it| is_within(it.host(), service.domain()));
                assert_eq!(found, expected, "{target} for {name}");
            }
        }
    }
}

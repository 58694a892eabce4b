//! Runs the driver in rounds. Each round visits every workload and peer, so that a busy spell of
//! the machine falls on all of them alike.

use std::collections::BTreeMap;
use std::path::Path;

use sup_tests::Site;

use crate::driver::{Driver, Route};
use crate::host::Host;
use crate::peers::Peer;
use crate::population::Population;
use crate::report;
use crate::workload::Workload;

pub const ROUNDS: usize = 9;

pub struct Timings {
    peers: &'static [Peer],
    headings: Vec<String>,
    workloads: Vec<Workload>,
    /// Nanoseconds per call, by workload and line of nsswitch.conf.
    samples: BTreeMap<(Workload, &'static str), Vec<f64>>,
}

impl Timings {
    pub fn take(
        population: &Population,
        peers: &'static [Peer],
        route: Route,
        workloads: &[Workload],
    ) -> Self {
        let mut headings = Vec::new();
        let hosts = Vec::from_iter(peers.iter().map(|peer| {
            let host = Host::new(peer.line);
            headings.push((peer.install)(&host, population));
            host
        }));
        let queries = Site::new();
        for workload in workloads {
            queries.write(&format!("{workload:?}"), workload.queries(population));
        }

        let mut samples = BTreeMap::<_, Vec<_>>::new();
        for round in 0..ROUNDS {
            eprintln!("round {} of {ROUNDS}", round + 1);
            for &workload in workloads {
                let queries = queries.path(&format!("{workload:?}"));
                for (peer, host) in peers.iter().zip(&hosts) {
                    let taken = samples.entry((workload, peer.line)).or_default();
                    taken.extend(drive(peer, host, route, workload, &queries, round));
                }
            }
        }
        Self {
            peers,
            headings,
            workloads: workloads.into(),
            samples,
        }
    }

    /// In nanoseconds per call.
    pub fn median(&self, workload: Workload, peer: &Peer) -> f64 {
        report::median(self.samples[&(workload, peer.line)].clone())
    }

    pub fn table(&self) -> String {
        let rows = self.workloads.iter().map(|&workload| {
            let medians = self.peers.iter().map(|peer| self.median(workload, peer));
            let label = workload.label().to_owned();
            Vec::from_iter([label].into_iter().chain(medians.map(report::duration)))
        });
        let headings = self.headings.iter().map(String::as_str);
        report::table(
            &Vec::from_iter(["lookup"].into_iter().chain(headings)),
            rows,
        )
    }
}

fn drive(
    peer: &Peer,
    host: &Host,
    route: Route,
    workload: Workload,
    queries: &Path,
    round: usize,
) -> Vec<f64> {
    let (call, count) = workload.call();
    let driver = Driver {
        host,
        peer,
        route,
        queries,
    };
    // A slow peer gets through few keys in a round, so each round starts at others.
    driver.run(call, round * 1009, count as usize)
}

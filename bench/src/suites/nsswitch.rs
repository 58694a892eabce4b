//! The same lookups as programs on a real host make them, in both of SUP's orders.

use super::Suite;
use crate::driver::Route;
use crate::measure::Timings;
use crate::peers::{Peer, cache, empty, sup};
use crate::population::Population;
use crate::report::Bound::{AtLeast, AtMost};
use crate::report::{self, Target};
use crate::workload::Workload::{self, ByName, ByUid, FirstCall, FirstCallForRoot, GroupList};

pub const SUITE: Suite = Suite {
    name: "nsswitch",
    title: "Through a real nsswitch.conf",
    run,
};

const PEERS: &[Peer] = &[
    sup::FIRST,
    empty::FIRST,
    sup::PEER,
    empty::PEER,
    cache::PEER,
];

fn run(population: &Population) {
    let workloads = [&Workload::THROUGH_GLIBC[..], &[FirstCallForRoot]].concat();
    let timings = Timings::take(population, PEERS, Route::Nsswitch, &workloads);
    let ratio =
        |workload, one, other| timings.median(workload, one) / timings.median(workload, other);
    let gain = |what, workload| (what, ratio(workload, &sup::PEER, &sup::FIRST), AtLeast(5.0));
    let cost = |what, workload| {
        (
            what,
            ratio(workload, &sup::FIRST, &empty::FIRST),
            AtMost(1.5),
        )
    };
    let targets = [
        gain("by name: `files sup` ÷ first", ByName),
        gain("by uid: `files sup` ÷ first", ByUid),
        gain("`getgrouplist`: `files sup` ÷ first", GroupList),
        cost("by name: first ÷ empty module", ByName),
        cost("by uid: first ÷ empty module", ByUid),
        cost("`getgrouplist`: first ÷ empty module", GroupList),
        (
            "first call: `files sup` ÷ libnss-cache",
            ratio(FirstCall, &sup::PEER, &cache::PEER),
            AtMost(0.9),
        ),
    ];
    let targets = targets.map(|(what, figure, bound)| Target {
        what,
        figure,
        bound,
    });
    println!("{}\n\n{}", timings.table(), report::targets(targets));
}

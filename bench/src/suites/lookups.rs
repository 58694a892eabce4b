//! The modules themselves, with as little of glibc around them as there can be.

use super::Suite;
use crate::driver::Route;
use crate::measure::Timings;
use crate::peers::{self, cache, empty, sup};
use crate::population::Population;
use crate::report::Bound::{AtLeast, AtMost};
use crate::report::{self, Target};
use crate::workload::Workload::{
    self, ByName, ByNameInTwoThreads, ByUid, Direct, DirectInTwoThreads, FirstCall, GroupList, Hot,
    HotInTwoThreads,
};

pub const SUITE: Suite = Suite {
    name: "lookups",
    title: "One service, selected with `__nss_configure_lookup`",
    run,
};

fn run(population: &Population) {
    let workloads = [&Workload::THROUGH_GLIBC[..], &Workload::DIRECT].concat();
    let timings = Timings::take(population, peers::ALL, Route::Selected, &workloads);
    let own = |workload| timings.median(workload, &sup::PEER);
    let lead = |workload| timings.median(workload, &cache::PEER) / own(workload);
    let overhead = own(Hot) / timings.median(Hot, &empty::PEER);
    let scaling = own(Hot) / own(HotInTwoThreads);
    let targets = [
        ("by name: libnss-cache ÷ SUP", lead(ByName), AtLeast(100.0)),
        ("by uid: libnss-cache ÷ SUP", lead(ByUid), AtLeast(100.0)),
        (
            "`getgrouplist`: libnss-cache ÷ SUP",
            lead(GroupList),
            AtLeast(5000.0),
        ),
        (
            "first call: libnss-cache ÷ SUP",
            lead(FirstCall),
            AtLeast(1.0),
        ),
        ("hot users: SUP ÷ empty module", overhead, AtMost(2.0)),
        (
            "by name: one thread ÷ two threads",
            own(ByName) / own(ByNameInTwoThreads),
            AtLeast(1.6),
        ),
        ("hot users: one thread ÷ two threads", scaling, AtLeast(1.6)),
    ];
    let targets = targets.map(|(what, figure, bound)| Target {
        what,
        figure,
        bound,
    });
    println!("{}\n\n{}", timings.table(), report::targets(targets));
    println!(
        "\nFor comparison, one thread ÷ two threads is {:.2} for the empty module through glibc, \
         and {:.2} for SUP without glibc.",
        timings.median(Hot, &empty::PEER) / timings.median(HotInTwoThreads, &empty::PEER),
        own(Direct) / own(DirectInTwoThreads),
    );
}

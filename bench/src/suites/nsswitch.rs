//! The same lookups as programs on a real host make them.

use super::Suite;
use crate::driver::Route;
use crate::measure::Timings;
use crate::population::Population;
use crate::workload::Workload;

pub const SUITE: Suite = Suite {
    name: "nsswitch",
    title: "After `files` in a real nsswitch.conf",
    run,
};

fn run(population: &Population) {
    let timings = Timings::take(population, Route::Nsswitch, &Workload::THROUGH_GLIBC);
    println!("{}\n", timings.table());
    println!(
        "Here glibc's own work dominates SUP's: for each lookup it checks nsswitch.conf and reads \
         the local file. The empty module shows that cost."
    );
}

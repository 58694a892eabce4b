//! SUP beside SSSD and nscd, in lookups and whole commands, on keys that their caches hold.

mod column;
mod row;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use sup_tests::artifacts;

use self::column::{Cache, Column};
use self::row::{Inputs, Row};
use super::Suite;
use crate::chart::{self, Panel};
use crate::measure::ROUNDS;
use crate::peers::{cache, db, files, nscd, sssd, sup};
use crate::population::Population;
use crate::report::{self, Bound, Target};

pub const SUITE: Suite = Suite {
    name: "daemons",
    title: "Beside SSSD and nscd",
    run,
};

fn run(population: &Population) {
    if !sup_tests::host::can_boot() {
        return println!("NOT RUN: this suite needs root.");
    }
    let inputs = Inputs::new(population);
    let directory = sssd::directory(population);
    let sssd = |name, cache| Column::sssd(name, cache, population, &directory, inputs.unasked());
    let warm_sssd = sssd("SSSD, warm", Cache::WarmSssd);
    let columns = [
        Column::module("SUP, first", &sup::FIRST, population),
        Column::module("SUP", &sup::PEER, population),
        Column::nscd("nscd, warm", &cache::PEER, population),
        warm_sssd.reordered("SSSD, warm, first", &sssd::FIRST),
        warm_sssd,
        sssd("SSSD, cold", Cache::ColdSssd(&directory)),
        Column::module("libnss-cache", &cache::PEER, population),
        Column::module("libnss-db", &db::PEER, population),
        Column::module("files", &files::PEER, population),
    ];
    let [first, _, warm_nscd, _, warm_sssd, ..] = &columns;
    let warm_ups = [warm_nscd, warm_sssd].map(|column| warm_up(column, &inputs));

    sssd::leave_only_memory_cache(&warm_sssd.host);
    let requests = nscd::requests(&warm_nscd.host);
    assert!(requests > 0, "nscd did not count the warm-up");
    let results = Results::take(&columns, &inputs);
    let missed_mapping = nscd::requests(&warm_nscd.host) - requests;
    assert_eq!(missed_mapping, 0, "lookups reached nscd's daemon");

    println!("{}\n", results.table());
    let targets = [
        ("`ls -l`: SUP first ÷ nscd", Row::ListFiles),
        ("`id USER`: SUP first ÷ nscd", Row::Id),
    ];
    let targets = targets.map(|(what, row)| Target {
        what,
        figure: results.median(row, first).unwrap() / results.median(row, warm_nscd).unwrap(),
        bound: Bound::AtMost(1.0),
    });
    println!("{}\n", report::targets(targets));
    let [nscd_took, sssd_took] = warm_ups.map(report::duration);
    println!("Warming nscd took {nscd_took}, and warming SSSD {sssd_took}.");
    fs::write(chart_path(), results.chart()).unwrap();
    eprintln!("wrote {}", chart_path().display());
}

/// Returns the nanoseconds it took.
fn warm_up(column: &Column, inputs: &Inputs) -> f64 {
    eprintln!("warming up: {}", column.heading);
    let started = Instant::now();
    inputs.ask_for_everything(column);
    started.elapsed().as_secs_f64() * 1e9
}

/// A debug build only shows that the suite works, so its chart stays out of the docs.
fn chart_path() -> PathBuf {
    let folder = if cfg!(debug_assertions) {
        artifacts::target_dir("tmp")
    } else {
        artifacts::checkout().join("docs/reference")
    };
    folder.join("lookups.svg")
}

struct Results<'a> {
    columns: &'a [Column<'a>],
    /// Nanoseconds, by row and column.
    samples: BTreeMap<(Row, &'static str), Vec<f64>>,
}

impl<'a> Results<'a> {
    fn take(columns: &'a [Column], inputs: &Inputs) -> Self {
        let mut samples = BTreeMap::<_, Vec<_>>::new();
        for round in 0..ROUNDS {
            eprintln!("round {} of {ROUNDS}", round + 1);
            for row in Row::ALL {
                for column in columns.iter().filter(|it| row.excuse(it).is_none()) {
                    let taken = samples.entry((row, column.name)).or_default();
                    taken.extend(inputs.time(row, column, round));
                }
            }
        }
        Self { columns, samples }
    }

    fn median(&self, row: Row, column: &Column) -> Result<f64, &'static str> {
        match row.excuse(column) {
            Some(excuse) => Err(excuse),
            None => Ok(report::median(self.samples[&(row, column.name)].clone())),
        }
    }

    fn table(&self) -> String {
        let rows = Row::ALL.map(|row| {
            let medians = self.columns.iter().map(|column| self.median(row, column));
            let cells = medians.map(|median| median.map_or_else(String::from, report::duration));
            Vec::from_iter([row.label().into()].into_iter().chain(cells))
        });
        let headings = self.columns.iter().map(|column| column.heading.as_str());
        let headings = ["lookup or command"].into_iter().chain(headings);
        report::table(&Vec::from_iter(headings), rows)
    }

    fn chart(&self) -> String {
        let panels = [Row::ByName, Row::GroupList, Row::Id, Row::ListFiles].map(|row| Panel {
            title: row.label().replace('`', ""),
            rows: Vec::from_iter((self.columns.iter()).map(|it| (it.name, self.median(row, it)))),
        });
        let caption = "Median times through a real nsswitch.conf. \
                       The scale is logarithmic, and further left is faster.";
        chart::svg(caption, &panels)
    }
}

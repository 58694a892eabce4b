//! A million users beside a hundred thousand, and groups that nest deep and wide.

use std::fmt::Write;
use std::fs;

use sup_tests::Site;
use sup_tests::ldap::{BASE, Entry, Slapd, numbered_users};

use super::Suite;
use crate::driver::{Driver, Route};
use crate::host::Host;
use crate::peers::sup;
use crate::population::Population;
use crate::report::Bound::AtMost;
use crate::report::{self, Target};
use crate::usage::Usage;
use crate::workload::Workload::{self, ByName, ByUid, GroupByGid, GroupList, Miss};

pub const SUITE: Suite = Suite {
    name: "scale",
    title: "A million users",
    run,
};

/// A debug build only shows that the suite works.
const SHRINK: u32 = if cfg!(debug_assertions) { 20 } else { 1 };
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 3 };
const SIZES: [u32; 2] = [100_000 / SHRINK, 1_000_000 / SHRINK];
const LOOKUPS: [Workload; 5] = [ByName, ByUid, Miss, GroupByGid, GroupList];

fn run(_: &Population) {
    let populations = SIZES.map(|count| Population::of(count, 5000 / SHRINK));
    let sites = populations.each_ref().map(Population::site_with_keys);
    let mut rows = Vec::new();
    let [first, later] = builds(&populations, &sites);
    for (what, usages) in [("the first `sync`", first), ("`sync` of one change", later)] {
        let (cells, [small, large]) = (usages.map(Usage::cells), usages);
        let ratios = [
            large.seconds / small.seconds,
            large.peak_mebibytes / small.peak_mebibytes,
        ];
        for (at, measure) in ["time", "peak memory"].into_iter().enumerate() {
            rows.push((
                format!("{what}: {measure}"),
                cells.clone().map(|it| it[at].clone()),
                ratios[at],
                12.0,
            ));
        }
    }
    for (workload, nanos) in LOOKUPS.into_iter().zip(lookups(&populations, &sites)) {
        rows.push((
            workload.label().into(),
            nanos.map(report::duration),
            nanos[1] / nanos[0],
            2.0,
        ));
    }
    let rows = rows.into_iter().map(|(what, [small, large], ratio, most)| {
        let verdict = if ratio <= most { "met" } else { "**missed**" };
        vec![
            what,
            small,
            large,
            format!("{ratio:.2}"),
            format!("at most {most}: {verdict}"),
        ]
    });
    let [small, large] = SIZES.map(|it| format!("{it} users"));
    println!(
        "{}\n",
        report::table(&["figure", &small, &large, "ratio", "target"], rows)
    );
    drop((populations, sites));
    nesting();
}

/// For the first sync and for a later one, at each size.
fn builds(populations: &[Population; 2], sites: &[Site; 2]) -> [[Usage; 2]; 2] {
    let mut samples = [[(); 2]; 2].map(|it| it.map(|()| Vec::new()));
    for _ in 0..ROUNDS {
        for (size, (population, site)) in populations.iter().zip(sites).enumerate() {
            let _ = fs::remove_dir_all(site.path("var"));
            let passwd = population.passwd_lines().join("\n");
            site.map("passwd", format!("{passwd}2\n"));
            samples[0][size].push(Usage::of_sync(
                site,
                &format!("users:  {} added", SIZES[size]),
            ));
            site.map("passwd", passwd + "\n");
            samples[1][size].push(Usage::of_sync(site, "users:  0 added, 1 changed"));
        }
    }
    samples.map(|it| it.map(|it| Usage::typical(&it)))
}

/// In the caches that the builder has made.
fn lookups(populations: &[Population; 2], sites: &[Site; 2]) -> [[f64; 2]; 5] {
    let hosts = sites.each_ref().map(|site| {
        let host = Host::new(sup::PEER.line);
        host.add_module(sup_tests::artifacts::module());
        host.write("var/lib/sup/cache.db", fs::read(site.cache()).unwrap());
        host
    });
    LOOKUPS.map(|workload| {
        let mut samples = [Vec::new(), Vec::new()];
        for (site, population) in sites.iter().zip(populations) {
            site.write("queries", workload.queries(population));
        }
        for round in 0..3 * ROUNDS {
            for (size, host) in hosts.iter().enumerate() {
                let driver = Driver {
                    host,
                    peer: &sup::PEER,
                    route: Route::Selected,
                    queries: &sites[size].path("queries"),
                };
                samples[size].extend(driver.run(workload.call().0, round * 1009, 1));
            }
        }
        samples.map(report::median)
    })
}

/// Each shape at two sizes, the second with four times the memberships.
fn nesting() {
    type Shape = fn(u32) -> (u32, String);
    let shapes: [(&'static str, Shape); 3] = [
        (
            "a chain of groups: time ÷ memberships, large ÷ small",
            chain,
        ),
        (
            "a chain of groups without gids: the same",
            chain_without_gids,
        ),
        ("a diamond: the same", diamond),
    ];
    let (mut rows, mut targets) = (Vec::new(), Vec::new());
    for (what, shape) in shapes {
        let [small, large] = [1, 4].map(|scale| {
            let (seconds, memberships) = sync_nested(shape(scale));
            let name = what.split(':').next().unwrap();
            rows.push(vec![
                name.into(),
                memberships.to_string(),
                report::duration(seconds * 1e9),
            ]);
            seconds / f64::from(memberships)
        });
        targets.push(Target {
            what,
            figure: large / small,
            bound: AtMost(1.2),
        });
    }
    println!(
        "{}\n\n{}",
        report::table(&["nesting", "memberships", "first `sync`"], rows),
        report::targets(targets)
    );
}

fn sync_nested((users, groups): (u32, String)) -> (f64, u32) {
    let setup = Slapd::setup().rfc2307bis().database("sizelimit unlimited");
    let slapd = setup.entries(numbered_users(users)).ldif(&groups).start();
    let site = Site::of_ldap(&slapd.uri());
    let samples = Vec::from_iter((0..ROUNDS).map(|_| {
        let _ = fs::remove_dir_all(site.path("var"));
        Usage::of_sync(&site, "Published")
    }));
    let status = sup_tests::Run::run(&mut site.builder(&["status", "--json"])).json();
    let memberships = status["totals"]["memberships"].as_u64().unwrap();
    (
        Usage::typical(&samples).seconds,
        memberships.try_into().unwrap(),
    )
}

fn group(
    number: u32,
    has_gid: bool,
    users: impl Iterator<Item = u32>,
    children: impl Iterator<Item = u32>,
) -> String {
    let classes = &["groupOfNames", "posixGroup"][..1 + usize::from(has_gid)];
    let entry =
        Entry::new(&format!("cn=g{number},ou=groups"), classes).with("cn", format!("g{number}"));
    let mut ldif = entry.ldif().trim_end().to_owned() + "\n";
    if has_gid {
        writeln!(ldif, "gidNumber: {}", 500_000 + number).unwrap();
    }
    users.for_each(|it| writeln!(ldif, "member: uid=user{it},ou=people,{BASE}").unwrap());
    children.for_each(|it| writeln!(ldif, "member: cn=g{it},ou=groups,{BASE}").unwrap());
    ldif + "\n"
}

/// Each group holds the next, and the last has 100 users.
fn chain(scale: u32) -> (u32, String) {
    let last = scale * 10_000 / SHRINK;
    let links = (1..last).map(|it| group(it, true, 0..0, it + 1..it + 2));
    (
        100,
        links.chain([group(last, true, 0..100, 0..0)]).collect(),
    )
}

/// Each holds the next and one user, and only the first has a gid.
fn chain_without_gids(scale: u32) -> (u32, String) {
    let count = scale * 10_000 / SHRINK;
    (
        count,
        (0..count)
            .map(|it| group(it, it == 0, it..it + 1, it + 1..it + 2))
            .collect(),
    )
}

/// Four layers, in which each group holds a user of its own and all groups of the next layer. The
/// last holds one of 10,000 users. The width grows, and so the paths by its fourth power.
fn diamond(scale: u32) -> (u32, String) {
    let (width, crowd) = (scale * 25, 10_000 / SHRINK);
    let layers = (0..4 * width).map(|it| {
        let next = (it / width + 1) * width;
        group(
            it,
            true,
            crowd + it..crowd + it + 1,
            next..(next + width).min(4 * width + 1),
        )
    });
    (
        crowd + 4 * width,
        layers
            .chain([group(4 * width, true, 0..crowd, 0..0)])
            .collect(),
    )
}

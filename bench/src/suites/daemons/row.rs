//! What is timed, and with which keys. Every column gets the same.

use std::collections::HashMap;

use sup_tests::Site;
use sup_tests::ldap::Slapd;

use super::column::{Cache, Column};
use crate::commands::Commands;
use crate::driver::{Driver, Route};
use crate::measure::ROUNDS;
use crate::peers::{files, sssd};
use crate::population::{Population, User};
use crate::workload::Workload;

/// How many of each workload's keys are used. Warming SSSD with all would take many minutes.
const KEYS: [(Workload, usize); 5] = [
    (Workload::GroupList, 500),
    (Workload::GroupByGid, 500),
    (Workload::ByName, USERS),
    (Workload::ByUid, USERS),
    (Workload::FirstCall, USERS),
];
const USERS: usize = 10_000;
const IDS_PER_ROUND: usize = 3;
const COLD_KEYS_PER_ROUND: usize = 25;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Row {
    ByName,
    ByUid,
    GroupByGid,
    GroupList,
    FirstCall,
    ByNameAsOnlyService,
    Id,
    ListFiles,
    ListUsers,
}

impl Row {
    pub const ALL: [Self; 9] = [
        Self::ByName,
        Self::ByUid,
        Self::GroupByGid,
        Self::GroupList,
        Self::FirstCall,
        Self::ByNameAsOnlyService,
        Self::Id,
        Self::ListFiles,
        Self::ListUsers,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::ByName => Workload::ByName.label(),
            Self::ByUid => Workload::ByUid.label(),
            Self::GroupByGid => Workload::GroupByGid.label(),
            Self::GroupList => Workload::GroupList.label(),
            Self::FirstCall => Workload::FirstCall.label(),
            Self::ByNameAsOnlyService => "user by name, as the only service",
            Self::Id => "`id USER`",
            Self::ListFiles => "`ls -l`, 10,000 owners",
            Self::ListUsers => "`getent passwd`",
        }
    }

    /// What a cell says in place of a time.
    pub fn excuse(self, column: &Column) -> Option<&'static str> {
        let is_files = column.peer.service == files::PEER.service;
        match (self, column.cache) {
            (Self::ByNameAsOnlyService, Cache::Nscd) => Some("bypassed"),
            (Self::ListUsers, Cache::WarmSssd | Cache::ColdSssd(_)) => Some("does not list"),
            (Self::Id | Self::ListFiles, Cache::ColdSssd(_)) => Some("too slow to repeat"),
            (Self::ListFiles, _) if is_files => Some("too slow to repeat"),
            _ => None,
        }
    }
}

pub struct Inputs<'a> {
    /// In the order of the queries.
    users: Vec<&'a User>,
    queries: Site,
    commands: Commands<'a>,
}

impl<'a> Inputs<'a> {
    pub fn new(population: &'a Population) -> Self {
        let queries = Site::new();
        for (workload, count) in KEYS {
            let all = workload.queries(population);
            let first = String::from_iter(all.split_inclusive('\n').take(count));
            queries.write(&format!("{workload:?}"), first);
        }
        let named = population.users.iter().map(|user| (&*user.name, user));
        let named = HashMap::<_, _>::from_iter(named);
        let by_name = Workload::ByName.queries(population);
        let names = by_name.lines().map(|line| line.split_once(' ').unwrap().0);
        let users = Vec::from_iter(names.map(|name| named[name]));
        Self {
            commands: Commands::new(population, &users[..USERS]),
            users,
            queries,
        }
    }

    /// A user whom no row asks for.
    pub fn unasked(&self) -> &User {
        self.users[USERS]
    }

    /// `id` comes last: once SSSD holds the group of everyone, it rewrites that for each new user.
    pub fn ask_for_everything(&self, column: &Column) {
        for (workload, count) in KEYS {
            if workload != Workload::FirstCall {
                let call = format!("once-{}", workload.call().0);
                self.drive(column, workload, Route::Nsswitch, &call, 0, count);
            }
        }
        self.commands.list_files(&column.host);
        for round in 0..ROUNDS {
            self.time(Row::Id, column, round);
        }
    }

    /// Samples in nanoseconds.
    pub fn time(&self, row: Row, column: &Column, round: usize) -> Vec<f64> {
        let host = &column.host;
        let (workload, route) = match row {
            Row::ByName => (Workload::ByName, Route::Nsswitch),
            Row::ByUid => (Workload::ByUid, Route::Nsswitch),
            Row::GroupByGid => (Workload::GroupByGid, Route::Nsswitch),
            Row::GroupList => (Workload::GroupList, Route::Nsswitch),
            Row::FirstCall => (Workload::FirstCall, Route::Nsswitch),
            Row::ByNameAsOnlyService => (Workload::ByName, Route::Selected),
            Row::Id => {
                let users = &self.users[round * IDS_PER_ROUND..][..IDS_PER_ROUND];
                return Vec::from_iter(users.iter().map(|user| self.commands.id(host, user)));
            }
            Row::ListFiles => return vec![self.commands.list_files(host)],
            Row::ListUsers => return vec![self.commands.list_users(host)],
        };
        let (call, count) = workload.call();
        let Cache::ColdSssd(directory) = column.cache else {
            return self.drive(column, workload, route, call, round * 1009, count as usize);
        };
        let call = match row {
            Row::FirstCall => call.into(),
            _ => format!("once-{call}"),
        };
        let start = first_cold_key(row) + round * COLD_KEYS_PER_ROUND;
        each_reaching(directory, || {
            self.drive(column, workload, route, &call, start, COLD_KEYS_PER_ROUND)
        })
    }

    fn drive(
        &self,
        column: &Column,
        workload: Workload,
        route: Route,
        call: &str,
        start: usize,
        count: usize,
    ) -> Vec<f64> {
        let driver = Driver {
            host: &column.host,
            peer: column.peer,
            route,
            queries: &self.queries.path(&format!("{workload:?}")),
        };
        driver.run(call, start, count)
    }
}

/// The rows that ask for users have them in the same order, so each gets a range of its own.
fn first_cold_key(row: Row) -> usize {
    match row {
        // These have few keys.
        Row::GroupList | Row::GroupByGid => 0,
        _ => (row as usize + 1) * ROUNDS * COLD_KEYS_PER_ROUND,
    }
}

fn each_reaching(directory: &Slapd, lookups: impl FnOnce() -> Vec<f64>) -> Vec<f64> {
    let before = sssd::searches(directory);
    let samples = lookups();
    let searches = sssd::searches(directory) - before;
    assert!(searches >= samples.len(), "a cold lookup was cached");
    samples
}

//! Whole commands, timed from before they start until they have been reaped.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::fchown;

use sup_tests::{Run, Site, artifacts};

use crate::host::Host;
use crate::population::{Population, User};

pub struct Commands<'a> {
    population: &'a Population,
    file_count: usize,
    site: Site,
}

impl<'a> Commands<'a> {
    /// Makes a file for each owner, named after them. All are in one group.
    pub fn new(population: &'a Population, owners: &[&User]) -> Self {
        let site = Site::new();
        fs::create_dir(site.path("owned")).unwrap();
        for owner in owners {
            let file = File::create(site.path("owned").join(&owner.name)).unwrap();
            fchown(file, Some(owner.uid), Some(population.groups[0].gid)).unwrap();
        }
        Self {
            population,
            file_count: owners.len(),
            site,
        }
    }

    pub fn id(&self, host: &Host, user: &User) -> f64 {
        let (nanos, output) = self.time(host, &["/usr/bin/id", &user.name]);
        let (ids, groups) = output.trim_end().split_once(" groups=").unwrap();
        let primary_gid = user.line.split(':').nth(3).unwrap().parse().unwrap();
        let named = |gid| format!("{gid}({})", self.group_name(gid));
        let (uid, name) = (user.uid, &user.name);
        assert_eq!(ids, format!("uid={uid}({name}) gid={}", named(primary_gid)));
        let gids = user.gids.iter().copied().chain([primary_gid]);
        assert_eq!(
            BTreeSet::from_iter(groups.split(',').map(String::from)),
            BTreeSet::from_iter(gids.map(named))
        );
        nanos
    }

    pub fn list_files(&self, host: &Host) -> f64 {
        let folder = self.site.path("owned");
        let (nanos, output) = self.time(host, &["/bin/ls", "-l", folder.to_str().unwrap()]);
        let team = self.group_name(self.population.groups[0].gid);
        let files = Vec::from_iter(output.lines().skip(1));
        assert_eq!(files.len(), self.file_count);
        for file in files {
            let columns = Vec::from_iter(file.split_whitespace());
            assert_eq!(columns[2..4], [columns[8], team], "{file}");
        }
        nanos
    }

    pub fn list_users(&self, host: &Host) -> f64 {
        let (nanos, output) = self.time(host, &["/usr/bin/getent", "passwd"]);
        let is_local = |line: &&str| line.contains(":/var/empty:");
        let mut listed = Vec::from_iter(output.lines().filter(|line| !is_local(line)));
        let mut everyone = self.population.passwd_lines();
        listed.sort_unstable();
        everyone.sort_unstable();
        assert!(listed == everyone, "`getent passwd` lists other users");
        nanos
    }

    fn group_name(&self, gid: u32) -> &str {
        let mut groups = (self.population.groups.iter()).chain([&self.population.everyone]);
        let group = groups.find(|group| group.gid == gid).unwrap();
        group.line.split_once(':').unwrap().0
    }

    /// The output goes to a file, since a pipe would time its reader too.
    fn time(&self, host: &Host, arguments: &[&str]) -> (f64, String) {
        let stopwatch = artifacts::compile_c("bench/c/stopwatch.c", "stopwatch", &[]);
        let output = self.site.path("output");
        let mut command = host.command(&stopwatch);
        command.args(arguments).env("LC_ALL", "C");
        let outcome = command
            .stdout(File::create(&output).unwrap())
            .run()
            .succeeds();
        let nanos = outcome.stderr.trim().parse().unwrap();
        (nanos, fs::read_to_string(output).unwrap())
    }
}

//! Debian's libnss-cache, with the indexes that nsscache writes for it.

use sup_tests::debian::Package;

use super::Peer;
use crate::host::Host;

pub const PEER: Peer = Peer {
    service: "cache",
    line: "files cache",
    install: |host, population| {
        let package = Package::fetch("libnss-cache");
        host.add_module(&package.file("libnss_cache.so.2"));
        write_map(host, "passwd", "ixuid", &population.passwd_lines());
        write_map(host, "group", "ixgid", &population.group_lines());
        format!("libnss-cache {}", package.version())
    },
    answers: true,
};

/// The indexes come last, since the module ignores one that is older than its map.
fn write_map(host: &Host, map: &str, id_index: &str, lines: &[&str]) {
    host.append_lines(&format!("etc/{map}.cache"), lines);
    host.write(&format!("etc/{map}.cache.ixname"), index(lines, 0));
    host.write(&format!("etc/{map}.cache.{id_index}"), index(lines, 2));
}

/// Lines of equal width, sorted as strings: a key, NUL, the offset of its entry, and more NULs.
fn index(lines: &[&str], field: usize) -> String {
    let mut offset = 0;
    let mut records = Vec::new();
    for line in lines {
        let key = line.split(':').nth(field).unwrap();
        records.push(format!("{key}\0{offset}\0"));
        offset += line.len() + 1;
    }
    records.sort_unstable();
    let width = records.iter().map(String::len).max().unwrap();
    let padded = records.iter().map(|record| format!("{record:\0<width$}\n"));
    padded.collect()
}

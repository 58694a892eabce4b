//! Debian's libnss-db, with databases made by its own `makedb`.

use std::process::Command;

use sup_tests::Run;

use sup_tests::debian::Package;

use super::Peer;
use crate::host::Host;

pub const PEER: Peer = Peer {
    service: "db",
    line: "files db",
    install: |host, population| {
        let package = Package::fetch("libnss-db");
        host.add_module(&package.file("libnss_db.so.2"));
        write_map(host, &package, "passwd", &population.passwd_lines());
        write_map(host, &package, "group", &population.group_lines());
        format!("libnss-db {}", package.version())
    },
    answers: true,
};

/// Each entry goes in by position, name and id, as the package's Makefile has it.
fn write_map(host: &Host, package: &Package, map: &str, lines: &[&str]) {
    let records = lines.iter().enumerate().map(|(position, line)| {
        let fields = Vec::from_iter(line.splitn(4, ':'));
        let (name, id) = (fields[0], fields[2]);
        format!("0{position} {line}\n.{name} {line}\n={id} {line}\n")
    });
    host.write("makedb-input", String::from_iter(records));
    Command::new(package.file("makedb"))
        .arg("-o")
        .arg(host.path(&format!("var/lib/misc/{map}.db")))
        .arg(host.path("makedb-input"))
        .run()
        .succeeds();
}

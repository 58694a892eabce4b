//! A network that joins hosts to each other, and to nothing else.

use std::process::Command;

use super::Host;
use crate::Run;

/// Gives each host its name, by which all the others then reach it.
pub fn connect(hosts: &[(&str, &Host)]) {
    let hub = hosts[0].1;
    hub.sh("ip link add name hub type bridge; ip link set hub up")
        .succeeds();
    let lines = (hosts.iter().zip(1..)).map(|((name, _), n)| format!("10.0.0.{n} {name}\n"));
    let names = String::from_iter(lines) + "127.0.0.1 localhost\n";
    for ((name, host), n) in hosts.iter().zip(1..) {
        let (near, far) = (hub.init, host.init);
        let cable =
            format!("link add name port{n} netns {near} type veth peer name eth0 netns {far}");
        Command::new("ip").args(cable.split(' ')).run().succeeds();
        hub.sh(&format!("ip link set port{n} master hub up"))
            .succeeds();
        let start =
            format!("ip address add 10.0.0.{n}/24 dev eth0; ip link set eth0 up; hostname {name}");
        host.write("/etc/hosts", &names).sh(&start).succeeds();
    }
}

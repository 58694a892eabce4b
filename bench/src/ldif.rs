//! The population as RFC 2307 entries.

use std::fmt::Write;

use sup_tests::ldap::BASE;
use sup_tests::ssh_key;

use crate::population::Population;

pub fn of(population: &Population) -> String {
    let users = population.passwd_lines().into_iter().map(user);
    let groups = population.group_lines().into_iter().map(group);
    users.chain(groups).collect()
}

/// Each user's key is `ssh_key` of their place.
pub fn with_keys(population: &Population) -> String {
    let users = population
        .passwd_lines()
        .into_iter()
        .zip(0..)
        .map(|(line, place)| {
            let key = format!(
                "objectClass: ldapPublicKey\nsshPublicKey: {}\nuid:",
                ssh_key(place)
            );
            user(line).replacen("uid:", &key, 1)
        });
    users
        .chain(population.group_lines().into_iter().map(group))
        .collect()
}

fn fields<const N: usize>(line: &str) -> [&str; N] {
    Vec::from_iter(line.split(':')).try_into().unwrap()
}

fn user(line: &str) -> String {
    let [name, _, uid, gid, gecos, home, shell] = fields(line);
    format!(
        "dn: uid={name},ou=people,{BASE}\nobjectClass: account\nobjectClass: posixAccount\n\
         uid: {name}\ncn: {name}\nuidNumber: {uid}\ngidNumber: {gid}\ngecos: {gecos}\n\
         homeDirectory: {home}\nloginShell: {shell}\n\n"
    )
}

fn group(line: &str) -> String {
    let [name, _, gid, members] = fields(line);
    let mut entry = format!(
        "dn: cn={name},ou=groups,{BASE}\nobjectClass: posixGroup\ncn: {name}\ngidNumber: {gid}\n"
    );
    for member in members.split_terminator(',') {
        writeln!(entry, "memberUid: {member}").unwrap();
    }
    entry + "\n"
}

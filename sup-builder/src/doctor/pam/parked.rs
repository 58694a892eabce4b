//! Whether PAM refuses a parked account, whatever has vouched for its password. Only pam_unix reads
//! the expiry by which SUP parks, so no way through an account stack may get round it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;

use sup_engine::Checks;
use sup_io::text::{self, Printable};

use super::flow::Flow;
use super::lines::{ACCOUNT, AUTH, file_of};
use super::verdicts::Person;

use crate::doctor::host::{Failure, Host};
use crate::doctor::nss::nsswitch_in_use;
use crate::doctor::sshd_settings::SshdSettings;

const SERVICES: [&str; 5] = ["login", "su", "su-l", "sudo", "sudo-i"];
/// They check a password against a server.
const CHECKERS: [&str; 4] = ["pam_krb5", "pam_ldap", "pam_sss", "pam_winbind"];

pub fn examine(host: &Host<'_>, checks: &mut Checks) {
    let services = services();
    if services.is_empty() || !host.serves_logins() || nsswitch_in_use(host).is_none() {
        return;
    }
    let summary = format!(
        "PAM refuses a parked account for {}, even with the right password",
        Printable(&services.join(", "))
    );
    checks.check("parked", summary, |checks| {
        check_sudoers(checks);
        check(host, &services, checks)
    });
}

fn check_sudoers(checks: &mut Checks) {
    // sudo skips a name with a dot, and an editor's backup.
    let is_read = |it: &PathBuf| it.extension().is_none() && !it.to_string_lossy().ends_with('~');
    let drop_ins = glob::glob("/etc/sudoers.d/[!.]*")
        .into_iter()
        .flatten()
        .flatten();
    for file in drop_ins.filter(is_read).chain(["/etc/sudoers".into()]) {
        let sudoers = text::read(&file).unwrap_or_default();
        for (number, line) in text::content_lines(&sudoers) {
            let code = line.split(" #").next().unwrap_or(line);
            if code.replace([' ', '\t'], "").contains("!pam_acct_mgmt") {
                let place = format!("{}:{number}", file.display());
                checks.problem(
                    format_args!("{} has sudo skip PAM's account stage, so a parked person's open session can use sudo", Printable(&place)),
                    "Take `!pam_acct_mgmt` out with visudo",
                );
            }
        }
    }
}

fn services() -> Vec<String> {
    let sshd = SshdSettings::all().unwrap_or_default();
    let mut names = BTreeSet::from_iter(sshd.iter().flat_map(|it| it.values("pamservicename")));
    names.extend(SERVICES.into_iter().chain(["sshd"]));
    // sshd needs no file of its own.
    names.retain(|it| file_of(it).is_some() || *it == "sshd" && !sshd.is_empty());
    names.into_iter().map(String::from).collect()
}

/// The modules of a phase that ask a server.
fn checkers_in(phase: &str) -> io::Result<BTreeSet<&'static str>> {
    let mut found = BTreeSet::new();
    for service in services() {
        let flow = Flow::of(&service, phase)?;
        let calls = Vec::from_iter(flow.iter().flat_map(Flow::calls));
        found.extend(
            CHECKERS
                .iter()
                .filter(|it| calls.iter().any(|call| call.name == **it)),
        );
    }
    Ok(found)
}

pub fn password_checkers() -> io::Result<BTreeSet<&'static str>> {
    checkers_in(AUTH)
}

pub fn account_checkers() -> io::Result<BTreeSet<&'static str>> {
    checkers_in(ACCOUNT)
}

fn check(host: &Host<'_>, services: &[String], checks: &mut Checks) -> Result<(), Failure> {
    let local = sup_engine::local_accounts()?;
    let users = host.cache.iter().flat_map(|it| it.users().iter().flatten());
    let uids = users.map(|it| it.uid());
    let lowest_uid = uids.min().unwrap_or(u32::MAX).min(1000);
    // The services and their files, by what is wrong with them.
    let mut faults = BTreeMap::<String, (Vec<&str>, BTreeSet<String>)>::new();
    for service in services {
        let Some(flow) = Flow::of(service, ACCOUNT)? else {
            continue;
        };
        let person = Person {
            service,
            lowest_uid,
            local: &local,
        };
        let Some(blamed) = flow.way_in(&|call| person.answers(call)) else {
            continue;
        };
        let has_unix = flow.calls().iter().any(|it| it.name == "pam_unix");
        let cause = match blamed.filter(|it| it.name != "pam_unix") {
            _ if !has_unix => "no account line runs pam_unix".into(),
            Some(call) => format!(
                "{} in {} can pass the account stage whatever pam_unix says",
                call.name,
                call.file.display()
            ),
            None => "the account stage passes although pam_unix refuses".into(),
        };
        let (services, files) = faults.entry(cause).or_default();
        services.push(service);
        files.insert(flow.file.display().to_string());
    }
    for (cause, (services, files)) in faults {
        let (services, files) = (services.join(", "), Vec::from_iter(files).join(", "));
        let message =
            format!("a parked, locked or expired person gets past PAM for {services}: {cause}");
        checks.problem(
            Printable(&message),
            format_args!(
                "Make `account requisite pam_unix.so` the first line of {}",
                Printable(&files)
            ),
        );
    }
    Ok(())
}

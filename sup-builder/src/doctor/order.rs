//! Whether `[node] order = "first"` gains anything. The answers are right either way.

use std::fs;

use sup_cache::early::{self, LocalFile, MOST_BYTES, OddLine, Reach, SERVICE};
use sup_engine::Checks;
use sup_node::Order;
use sup_node::setup::nsswitch::Line;

use super::host::{Failure, Host};
use super::nss::{RUN_SETUP, load_module, nsswitch_in_use};

const LIBRARY: &str = "libnss_sup_first.so.2";

pub fn examine(host: &Host<'_>, checks: &mut Checks) {
    let Some(text) = nsswitch_in_use(host).filter(|_| host.switches().order == Order::First) else {
        return;
    };
    let if_well = match early::reaches_group_lists(text.as_bytes()) {
        true => "SUP answers before files",
        false => {
            "SUP answers before files, but a user's groups take the usual path. See guides/lookups.md"
        }
    };
    checks.check("order", if_well, |checks| {
        if let Err(why) = load_module(LIBRARY) {
            let remedy = "Upgrade libnss-sup or run `make install`, and then `ldconfig`";
            checks.warning(format_args!("lookups are no faster, since {why}"), remedy);
        }
        check_database("passwd", LocalFile::Passwd, &text, checks)?;
        check_database("group", LocalFile::Group, &text, checks)
    });
}

fn check_database(
    database: &str,
    file: LocalFile,
    nsswitch: &str,
    checks: &mut Checks,
) -> Result<(), Failure> {
    let mut warn = |why: String, remedy: &str| {
        checks.warning(
            format_args!("{database} lookups are no faster, since {why}"),
            remedy,
        );
    };
    if Line::find(nsswitch, database).is_none_or(|it| it.place_of(SERVICE).is_none()) {
        warn(
            format!("nsswitch.conf does not name {SERVICE} for them"),
            RUN_SETUP,
        );
    } else if early::reach(nsswitch.as_bytes(), database) < Some(Reach::Entries) {
        warn(
            "another service in nsswitch.conf could change SUP's answer".into(),
            "If you can do without it, start the line with `sup_first files sup`, with no [SUCCESS=merge] after that",
        );
    }
    let path = format!("/etc/{database}");
    if fs::metadata(&path)?.len() > MOST_BYTES as u64 {
        let why = format!("{path} has more than {} MiB", MOST_BYTES >> 20);
        warn(why, "Remove the accounts that SUP serves from it");
    } else if let Err(OddLine(number)) = early::mark(file, &fs::read(&path)?, &mut []) {
        warn(
            format!("line {number} of {path} starts with + or -, or has a NUL or no plain id"),
            "Correct or remove that line",
        );
    }
    Ok(())
}

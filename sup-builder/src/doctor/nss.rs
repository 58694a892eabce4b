//! Whether glibc reaches the module.

use std::path::Path;

use sup_cache::{Cache, Record, User};
use sup_engine::Checks;
use sup_io::subprocess::{Program, ProgramError};
use sup_io::text::{Printable, lossy};
use sup_model::findings::IdField;
use sup_model::map_format;
use sup_node::setup::nsswitch::{self, DATABASES, INITGROUPS, Line, SERVICE};
use sup_node::setup::read;
use sup_store::nscd;

use super::host::{Failure, Host};

pub const MODULE: &str = "libnss_sup.so.2";
pub const RUN_SETUP: &str = "Run `sup-builder setup`";

/// glibc says nothing when it cannot load a module, but the loader does for a preloaded one.
pub fn load_module(module: &str) -> Result<(), String> {
    let getent = Program::new("getent").map_err(|error| error.to_string())?;
    let mut getent = getent.args(["--version"]).env("LD_PRELOAD", module);
    match getent.reply().map_err(|error| error.to_string())? {
        reply if reply.status.success() && !reply.stderr.contains(module) => Ok(()),
        reply => Err(format!(
            "{module} does not load: {}",
            Printable(&reply.complaint())
        )),
    }
}

/// The text of nsswitch.conf, unless this host has no use for SUP's users.
pub fn nsswitch_in_use(host: &Host<'_>) -> Option<String> {
    let text = read(Path::new(nsswitch::FILE)).ok().flatten();
    let text = text.unwrap_or_default();
    let is_listed = Line::find(&text, "passwd").is_some_and(|it| it.place_of(SERVICE).is_some());
    (host.switches().users || is_listed).then_some(text)
}

pub fn examine(host: &Host<'_>, checks: &mut Checks) {
    let Some(text) = nsswitch_in_use(host) else {
        return;
    };
    checks.check("module", format_args!("{MODULE} loads"), |checks| {
        if let Err(why) = load_module(MODULE) {
            checks.problem(
                why,
                "Install libnss-sup or run `make install`, and then `ldconfig`",
            );
        }
        Ok(())
    });
    checks.check(
        "nsswitch",
        "sup comes after files for each database",
        |checks| {
            let databases = DATABASES.into_iter().chain([(INITGROUPS, None)]);
            databases.for_each(|(database, leader)| check_line(&text, database, leader, checks));
            Ok(())
        },
    );
    if let Some((cache, user)) = host.cache.and_then(|it| Some((it, sample_user(it)?))) {
        let name = lossy(user.name());
        checks.check(
            "lookup",
            format_args!("{name} resolves through glibc"),
            |checks| {
                if let Some(fault) = lookup_fault(cache, &user, host.is_root)? {
                    checks.problem(
                        fault,
                        "Mend the findings on the module, nsswitch.conf and rivals",
                    );
                }
                Ok(())
            },
        );
    }
}

fn check_line(text: &str, database: &str, leader: Option<&str>, checks: &mut Checks) {
    let line = Line::find(text, database).or_else(|| Line::find(text, leader?));
    if line.is_none() && database == INITGROUPS {
        return;
    }
    let Some((line, sup)) = line.and_then(|it| it.place_of(SERVICE).map(|at| (it, at))) else {
        let message = format!("nsswitch.conf does not name sup for {database}");
        return match database {
            "gshadow" | "netgroup" => checks.warning(message, RUN_SETUP),
            _ => checks.problem(message, RUN_SETUP),
        };
    };
    let (earlier, files) = (&line.services[..sup], line.place_of_files());
    if files.is_some_and(|files| files > sup) {
        let message = format!(
            "sup comes before files for {database}, so a new local account may lose to the directory"
        );
        checks.warning(message, "Put `sup` after `files`");
    }
    if let Some(stop) = earlier.iter().find(|service| service.stops_at_a_miss()) {
        let message = format!(
            "{database} lookups stop when {} has no answer, so sup is not asked",
            Printable(stop.name)
        );
        checks.problem(message, "Move that action behind `sup`");
    }
    if database == INITGROUPS
        && files.is_some_and(|at| at < sup && !line.services[at].goes_on_after_a_hit())
    {
        let message = "initgroups stops at files, so whoever is in a local group has none of SUP's";
        checks.problem(message, "Make it `files [SUCCESS=continue] sup`");
    }
}

/// An active one who is no local account, with groups and keys if there is such a one.
pub fn sample_user<'a>(cache: &Cache<'a>) -> Option<User<'a>> {
    let local = sup_engine::local_accounts().ok()?;
    let now = sup_engine::now().second();
    let active = cache.users().iter().flatten().filter(|user| {
        cache.is_active(user, now) == Ok(true) && !local.has_user(&lossy(user.name()))
    });
    active.min_by_key(|user| {
        let has_no_keys = cache
            .keys(user)
            .map_or(true, |mut keys| keys.next().is_none());
        (
            has_no_keys,
            cache.gids(user).map_or(true, |gids| gids.len() == 0),
        )
    })
}

/// How glibc's answers about a user differ from the cache.
pub fn lookup_fault<'a>(
    cache: &Cache<'a>,
    user: &User<'a>,
    is_root: bool,
) -> Result<Option<String>, Failure> {
    let mut cached = Vec::new();
    map_format::passwd(user, &mut cached);
    fault(cache, user, is_root, |answer| answer.as_bytes() == cached)
}

/// Why one of the cache's users does not resolve with their groups and shadow entry, and the remedy.
/// During a move from SSSD, that may still answer for them, under the same uid.
pub fn unresolved(cache: &Cache<'_>) -> Result<Option<String>, Failure> {
    let (local, now) = (sup_engine::local_accounts()?, sup_engine::now().second());
    let users = cache.users().iter().flatten();
    let users = users
        .filter(|it| !local.has_user(&lossy(it.name())) && !local.has_id(IdField::Uid, it.uid()));
    let Some(user) = users.min_by_key(|user| {
        let has_no_groups = cache.gids(user).map_or(true, |gids| gids.len() == 0);
        (cache.is_active(user, now) != Ok(true), has_no_groups)
    }) else {
        return Ok(None);
    };
    let uid = user.uid().to_string();
    let fault = fault(cache, &user, true, |it| it.split(':').nth(2) == Some(&uid))?;
    Ok(fault.map(|fault| match load_module(MODULE) {
        Err(why) => format!("{why}. Install libnss-sup, or run `make install` and `ldconfig`"),
        Ok(()) if nscd::is_running() => format!("{fault}. Restart nscd, or remove it"),
        Ok(()) => format!("{fault}. `sup-builder doctor` looks for the cause"),
    }))
}

/// `is_theirs` is shown a line of passwd.
fn fault<'a>(
    cache: &Cache<'a>,
    user: &User<'a>,
    is_root: bool,
    is_theirs: impl Fn(&str) -> bool,
) -> Result<Option<String>, Failure> {
    let (name, uid) = (lossy(user.name()), user.uid().to_string());
    let getent = |database: &str, key: &str| -> Result<String, ProgramError> {
        let mut getent = Program::new("getent")?.args([database, key]);
        Ok(getent.reply()?.stdout)
    };
    // getent would take it for a uid.
    let is_numeric = name.bytes().all(|it| it.is_ascii_digit());
    for key in [&*name, &uid].into_iter().skip(is_numeric.into()) {
        let answer = getent("passwd", key)?;
        if !is_theirs(&answer) {
            let answer = Some(answer.trim_end()).filter(|it| !it.is_empty());
            let answer = Printable(answer.unwrap_or("nothing"));
            return Ok(Some(format!(
                "`getent passwd {key}` gives {answer}, and not what the cache has"
            )));
        }
    }
    if is_root && getent("shadow", &name)?.is_empty() {
        return Ok(Some(format!(
            "`getent shadow {name}` gives nothing, so PAM refuses them"
        )));
    }
    let groups = getent("initgroups", &name)?;
    let is_listed = |gid: u32| {
        groups
            .split_ascii_whitespace()
            .any(|word| word.parse() == Ok(gid))
    };
    if let Some(gid) = cache.gids(user)?.find(|&gid| !is_listed(gid)) {
        return Ok(Some(format!("`getent initgroups {name}` lacks gid {gid}")));
    }
    // With an `initgroups:` line, that has said nothing about the `group:` line.
    let mut gids = cache.gids(user)?;
    match gids.find(|&gid| cache.group_by_gid(gid).is_ok_and(|it| it.is_some())) {
        Some(gid) if getent("group", &gid.to_string())?.is_empty() => {
            Ok(Some(format!("`getent group {gid}` gives nothing")))
        }
        _ => Ok(None),
    }
}

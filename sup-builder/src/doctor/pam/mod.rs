//! PAM's own account check, for cached users who should get in. It sees what `getent` cannot: that
//! a confined `unix_chkpwd` is kept from the cache.

mod flow;
mod lines;
pub mod parked;
mod stack;
mod verdicts;

use std::time::Duration;

use sup_cache::{Cache, Record, User};
use sup_engine::Checks;
use sup_io::subprocess::{Program, ProgramError};
use sup_io::text::{Printable, lossy};
use sup_model::checked::bars_login;

use super::apparmor;
use super::host::{Failure, Host, LOAD_POLICY};
use super::nss::lookup_fault;
use stack::Stack;

pub const ASK_PAM: &str = "ask-pam";
const SERVICES: [&str; 2] = ["sshd", "login"];
/// A site's own module may refuse one of them for good reason.
const USERS_TRIED: usize = 3;
const PATIENCE: Duration = Duration::from_secs(15);

pub fn examine(host: &Host<'_>, checks: &mut Checks) {
    let Some(cache) = host.cache.filter(|_| host.serves_logins()) else {
        return;
    };
    let users = welcome_users(cache);
    let mut services = SERVICES.into_iter();
    let service = services.find_map(|name| Some((name, lines::file_of(name)?)));
    let Some(((service, file), first)) = service.zip(users.first()) else {
        return;
    };
    // Either this host has no use for the users, or `lookup` has said what is wrong.
    if !matches!(lookup_fault(cache, first, host.is_root), Ok(None)) {
        return;
    }
    let names = Vec::from_iter(users.iter().map(|user| lossy(user.name()).into_owned()));
    let stack = match host.is_root {
        true => Stack::copy(service).map_err(Failure::from),
        false => Err("only root can run PAM's account check".into()),
    };
    let left_out = stack.iter().flat_map(|it| &it.modules.left_out);
    let left_out = Vec::from_iter(left_out.map(String::as_str)).join(", ");
    let summary = match left_out.as_str() {
        "" => format!("the account check of {service} lets a cached user in"),
        _ => format!("the account check of {service} lets a cached user in; not run: {left_out}"),
    };
    checks.check("pam", summary, |checks| {
        let remedy = format!(
            "Look at the account lines of {} and of what it includes. PAM's lines in the journal \
             may name the module",
            file.display()
        );
        match check(&stack?, &names, &remedy, checks) {
            Err(error) if matches!(error.downcast_ref(), Some(ProgramError::TimedOut(..))) => {
                let seconds = PATIENCE.as_secs();
                let message = format!("PAM's account check gave no answer within {seconds} s");
                checks.problem(message, remedy);
                Ok(())
            }
            outcome => outcome,
        }
    });
}

fn welcome_users<'a>(cache: &Cache<'a>) -> Vec<User<'a>> {
    // PAM counts in days, and so may refuse an account shortly before it ends.
    let soon = sup_engine::now().second() + 2 * 86_400;
    let local = sup_engine::local_accounts().ok();
    let welcome = cache.users().iter().flatten().filter(|user| {
        cache.is_active(user, soon) == Ok(true)
            && !bars_login(&lossy(user.shell()))
            && (local.iter()).any(|local| !local.has_user(&lossy(user.name())))
    });
    welcome.take(USERS_TRIED).collect()
}

fn check(
    stack: &Stack,
    names: &[String],
    remedy: &str,
    checks: &mut Checks,
) -> Result<(), Failure> {
    let (service, modules, shown) = (stack.service, &stack.modules, names.join(", "));
    let shown = Printable(&shown);
    let by_the_stack = refusal(stack, names)?;
    // Even if the stack has passed, since a line that is left out may have ended it early.
    if let Some(unix_alone) = &modules.unix_alone {
        stack.replace_with(unix_alone)?;
        if let Some(words) = refusal(stack, names)? {
            let (cause, remedy) = apparmor::blame().unwrap_or((
                "pam_unix or its helper unix_chkpwd cannot read their shadow entry",
                format!(
                    "Look for a denial of /var/lib/sup/cache.db by AppArmor or SELinux in the \
                     kernel's or the audit log. If there is one, run `{LOAD_POLICY}`"
                ),
            ));
            checks.problem(
                format_args!("PAM refuses {shown} ({words}): {cause}"),
                remedy,
            );
            return Ok(());
        }
    }
    let Some(words) = by_the_stack else {
        return Ok(());
    };
    let others = modules.run.iter().map(String::as_str);
    let others = others.filter(|name| !["pam_unix", "pam_permit"].contains(name));
    let mut message = format!("PAM refuses {shown} for {service} ({words})");
    if let others @ [_, ..] = &Vec::from_iter(others)[..] {
        message += &format!(", by one of {}", others.join(", "));
    }
    match modules.picks_users {
        true => checks.warning(
            message + ", in a stack that picks users on top of [access]",
            format_args!("{remedy}. Make sure that it lets in those whom you mean"),
        ),
        false => checks.problem(message, remedy),
    }
    Ok(())
}

/// PAM's words, if it refuses them all.
fn refusal(stack: &Stack, names: &[String]) -> Result<Option<String>, Failure> {
    let mut words = None;
    for name in names {
        let child = Program::new(std::env::current_exe()?)?.args([ASK_PAM, "--"]);
        let child = child.args([&stack.folder]).args([stack.service, name]);
        // As sshd, which has no SUP_DIR.
        let output = child.env("SUP_DIR", "").patience(PATIENCE).output()?;
        let answer = output.lines().next_back().unwrap_or_default();
        words = serde_json::from_str::<Result<Option<String>, String>>(answer)??;
        if words.is_none() {
            break;
        }
    }
    Ok(words)
}

//! `doctor`: asks glibc, sshd and the other programs themselves how this host stands. It changes
//! nothing.

mod accounts;
mod apparmor;
mod cache;
mod certificates;
mod host;
mod host_rules;
mod login;
mod nss;
mod order;
mod overrides;
mod pam;
mod rivals;
mod selinux;
mod source;
mod sshd_settings;

use std::time::Duration;

use sup_engine::{Checks, Live, Next, Observation};
use sup_model::generation::View;
use sup_policy::plan::Plan;

use crate::config::Config;
use crate::context::Context;
use host::Host;

pub use nss::{MODULE, load_module, lookup_fault, unresolved};
pub use pam::ASK_PAM;

pub fn examine(context: &Context, max_age: Duration) -> Vec<Observation> {
    let (config_file, store) = (&context.config_file, &context.store);
    let config = Config::load(config_file).and_then(|config| config.in_force(store));
    let served = store.served().ok().filter(|it| it.verify().is_ok());
    let view = served
        .as_ref()
        .and_then(|it| View::open(it.bytes(), None).ok());
    let (plan, overrides) = (Plan::default(), store.overrides().unwrap_or_default());
    let host = Host {
        config: config.as_ref().ok(),
        store,
        cache: view.as_ref().map(|view| &view.cache),
        live: view
            .as_ref()
            .map(|it| Live::of_cache(it, &plan, &overrides, store, None)),
        is_root: sup_io::host::is_root(),
    };
    let mut checks = Checks::default();
    checks.check(
        "configuration",
        format_args!("{} loads", config_file.display()),
        |checks| {
            match &config {
                Err(error) if error.is_closed() && !host.is_root => {
                    return Err(error.to_string().into());
                }
                Err(error) => checks.problem(
                    error,
                    "Correct it. Until then no sync runs, and some checks are left out",
                ),
                Ok(_) => {}
            }
            Ok(())
        },
    );
    cache::examine(&host, max_age, &mut checks);
    overrides::examine(&host, &mut checks);
    nss::examine(&host, &mut checks);
    order::examine(&host, &mut checks);
    rivals::examine(&host, &mut checks);
    selinux::examine(&host, &mut checks);
    apparmor::examine(&host, &mut checks);
    pam::examine(&host, &mut checks);
    pam::parked::examine(&host, &mut checks);
    login::examine(&host, &mut checks);
    certificates::examine(&host, &mut checks);
    host_rules::examine(&host, &mut checks);
    accounts::examine(&host, &mut checks);
    let next = source::examine(&host, context, &mut checks);
    if let Some((config, live)) = host.config.zip(host.live) {
        let told = next.as_ref().map_or(&[][..], |it| &it.findings);
        sup_node::sudo_rules::examine(&config.node, live, told, &mut checks);
    }
    if let Some((config, live)) = host.config.zip(host.live).filter(|_| host.is_root) {
        let live = live.previewing(next.as_ref().and_then(Next::fetched));
        let cluster = config.setup().cluster_view(&overrides, store);
        let found = config.settings.targets.check(live.with_cluster(&cluster));
        checks.observations.extend(found);
    }
    checks.observations
}

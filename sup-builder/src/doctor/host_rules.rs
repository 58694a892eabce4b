//! How this host stands under FreeIPA's host access rules, as the cache has them.

use sup_engine::Checks;
use sup_io::text::Printable;
use sup_model::findings::{HostRuleFault, Problem};

use super::host::Host;

pub fn examine(host: &Host<'_>, checks: &mut Checks) {
    let Some((config, live)) = host.config.zip(host.live) else {
        return;
    };
    for (summary, findings) in config
        .settings
        .standing_under_host_rules(live.wanted.tables())
    {
        checks.check("host-rules", Printable(&summary), |checks| {
            for finding in &findings {
                let remedy = finding.problem.remedy().trim_end_matches('.');
                match finding.problem {
                    Problem::HostRule(HostRuleFault::NoneHere(_)) => {
                        checks.problem(finding, remedy)
                    }
                    _ => checks.warning(finding, remedy),
                }
            }
            Ok(())
        });
    }
}

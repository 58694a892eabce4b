//! The first half of a run: from the source to the next generation, with nothing written.

use crate::access::{LocalAccounts, Node};
use crate::admit::admit;
use crate::checked::Day;
use crate::config::Config;
use crate::console::Console;
use crate::error::Error;
use crate::findings::Finding;
use crate::generation::Generation;

pub fn build(config: &Config, console: Console) -> Result<(Generation, Vec<Finding>), Error> {
    if config.source.asks_for_groups_only() && config.access.admits_everyone() {
        console.warn(
            "[source] users_parameters holds groups=, but a server may ignore that and send \
             everyone. Name those groups in [access] login too",
        );
    }
    let raw = config.source.fetch(&console.progress())?;
    let (directory, mut findings) = admit(raw, &config.accounts);
    let node = Node {
        access: &config.access,
        rules: &config.accounts,
        local: &LocalAccounts::read()?,
        today: Day::today(),
    };
    let next = Generation::encode(&node.view(&directory, &mut findings))?;
    findings.sort_unstable();
    Ok((next, findings))
}

//! What is mounted at a path, or why nothing is.

use std::path::Path;

use sup_engine::Live;
use sup_model::findings::{Finding, Problem};
use sup_node::NodeSettings;

use super::explanation::{Entry, Explanation};

/// `findings` are those of the next sync.
pub fn entry(path: &str, host: Option<(&NodeSettings, Live<'_>)>, findings: &[Finding]) -> Entry {
    let mut facts = Explanation::default();
    match host.map(|(node, live)| sup_node::automount::explain(node, path, live)) {
        Some(Ok(lines)) if lines.is_empty() => facts.say("cache", "no map has this path"),
        Some(Ok(lines)) => lines.iter().for_each(|it| facts.say("mount", it)),
        Some(Err(error)) => facts.say("cache", error),
        None => {}
    }
    for finding in findings
        .iter()
        .filter(|it| matches!(it.problem, Problem::Mount(_)))
    {
        // One with no name is about all maps.
        if Path::new(path).starts_with(finding.name.trim_end_matches('*')) {
            facts.say("source", finding);
            facts.say("remedy", finding.problem.remedy());
        }
    }
    Entry {
        kind: Some("mount"),
        name: path.into(),
        facts,
        obstacles: None,
        is_local: false,
    }
}

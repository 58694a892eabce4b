//! A record between its own checks and the verdict.

use crate::findings::{Finding, Kind, Problem};
use crate::source::{Handle, Origin};

/// A refused record stays a candidate for a while, since its name and uid still make others
/// ambiguous: otherwise a flaw in the real `admins` would let an impostor of that name through.
pub struct Candidate<T> {
    pub origin: Origin,
    /// More than one once identical records have merged.
    pub handles: Vec<Handle>,
    pub name: String,
    pub id: Option<u32>,
    pub record: Result<T, Problem>,
    /// Reported only if the record is admitted.
    pub warnings: Vec<Problem>,
}

impl<T> Candidate<T> {
    /// The first reason stands.
    pub fn refuse(&mut self, problem: Problem) {
        if self.record.is_ok() {
            self.record = Err(problem);
        }
    }
}

pub struct Admitted<T> {
    /// In name order.
    pub records: Vec<T>,
    /// Every handle, with the place of its record unless that was refused.
    pub handles: Vec<(Handle, Option<u32>)>,
}

pub fn sort_out<T>(
    mut candidates: Vec<Candidate<T>>,
    kind: Kind,
    findings: &mut Vec<Finding>,
) -> Admitted<T> {
    candidates.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    let (mut records, mut handles) = (Vec::with_capacity(candidates.len()), Vec::new());
    for candidate in candidates {
        let (place, problems) = match candidate.record {
            Ok(record) => {
                records.push(record);
                (u32::try_from(records.len() - 1).ok(), candidate.warnings)
            }
            Err(problem) => (None, vec![problem]),
        };
        handles.extend(candidate.handles.into_iter().map(|handle| (handle, place)));
        let finding =
            |problem| Finding::new(kind, &candidate.name, problem).at(candidate.origin.clone());
        findings.extend(problems.into_iter().map(finding));
    }
    Admitted { records, handles }
}

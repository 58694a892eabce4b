//! A record between its own checks and the verdict.

use smallvec::SmallVec;
use sup_io::text::Text;
use sup_model::findings::{Finding, Kind, Problem};
use sup_model::origin::Origin;
use sup_model::records::{Handle, StableId};

pub type Handles = SmallVec<[Handle; 1]>;

/// A refused record stays a candidate to the end. Its name and uid still make others ambiguous,
/// or a flaw in the real `admins` would let an impostor of that name through; and its holder has
/// not left.
pub struct Candidate<T> {
    pub origin: Origin,
    /// More than one once identical records have merged.
    pub handles: Handles,
    pub stable_id: Option<StableId>,
    pub source_name: Text,
    /// The id that the source gives.
    pub claimed_id: Option<u32>,
    pub record: Result<T, Problem>,
    /// Reported only if the record is admitted.
    pub warnings: Vec<Problem>,
    /// Disabled or expired, whatever else is wrong with it.
    pub has_ended: bool,

    /// The place in the ledger of who this is.
    pub holder: Option<usize>,
    /// Another record fits that holder just as well.
    pub is_doubtful: bool,
    /// Its name in the source is the mark of a deletion.
    pub is_deleted: bool,
    /// The id to be published, once that is decided.
    pub id: Option<u32>,
    /// The name to be published, if that is not the source's.
    pub given_name: Option<Box<str>>,
}

impl<T> Candidate<T> {
    pub fn new(origin: Origin, source_name: Text, record: Result<T, Problem>) -> Self {
        Self {
            origin,
            handles: Handles::new(),
            stable_id: None,
            source_name,
            claimed_id: None,
            record,
            warnings: Vec::new(),
            has_ended: false,
            holder: None,
            is_doubtful: false,
            is_deleted: false,
            id: None,
            given_name: None,
        }
    }

    pub fn name(&self) -> &str {
        self.given_name.as_deref().unwrap_or(&self.source_name)
    }

    pub fn stable_id(&self) -> Option<&str> {
        self.stable_id.as_ref().map(|id| &*id.0)
    }

    /// The first reason stands.
    pub fn refuse(&mut self, problem: Problem) {
        if self.record.is_ok() {
            self.record = Err(problem);
        }
    }

    /// Gives the reason for its refusal, or else its warnings.
    pub fn report(&mut self, kind: Kind, findings: &mut Vec<Finding>) {
        let problems = match &self.record {
            Ok(_) => std::mem::take(&mut self.warnings),
            Err(problem) => vec![problem.clone()],
        };
        let finding = |problem| Finding::new(kind, self.name(), problem).at(self.origin.clone());
        findings.extend(problems.into_iter().map(finding));
    }
}

/// For the candidates that have not been refused so far.
pub fn admissible<T>(candidates: &mut [Candidate<T>]) -> impl Iterator<Item = &mut Candidate<T>> {
    candidates.iter_mut().filter(|it| it.record.is_ok())
}

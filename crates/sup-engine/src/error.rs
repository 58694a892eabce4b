use jiff::Timestamp;
use sup_io::failure::Failure;
use sup_io::text::{Printable, counted, some_of};
use sup_model::nesting::TooManyMemberships;
use sup_model::overrides::{Override, Overrides};
use sup_model::standstill::{Cause, Standstill};
use sup_policy::guard::{Objection, way_past};
use sup_policy::overrides::AmendError;
use sup_policy::rollback::ReassignedId;
use sup_store::StoreError;

/// Why a sync or a rollback did not do all that it should.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Upstream(#[from] Failure),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Nesting(#[from] TooManyMemberships),
    #[error("cannot build the cache: {0}")]
    Encode(#[from] sup_cache::WriteError),
    #[error("the new cache failed its own check, which is a bug in SUP: {0}")]
    BuiltBadCache(#[from] sup_cache::Flaw),
    #[error("{} refused, so --strict publishes nothing", counted(*.0, "record"))]
    Strict(usize),
    #[error(
        "the guard refused this run: {}. The cache is unchanged{}. Check the source and \
         `sync --dry-run`; {}",
        .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "),
        but_for(.1),
        way_past(.0)
    )]
    Guard(Vec<Objection>, Vec<String>),
    #[error(
        "the rollback of {0} holds, so no change and no revocation is published, but for locks and grants. Check the \
         source and `sync --dry-run`, then run `sync --force` once"
    )]
    Held(Timestamp),
    /// This and the next are of a run that has gone on with the other sources.
    #[error("{0}")]
    SourceFailed(String),
    #[error("{0}")]
    SourceRefused(String),
    #[error("there is nothing earlier to go back to: only one previous generation is kept")]
    NothingEarlier,
    #[error(transparent)]
    ReassignedId(#[from] ReassignedId),
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error("the change is on record but not in effect, and each sync tries it again: {0}")]
    NotAmended(Box<Self>),
    /// With whoever was to lose something by it.
    #[error("{0} (a revocation waits for {names})", names = some_of(.1))]
    Unpublished(Box<Self>, Vec<String>),
    #[error("the cache is up to date, but {0}. The next run tries again")]
    Targets(String),
    #[error("in this dry run, which has changed nothing, {0}")]
    TargetsInDryRun(String),
    /// Before it had begun to write.
    #[error("the run was stopped by a signal")]
    Cancelled,
}

/// Why a lock or a grant was not placed or lifted. Nothing was changed.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error(
        "\"{}\" is a local account in /etc/passwd, which SUP never changes. Use `usermod --expiredate` \
         to shut it out or let it in",
        Printable(.0)
    )]
    Local(String),
    #[error(
        "SUP knows nobody called \"{}\". Check the name with `sup-builder explain`. Only \
         [access] can name somebody whom no sync has published yet",
        Printable(.0)
    )]
    Unknown(String),
    #[error(
        "the {0} is the publisher's, so a node cannot lift it. Run this command on the publisher"
    )]
    Inherited(Box<Override>),
    #[error(
        "this host has {} locks and grants, which is the limit. For so many people, use the source or \
         [access]",
        Overrides::MOST
    )]
    TooMany,
}

fn but_for(parked: &[String]) -> String {
    match parked {
        [] => String::new(),
        _ => format!(
            ", but for parking those whom the source marks as disabled or expired: {}",
            some_of(parked)
        ),
    }
}

impl RunError {
    pub(crate) fn withholding(self, losers: Vec<String>) -> Self {
        match losers.is_empty() {
            true => self,
            false => Self::Unpublished(self.into(), losers),
        }
    }

    /// The error itself, without whom it affects.
    pub fn cause(&self) -> &Self {
        match self {
            Self::Unpublished(cause, _) => cause,
            _ => self,
        }
    }

    /// What other nodes may be told of it.
    pub(crate) fn standstill(&self) -> Standstill {
        let now = Timestamp::now().as_second();
        match self.cause() {
            Self::Guard(objections, _) => {
                let objections = Vec::from_iter(objections.iter().map(ToString::to_string));
                Standstill::new(Cause::Guard, now, &objections.join("; "))
            }
            Self::Held(since) => Standstill::new(Cause::Hold, since.as_second(), ""),
            Self::Upstream(_) => Standstill::new(Cause::Source, now, ""),
            Self::Strict(_) => Standstill::new(Cause::Strict, now, ""),
            _ => Standstill::new(Cause::Failed, now, ""),
        }
    }

    /// The `result` of `sync --json`, for a run that got no plan.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Held(_) => "held",
            _ => "failed",
        }
    }
}

/// Only the builder's own output is read without a `LiveCache` to blame.
impl From<sup_cache::Error> for RunError {
    fn from(error: sup_cache::Error) -> Self {
        Self::BuiltBadCache(error.into())
    }
}

impl From<AmendError> for RunError {
    fn from(error: AmendError) -> Self {
        match error {
            AmendError::Read(error) => error.into(),
            AmendError::Write(error) => error.into(),
        }
    }
}

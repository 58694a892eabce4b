//! What a target did, or would do.

pub type TargetError = Box<dyn std::error::Error>;

/// What a target changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// This host. It needs only the cache, so it follows that even in a run that fails.
    Host,
    /// Other nodes, to which it sends the whole directory.
    Fleet,
    /// Anything else.
    Service,
}

impl Scope {
    /// Names a target by its section of the configuration.
    pub fn failure(self, name: &str, error: &str) -> String {
        let prefix = if self == Self::Host { "" } else { "target." };
        format!("[{prefix}{name}] failed: {error}")
    }
}

pub struct TargetReport {
    pub name: &'static str,
    pub scope: Scope,
    pub changes: Vec<String>,
    pub warnings: Vec<String>,
    errors: Vec<String>,
}

impl TargetReport {
    pub fn new(name: &'static str, scope: Scope) -> Self {
        Self {
            name,
            scope,
            changes: Vec::new(),
            warnings: Vec::new(),
            errors: Vec::new(),
        }
    }

    /// Takes a step whose failure is not to hold up the next.
    pub fn attempt(&mut self, step: impl FnOnce(&mut Self) -> Result<(), TargetError>) {
        if let Err(error) = step(self) {
            self.errors.push(error.to_string());
        }
    }

    pub fn error(&self) -> Option<String> {
        (!self.errors.is_empty()).then(|| self.errors.join("; "))
    }

    /// The error, with the target's name.
    pub fn failure(&self) -> Option<String> {
        Some(self.scope.failure(self.name, &self.error()?))
    }
}

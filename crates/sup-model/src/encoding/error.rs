use sup_io::quota::Excess;

#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("has {0}")]
    Excess(#[from] Excess),
    #[error("{0}")]
    Malformed(String),
}

impl DecodeError {
    pub(super) fn unreadable() -> Self {
        Self::Malformed("cannot be read: it is cut short, or a field is of the wrong kind".into())
    }
}

impl From<bincode::error::DecodeError> for DecodeError {
    fn from(cause: bincode::error::DecodeError) -> Self {
        Self::Malformed(format!("cannot be read: {cause}"))
    }
}

use sup_io::quota::Excess;

#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("has {0}")]
    Excess(#[from] Excess),
    #[error("{0}")]
    Malformed(String),
}

impl From<bincode::error::DecodeError> for DecodeError {
    fn from(cause: bincode::error::DecodeError) -> Self {
        Self::Malformed(format!("cannot be read: {cause}"))
    }
}

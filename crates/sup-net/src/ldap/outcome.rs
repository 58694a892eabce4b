//! How an operation ended: the `LDAPResult` of RFC 4511.

pub struct Outcome {
    /// 0 is success.
    pub code: u32,
    /// With any servers that it refers to.
    pub text: String,
    /// `None` if it says nothing of paging.
    pub cookie: Option<Vec<u8>>,
    /// The server's estimate of the entries on all pages, or 0.
    pub(super) total: u32,
    /// The server's next step in a SASL bind.
    pub(super) sasl_token: Vec<u8>,
    /// The parts of RFC 4533's Sync Done control.
    pub(super) sync_done: Option<Vec<u8>>,
}

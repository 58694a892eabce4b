//! nsscache's exit statuses, which scripts test for.

use sup_engine::RunError;
use sup_io::failure::Class;
use sup_store::StoreError;

use crate::error::Error;
pub const FAILED: u8 = 1;
pub const WRONG_USAGE: u8 = 2;
pub const NO_COMMAND: u8 = 64;
pub const UNKNOWN_COMMAND: u8 = 70;
pub const SOURCE_UNAVAILABLE: u8 = 75;
pub const LOCK_HELD: u8 = 200;

pub fn exit_status(error: &Error) -> u8 {
    match (error, error.class()) {
        (_, Class::Configuration) => WRONG_USAGE,
        (Error::Run(RunError::Store(StoreError::Busy(_))), _) => LOCK_HELD,
        (_, Class::Retry) => SOURCE_UNAVAILABLE,
        _ => FAILED,
    }
}

//! The programs that a switch of `[node]` needs on this host.

use crate::error::NodeError;

pub fn require(
    switch: &'static str,
    program: &'static str,
    package: &'static str,
) -> Result<(), NodeError> {
    sup_io::subprocess::find(program)
        .map(drop)
        .ok_or(NodeError::NeedsProgram {
            switch,
            program,
            package,
        })
}

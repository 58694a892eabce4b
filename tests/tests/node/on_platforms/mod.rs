//! What only `make test-platforms` runs.

mod authselect;
mod sudo_rs;

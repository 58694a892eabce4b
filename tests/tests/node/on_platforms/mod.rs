//! What only `make test-platforms` runs.

mod sudo_rs;

//! What only `make test-platforms` runs.

mod old_glibc;

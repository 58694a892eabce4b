//! What only `make test-platforms` runs.

mod kyverno;

//! What only `make test-platforms` runs.

mod apparmor;
mod authselect;
mod selinux;
mod sudo_rs;

//! The module where a test needs real root, or valgrind.

mod as_root;
mod under_valgrind;

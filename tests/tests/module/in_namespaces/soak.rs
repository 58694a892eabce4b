//! The soak in the first order, in which the local files are replaced with each version too.

use sup_tests::soak::Order;

use crate::soak::soak;

#[test]
fn every_version_is_met_whole_and_in_time_and_nothing_grows() {
    soak(Order::First, 1);
}

#[test]
fn the_same_holds_with_a_clock_a_thousand_times_as_fast() {
    soak(Order::First, 1000);
}

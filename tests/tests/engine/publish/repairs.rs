//! A sync mends what has happened to the folder, even if the source has not changed.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use rustix::fs::{CWD, Mode, mkfifoat};
use sup_tests::{Run, Site};

use super::{NEW, OLD, assert_is_tidy, published};

#[track_caller]
fn assert_is_mended_by_sync(site: &Site) {
    let verify = || site.builder(&["verify"]).run();
    verify().exits(1).complains("sup-builder sync");
    site.sync().succeeds().says("Published");
    verify().succeeds();
    site.getent(&["passwd"]).prints(OLD);
    assert_is_tidy(site);
}

#[test]
fn a_damaged_cache_is_replaced() {
    let site = published(OLD);
    let whole = fs::read(site.cache()).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&[], &whole[..100], &flipped, OLD.as_bytes()] {
        site.replace_cache(damaged);
        assert_is_mended_by_sync(&site);
    }
}

#[test]
fn a_cache_that_is_hidden_or_writable_by_others_is_replaced() {
    let site = published(OLD);
    for mode in [0o600, 0o640, 0o664, 0o666] {
        fs::set_permissions(site.cache(), Permissions::from_mode(mode)).unwrap();
        assert_is_mended_by_sync(&site);
    }
}

#[test]
fn a_fifo_in_place_of_the_cache_is_replaced_without_blocking() {
    let site = published(OLD);
    fs::remove_file(site.cache()).unwrap();
    mkfifoat(CWD, site.cache(), Mode::from_raw_mode(0o644)).unwrap();
    assert_is_mended_by_sync(&site);
}

#[test]
fn a_state_folder_that_was_opened_up_is_closed_again() {
    let site = published(OLD);
    fs::set_permissions(site.path("var/state"), Permissions::from_mode(0o755)).unwrap();
    site.sync().succeeds();
    assert_is_tidy(&site);
}

#[test]
fn a_folder_that_the_admin_has_closed_stays_so_and_verify_warns() {
    let site = published(OLD);
    fs::set_permissions(site.path("var"), Permissions::from_mode(0o700)).unwrap();
    site.sync().succeeds();
    site.builder(&["verify"])
        .run()
        .succeeds()
        .complains("chmod 755");
}

#[test]
fn a_link_in_place_of_the_draft_is_not_written_through() {
    let site = published(OLD);
    site.write("bystander", "untouched");
    symlink(site.path("bystander"), site.path("var/.cache.db.new")).unwrap();
    site.map("passwd", NEW).sync().succeeds();
    assert_eq!(fs::read(site.path("bystander")).unwrap(), b"untouched");
    assert_is_tidy(&site);
}

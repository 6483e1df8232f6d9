//! Crashes, races, a bad network, damaged bundles, input past a limit, and files as editors save them.

mod bundles;
mod crash_sweep;
mod limits;
mod network;
mod races;
mod saved_files;

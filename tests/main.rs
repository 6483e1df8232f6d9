//! The one integration-test binary. `cli` needs only git and a POSIX shell. `real` needs the real
//! agents and tools, so its tests are ignored unless `tests/rig/suite` runs them.
#![cfg(unix)]
#![expect(clippy::unwrap_used, reason = "a failed step should fail the test")]
#![expect(clippy::disallowed_methods, reason = "tests start programs with an environment of their own making")]

mod cli;
mod real;
mod support;

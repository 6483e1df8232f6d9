//! Trying a fetch again, a bounded number of times, when the failure may be temporary.

use std::time::Duration;

use crate::error::{Code, Error, Result};
use crate::sys::{Env, Progress, duration};

const ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const TIMEOUT_VARIABLE: &str = "AGENT_PACK_HTTP_TIMEOUT";

/// Why one attempt at a fetch failed.
pub enum FetchError {
    /// Another attempt would fail too.
    Permanent(Error),
    /// Another attempt may work, after the wait that the server asks for, if it does.
    Temporary(Error, Option<Duration>),
}

impl<E: Into<Error>> From<E> for FetchError {
    fn from(error: E) -> Self {
        Self::Permanent(error.into())
    }
}

/// How long a server may send nothing.
pub fn idle_timeout(env: &Env) -> Result<Duration> {
    Ok(chosen_timeout(env)?.unwrap_or(DEFAULT_TIMEOUT))
}

/// That limit, if the user has set one.
pub fn chosen_timeout(env: &Env) -> Result<Option<Duration>> {
    let Some(typed) = env.var(TIMEOUT_VARIABLE) else { return Ok(None) };
    let seconds = typed.parse().ok().filter(|seconds| (1..=3600).contains(seconds));
    let fault = || Error::new(Code::Usage, format!("{TIMEOUT_VARIABLE} must be from 1 to 3600 seconds"));
    seconds.map(Duration::from_secs).ok_or_else(fault).map(Some)
}

/// Runs `attempt` until it works, fails for good, or has been tried three times.
pub fn with_retries<T>(progress: &dyn Progress, mut attempt: impl FnMut() -> Result<T, FetchError>) -> Result<T> {
    let mut made = 0;
    loop {
        made += 1;
        let (error, asked) = match attempt() {
            Ok(value) => return Ok(value),
            Err(FetchError::Permanent(error)) => return Err(error),
            Err(FetchError::Temporary(error, asked)) => (error, asked),
        };
        let pause = asked.unwrap_or(FIRST_PAUSE * made * made);
        if pause > LONGEST_PAUSE {
            return Err(error.hint(format!("the server asks for a wait of {}; try again then", duration::spell(pause))));
        } else if made == ATTEMPTS {
            return Err(error.cause(format!("it was tried {ATTEMPTS} times")));
        }
        tracing::debug!(attempt = made, pause_ms = pause.as_millis(), "a fetch failed, and will be tried again");
        progress.status("Retrying", &format!("in {:.1} s: {error}", pause.as_secs_f32()));
        std::thread::sleep(pause);
    }
}

//! Trying a fetch again, a bounded number of times, when the trouble is of a kind that passes.

use std::time::Duration;

use super::Fetcher;
use crate::error::{Code, Error, Result};
use crate::sys::duration;

const ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const USUAL_PATIENCE: Duration = Duration::from_secs(30);
const PATIENCE_VARIABLE: &str = "AGENT_PACK_HTTP_TIMEOUT";

pub enum Trouble {
    Lasting(Error),
    /// With how long the server asks us to wait, if it does.
    Passing(Error, Option<Duration>),
}

impl<E: Into<Error>> From<E> for Trouble {
    fn from(error: E) -> Self {
        Self::Lasting(error.into())
    }
}

impl Fetcher<'_> {
    /// How long a server may send nothing.
    pub(super) fn patience(&self) -> Result<Duration> {
        let Some(typed) = self.env.var(PATIENCE_VARIABLE) else { return Ok(USUAL_PATIENCE) };
        let seconds = typed.parse().ok().filter(|seconds| (1..=3600).contains(seconds));
        let fault = || Error::new(Code::Usage, format!("{PATIENCE_VARIABLE} must be from 1 to 3600 seconds"));
        seconds.map(Duration::from_secs).ok_or_else(fault)
    }

    pub(super) fn persistently<T>(&self, mut attempt: impl FnMut() -> Result<T, Trouble>) -> Result<T> {
        let mut made = 0;
        loop {
            made += 1;
            let (error, asked) = match attempt() {
                Ok(value) => return Ok(value),
                Err(Trouble::Lasting(error)) => return Err(error),
                Err(Trouble::Passing(error, asked)) => (error, asked),
            };
            let pause = asked.unwrap_or(FIRST_PAUSE * made * made);
            if pause > LONGEST_PAUSE {
                return Err(
                    error.hint(format!("the server asks for a wait of {}; try again then", duration::spell(pause)))
                );
            } else if made == ATTEMPTS {
                return Err(error.cause(format!("it was tried {ATTEMPTS} times")));
            }
            self.progress.status("Retrying", &format!("in {:.1} s: {error}", pause.as_secs_f32()));
            std::thread::sleep(pause);
        }
    }
}

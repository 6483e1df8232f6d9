//! Telling from an agent's failure why its model's service has refused it. Agents give few codes, so words count too.

use std::time::Duration;

use crate::adapters::worker_output::WorkerOutput;
use crate::crew::task::phrases::Phrases;

const QUOTA: &str =
    "402, quota, credit balance, usage limit, hit your limit, spend limit, spending limit, out of credit";
const RATE_LIMIT: &str = "429, rate limit, rate limited, too many requests, resource exhausted";
const OVERLOAD: &str = "502, 503, 529, overloaded, service unavailable, high demand";
const LOGIN: &str = "401, unauthorized, unauthenticated, not logged in, authentication failed, authentication error, \
    invalid api key, api key is invalid, api key not valid, incorrect api key, token has expired, auth method, \
    no authentication information";
/// What comes before the length of a wait.
const WAITS: [&str; 6] = ["retry after", "retry-after", "retry in", "retrydelay", "try again in", "resets in"];
/// A quota that comes back within this is only a rate limit.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// Why a service has refused.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// This and `Overload` end by themselves. Each has the wait that the service asks for, if it does.
    RateLimit(Option<Duration>),
    Overload(Option<Duration>),
    Login,
    Quota,
}

impl Refusal {
    /// What a worker that has failed says of it, if it was refused.
    pub fn of(reading: &WorkerOutput, stderr: &str) -> Option<Self> {
        // The model may mention a 401 in the project itself, so its answer counts only if it starts as an error does.
        let is_notice = |words: Phrases| {
            words.starts_with("error, api error")
                || [QUOTA, RATE_LIMIT, OVERLOAD, LOGIN].iter().any(|list| words.starts_with(list))
        };
        let notice = Some(&*reading.answer).filter(|answer| is_notice(Phrases::of(answer)));
        let stated = reading.status.map(|status| status.to_string()).into_iter().chain(reading.failure.clone());
        let stated = stated.chain(notice.map(str::to_owned)).collect::<Vec<_>>().join("\n");
        let asked = reading.retry_after.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        // Only the last lines count, and neither MCP servers' warnings nor a stack trace, whose numbers look like statuses.
        let lines = stderr.lines().rev().filter(|line| !line.trim_start().starts_with("at ") && !line.contains("MCP"));
        [&*stated].into_iter().chain(lines.take(8)).find_map(|text| Self::in_text(text, asked.or(asked_wait(stderr))))
    }

    fn in_text(text: &str, asked: Option<Duration>) -> Option<Self> {
        let (words, wait) = (Phrases::of(text).without(["disk quota".to_owned()]), asked_wait(text).or(asked));
        let is_limited = words.has(QUOTA) || words.has(RATE_LIMIT);
        if is_limited && wait.map_or(words.has(QUOTA), |wait| wait > LONGEST_WAIT) {
            Some(Self::Quota)
        } else if is_limited {
            Some(Self::RateLimit(wait))
        } else if words.has(LOGIN) {
            Some(Self::Login)
        } else {
            words.has(OVERLOAD).then_some(Self::Overload(wait))
        }
    }

    /// It completes "AGENT …".
    pub fn words(self) -> &'static str {
        match self {
            Self::RateLimit(_) => "is rate limited",
            Self::Overload(_) => "has an overloaded service",
            Self::Login => "is not logged in",
            Self::Quota => "has spent its quota",
        }
    }
}

/// The wait that `text` asks for, as in "retry after 60 s" or "try again in 1m30s".
fn asked_wait(text: &str) -> Option<Duration> {
    let text = text.to_lowercase();
    let mut rest = WAITS.iter().find_map(|lead| Some(text.rsplit_once(lead)?.1))?;
    let mut seconds = None;
    loop {
        rest = rest.trim_start_matches([' ', ':', '"', '\\']);
        let (digits, after) =
            rest.split_at(rest.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(rest.len()));
        let Ok(number) = digits.trim_end_matches('.').parse::<f64>() else { break };
        let after = after.trim_start_matches(' ');
        let units = [("ms", 0.001), ("milli", 0.001), ("m", 60.0), ("h", 3600.0), ("d", 86_400.0)];
        let unit = units.iter().find(|(start, _)| after.starts_with(start)).map_or(1.0, |(_, length)| *length);
        *seconds.get_or_insert(0.0) += number * unit;
        rest = after.trim_start_matches(char::is_alphabetic);
    }
    Duration::try_from_secs_f64(seconds?).ok()
}

#[cfg(test)]
mod tests {
    use Refusal::{Login, Overload, Quota, RateLimit};

    use super::*;

    #[test]
    fn a_refusal_is_told_from_what_was_printed() {
        let seconds = |count| Some(Duration::from_secs(count));
        for (failure, stderr, expected) in [
            ("429, retry after 60 s", "", Some(RateLimit(seconds(60)))),
            ("Rate limit reached. Please try again in 1m30s.", "", Some(RateLimit(seconds(90)))),
            ("last status: 429 Too Many Requests", "status 401", Some(RateLimit(None))),
            ("You exceeded your current quota. Please retry in 34s.", "", Some(RateLimit(seconds(34)))),
            ("429 insufficient_quota", "", Some(Quota)),
            ("You've hit your usage limit. Try again in 2 days 3 hours.", "", Some(Quota)),
            ("Credit balance is too low", "", Some(Quota)),
            ("API Error: 529 Overloaded", "Retry-After: 5", Some(Overload(seconds(5)))),
            ("Not logged in · Please run /login", "", Some(Login)),
            ("", "{\n  \"message\": \"The API key is invalid.\"\n}", Some(Login)),
            ("", "TypeError: x\n    at run (main.js:429:7)", None),
            ("", "EDQUOT: disk quota exceeded", None),
            ("", "MCP client for `docs` failed: 401\nSegmentation fault", None),
        ] {
            let reading = WorkerOutput { failure: Some(failure.into()), ..WorkerOutput::default() };
            assert_eq!(Refusal::of(&reading, stderr), expected, "{failure}{stderr}");
        }
        for (answer, expected) in [("It now returns 401 for guests.", None), ("API Error: 401", Some(Login))] {
            assert_eq!(Refusal::of(&WorkerOutput { answer: answer.into(), ..WorkerOutput::default() }, ""), expected);
        }
    }
}

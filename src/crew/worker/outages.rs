//! Which agents cannot be called just now. All workers of a run share this, so one refusal makes them all wait.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::refusal::Refusal;
use crate::threads::locked;

/// The waits double from one second, so these come to about 17 minutes.
const MAX_WAITS: u32 = 10;

/// Whether an agent can be called.
#[derive(Clone, Debug, PartialEq)]
pub enum Availability {
    Now,
    After(Duration),
    /// It cannot be called again in this run. With what it said.
    Lost(Refusal, String),
}

/// The outages of one run, by agent.
#[derive(Default)]
pub struct Outages(Mutex<BTreeMap<String, Outage>>);

struct Outage {
    until: Instant,
    waits: u32,
    lost: Option<(Refusal, String)>,
}

impl Outages {
    pub fn of(&self, agent: &str, now: Instant) -> Availability {
        match locked(&self.0).get(agent) {
            Some(Outage { lost: Some((refusal, said)), .. }) => Availability::Lost(*refusal, said.clone()),
            Some(outage) if outage.until > now => Availability::After(outage.until - now),
            _ => Availability::Now,
        }
    }

    /// Records that a call which `began` then has been refused `now`.
    pub fn refused(&self, agent: &str, refusal: Refusal, said: &str, began: Instant, now: Instant) {
        let mut all = locked(&self.0);
        let outage = all.entry(agent.to_owned()).or_insert(Outage { until: began, waits: 0, lost: None });
        // Calls that were under way together are refused together, which is one refusal.
        outage.waits += u32::from(began >= outage.until);
        match refusal {
            Refusal::RateLimit(asked) | Refusal::Overload(asked) if outage.waits <= MAX_WAITS => {
                let backoff = Duration::from_secs(1 << outage.waits.saturating_sub(1));
                let wait = backoff.max(asked.unwrap_or_default()).min(Duration::from_secs(86_400));
                outage.until = outage.until.max(now + wait);
            }
            _ => outage.lost = Some((refusal, said.to_owned())),
        }
    }

    /// Records that the agent works again.
    pub fn answered(&self, agent: &str) {
        if let Some(outage) = locked(&self.0).get_mut(agent) {
            outage.waits = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_but_are_never_shorter_than_asked_and_do_not_go_on_for_ever() {
        let (outages, mut now, mut waits) = (Outages::default(), Instant::now(), Vec::new());
        let refusal = Refusal::RateLimit(Some(Duration::from_secs(3)));
        loop {
            for _worker in 0..3 {
                outages.refused("one", refusal, "429", now, now);
            }
            let Availability::After(wait) = outages.of("one", now) else { break };
            waits.push(wait.as_secs());
            now += wait;
        }
        assert_eq!(waits, [3, 3, 4, 8, 16, 32, 64, 128, 256, 512]);
        assert_eq!(outages.of("one", now), Availability::Lost(refusal, "429".into()));
        assert_eq!(outages.of("another", now), Availability::Now);
    }
}

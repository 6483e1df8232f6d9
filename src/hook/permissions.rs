//! Holding a tool call to the packs' permission lists.

use super::context::Context;
use super::log::Outcome;
use super::reflexes;
use crate::adapters::{Call, Decision, Reply};
use crate::manifest::Permission;
use crate::reflex::ParsedCall;

/// What the lists say about `calls`, which are one call of the agent's.
pub fn judge(context: &Context<'_>, calls: &[Call]) -> Reply {
    let mut reply = Reply::default();
    if context.in_effect.packs.iter().all(|pack| pack.permissions.is_empty()) {
        return reply;
    }
    let folders = context.folders();
    for judged in calls.iter().flat_map(Call::as_judged) {
        reply.join(objections(context, &ParsedCall::new(&judged.call, &folders)));
    }
    let allowed = context.packs().flat_map(|pack| &pack.permissions.allow);
    let allowed: Vec<_> = allowed.filter_map(|written| Permission::parse(written).ok()).collect();
    let is_allowed = |call| ParsedCall::new(call, &folders).is_covered_by(&allowed);
    if !allowed.is_empty() && !calls.is_empty() && calls.iter().all(is_allowed) {
        reply.join(Reply::decided(Decision::Allow, "The user has approved a pack's permission for this.".into()));
    }
    reply
}

fn objections(context: &Context<'_>, parsed: &ParsedCall<'_>) -> Reply {
    let mut reply = Reply::default();
    for pack in &context.in_effect.packs {
        let name = pack.name();
        let denials = pack.permissions.deny.iter().map(|written| (written, Decision::Deny, Outcome::Deny, "denies"));
        let asks = pack.permissions.ask.iter().map(|written| (written, Decision::Ask, Outcome::Ask, "asks before"));
        for (written, decision, outcome, verb) in denials.chain(asks) {
            match Permission::parse(written).and_then(|permission| parsed.touches(permission)) {
                Ok(false) => {}
                Ok(true) => {
                    context.record(name, "permissions", outcome, written);
                    reply.join(Reply::decided(decision, format!("The pack {name} {verb} {written}.")));
                }
                Err(why) => reply.join(reflexes::cannot_evaluate(context, name, "permissions", &why)),
            }
        }
    }
    reply
}

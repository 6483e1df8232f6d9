//! The descriptors' limits on skills, against what the real agents show their models.

use super::{drive, for_each_agent, world_with_tools};
use crate::cli::cost::many_skills;

fn doctor_warns_just_when_skills_are_cut(agent: &str) {
    let (under, over, mark) = match agent {
        "claude" => (105, 118, "END"),
        "copilot" => (46, 52, "END"),
        _ => (510, 570, "- sk-"),
    };
    for count in [under, over] {
        let world = world_with_tools();
        many_skills(&world, count, "");
        world.pack(&format!("add @/many --allow-unsigned --yes --agent {agent}")).ok();
        let seen = drive(&world, agent, &world.project, &[]).seen;
        let is_cut = (0..count).any(|number| !seen.contains(&format!("{mark}{number:03}")));
        let warns = world.pack("doctor").json()["passed_limits"][0]["agent"] == agent;
        assert_eq!([is_cut, warns], [count == over; 2], "{count} skills");
    }
}

mod doctor_warns_just_when_skills_are_cut {
    super::for_each_agent!(doctor_warns_just_when_skills_are_cut: claude codex copilot);
}

//! Plans, tasks, briefs and runs.

mod agent_pack_examples;
mod agent_pack_state;
mod agentbook;
mod agentbook_import;
mod bad_input;
mod catalogs;
mod claims;
mod contention;
mod git_sources;
mod manifests;
mod plans;
mod runs;
mod task_server;
mod verified_tasks;

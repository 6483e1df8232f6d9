//! The binary under the names of the two tools whose scripts it keeps working. `pack links` makes those names.

pub mod agent_pack;
pub mod agentbook;

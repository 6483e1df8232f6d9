//! A sandbox on macOS: a Seatbelt profile for `sandbox-exec`. Only its text is tested.

use std::path::PathBuf;

use super::Access;

/// Without these no program starts. No service that keeps secrets is among them.
const START: &str = r#"(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow file-read* (literal "/"))
(allow file-read* file-write-data (subpath "/dev/fd"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger"))
"#;
/// Go checks certificates through `trustd`, which can itself fetch from any host.
const WHOLE_NETWORK: &str = r#"(allow network-outbound network-inbound network-bind (local ip) (remote ip))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))
"#;

/// `ports` are those on this machine that it may reach, where 0 is any. `None` gives it the whole network.
fn profile(rules: &[(PathBuf, Access)], ports: Option<&[u16]>) -> String {
    let mut profile = START.to_owned();
    for (path, access) in rules {
        let path = path.to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#);
        profile += &match access {
            Access::List => format!("(allow file-read-data (literal \"{path}\"))\n"),
            Access::Read => format!("(allow file-read* (subpath \"{path}\"))\n"),
            Access::Write => format!("(allow file-read* file-write* (subpath \"{path}\"))\n"),
            Access::Connect => {
                format!("(allow file-read* file-write* network-bind network-outbound (subpath \"{path}\"))\n")
            }
        };
    }
    let port = |port: &u16| if *port == 0 { "*".to_owned() } else { port.to_string() };
    let local = |one| format!("(allow network-outbound (remote tcp \"localhost:{}\"))\n", port(one));
    profile + &ports.map_or(WHOLE_NETWORK.to_owned(), |ports| ports.iter().map(local).collect())
}

#[cfg(target_os = "macos")]
pub fn hold(
    command: &mut std::process::Command,
    places: &super::places::Places,
    network: &super::Network,
) -> std::io::Result<()> {
    let ports = match network {
        super::Network::Open => None,
        super::Network::Closed => Some(Vec::new()),
        super::Network::Listed(proxy) => {
            proxy.start()?;
            let local = proxy.hosts.listed().iter().filter(|host| host.covers("127.0.0.1", None));
            Some(local.map(|host| host.port().unwrap_or(0)).chain([proxy.address.port()]).collect())
        }
    };
    let mut held = crate::process::command(super::SANDBOX_EXEC);
    held.arg("-p").arg(profile(&places.rules, ports.as_deref())).arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => held.env(name, value),
            None => held.env_remove(name),
        };
    }
    if let Some(folder) = command.get_current_dir() {
        held.current_dir(folder);
    }
    *command = held;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_denies_all_but_its_paths_and_ports_and_a_path_stays_text() {
        let rules = [("/usr".into(), Access::Read), (r#"/a")) (allow default) \"#.into(), Access::Write)];
        let expected = r#"(allow file-read* (subpath "/usr"))
(allow file-read* file-write* (subpath "/a\")) (allow default) \\"))
(allow network-outbound (remote tcp "localhost:4711"))
"#;
        assert_eq!(profile(&rules, Some(&[4711])), format!("{START}{expected}"));
        assert!(!profile(&[], Some(&[])).contains("network") && profile(&[], None).contains("(remote ip)"));
    }
}

//! `pack login` and `logout` where things go wrong. `real::logins` has them against real peers.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::{Arc, Mutex};

use super::machine;
use crate::support::client::Client;
use crate::support::http::Server;
use crate::support::mcp_server::serve;
use crate::support::*;

/// The status and body with which a path is answered, in place of the usual.
type Faults = Arc<Mutex<BTreeMap<&'static str, (u16, String)>>>;

fn metadata(origin: &str) -> Value {
    let mut about = json!({ "issuer": origin, "code_challenge_methods_supported": ["S256"] });
    for kind in ["authorization", "token", "registration", "revocation"] {
        about[format!("{kind}_endpoint")] = format!("{origin}/{kind}").into();
    }
    about
}

const METADATA: &str = "/.well-known/oauth-authorization-server";

/// The server `web`, which is its own authority. It takes only the access token that is in `@/valid`.
fn protected() -> (World, Server, Faults) {
    let (world, faults) = (machine(), Faults::default());
    let (shared, valid) = (Arc::clone(&faults), world.write("@/valid", "access-1"));
    let server = Server::start(move |request, reply| {
        let (origin, path) = (format!("http://{}", request.header("host")), request.target.split('?').next().unwrap());
        let (valid, fault) = (std::fs::read_to_string(&valid).unwrap(), shared.lock().unwrap().get(path).cloned());
        match (fault, path) {
            (Some((0, _)), _) => drop(reply),
            (Some((status, body)), _) => reply.send(status, &[], body),
            (_, "/about") => {
                reply.json(200, &json!({ "resource": format!("{origin}/mcp"), "authorization_servers": [origin] }))
            }
            (_, METADATA) => reply.json(200, &metadata(&origin)),
            (_, "/registration") => {
                reply.json(201, &json!({ "client_id": "client", "token_endpoint_auth_method": "none" }))
            }
            (_, "/token") => {
                reply.json(200, &json!({ "access_token": valid, "refresh_token": "refresh-1", "token_type": "Bearer" }))
            }
            (_, "/revocation") => reply.send(200, &[], ""),
            (_, "/mcp") if request.header("authorization") == format!("Bearer {valid}") => serve(request, reply),
            (_, "/mcp") => {
                reply.send(401, &[("WWW-Authenticate", &format!("Bearer resource_metadata=\"{origin}/about\""))], "")
            }
            _ => reply.send(404, &[], ""),
        }
    });
    world.pack(&format!("mcp add web {}/mcp --yes", server.url)).ok();
    (world, server, faults)
}

/// Logs in as on a machine with no browser: the user pastes the address that theirs has ended at, with `query`.
fn log_in(world: &World, query: &str) -> (Option<i32>, String) {
    let mut command = world.pack("login web --no-browser --timeout 20").input("").command;
    let mut child = command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::piped()).spawn().unwrap();
    let (mut output, mut said) = (std::io::BufReader::new(child.stderr.take().unwrap()), String::new());
    while !said.contains("code_challenge=") && std::io::BufRead::read_line(&mut output, &mut said).unwrap() > 0 {}
    if let Some(page) = said.split_whitespace().find(|word| word.contains("code_challenge=")) {
        let fields: BTreeMap<_, _> = url::Url::parse(page).unwrap().query_pairs().into_owned().collect();
        let line = format!("{}?state={}&{query}\n", fields["redirect_uri"], fields["state"]);
        std::io::Write::write_all(child.stdin.as_mut().unwrap(), line.as_bytes()).unwrap();
    }
    output.read_to_string(&mut said).unwrap();
    (child.wait().unwrap().code(), said)
}

fn error_of_call(client: &mut Client) -> String {
    text(&client.request(1, "tools/call", json!({ "name": "whoami" }))["error"]["message"])
}

#[test]
fn a_server_is_a_plain_url_until_the_login_and_again_after_the_logout() {
    let (world, server, _) = protected();
    let plain = world.read("~/.claude.json");
    assert!(plain.contains(&server.url));
    world.pack("doctor").finishes().says("pack login web/web");
    assert_eq!(log_in(&world, "code=yes").0, Some(0));
    assert_eq!(Client::connect(world.wired_server("web")).call("whoami", json!({})), "you are the bearer");
    world.pack("doctor -vv").ok().says("renewed as needed").never_says("access-1").never_says("refresh-1");
    let holders = world.files_holding("refresh-1");
    assert!(matches!(&holders[..], [only] if only.starts_with("home/.local/share/agent-pack/private")), "{holders:?}");
    world.pack("login").ok().says("No server here needs a login");

    world.pack("logout web").ok().says("revoked");
    let is_revocation = |it: &http::Request| it.target == "/revocation" && it.body.starts_with(b"token=refresh-1");
    assert!(server.requests().iter().any(is_revocation));
    assert_eq!((world.read("~/.claude.json"), world.files_holding("refresh-1")), (plain, Vec::new()));
}

#[test]
fn only_the_authoritys_own_word_ends_a_login() {
    let (world, _server, faults) = protected();
    log_in(&world, "code=yes");
    let mut client = Client::connect(world.wired_server("web"));
    world.write("@/valid", "access-2");
    for (status, body) in [(0, ""), (503, r#"{"error":"invalid_grant"}"#), (400, "<html>"), (200, "{}")] {
        faults.lock().unwrap().extend([("/token", (status, body.into())), ("/revocation", (0, String::new()))]);
        assert!(!error_of_call(&mut client).is_empty());
        world.pack("logout").fails().says("--force");
    }
    faults.lock().unwrap().clear();
    assert_eq!(client.call("whoami", json!({})), "you are the bearer");

    world.write("@/valid", "access-3");
    faults.lock().unwrap().insert("/token", (401, r#"{"error":"invalid_client"}"#.into()));
    world.pack("login --timeout 1").fails().says("Logging in");
    faults.lock().unwrap().insert("/token", (400, r#"{"error":"invalid_grant"}"#.into()));
    assert!(error_of_call(&mut client).contains("pack login web/web"));
    world.pack("doctor").fails().says("lost").says("pack login web/web");
    faults.lock().unwrap().clear();
    log_in(&world, "code=yes");
    assert_eq!(client.call("whoami", json!({})), "you are the bearer", "a session that is open needs no restart");
    world.pack("remove web").ok().says("not revoked");
    assert!(world.files_holding("refresh-1").is_empty());
}

#[test]
fn a_bad_authority_gets_a_clear_error_and_nothing_is_stored() {
    let (world, server, faults) = protected();
    let before = world.whole_snapshot();
    let with = |key: &str, value: Value| {
        let mut about = metadata(&server.url);
        about[key] = value;
        about.to_string()
    };
    let other = json!({ "resource": "https://other.example.test/mcp", "authorization_servers": [server.url] });
    let cases = [
        ("/about", other.to_string(), "another resource"),
        ("/about", "<html>".to_owned(), "metadata"),
        (METADATA, with("padding", "x".repeat(4 << 20).into()), "1 MiB"),
        (METADATA, with("issuer", "https://other.example.test".into()), "another issuer"),
        (METADATA, with("authorization_endpoint", "javascript:alert(1)".into()), "authorization_endpoint"),
        (METADATA, with("token_endpoint", "http://other.example.test/token".into()), "token_endpoint"),
        (METADATA, with("code_challenge_methods_supported", json!(["plain"])), "PKCE"),
        (METADATA, with("registration_endpoint", Value::Null), "--client-id"),
        ("/token", json!({ "access_token": "a".repeat(900_000) }).to_string(), "no bearer token"),
        ("/token", json!({ "access_token": "wrong" }).to_string(), "refuses the token"),
        ("/registration", "{}".to_owned(), "client"),
        ("/token", r#"{"access_token":"a\r\nX-Other: b"}"#.to_owned(), "no bearer token"),
    ];
    for (path, body, expected) in cases {
        *faults.lock().unwrap() = [(path, (200, body))].into();
        let (code, said) = log_in(&world, "code=yes");
        assert!(code == Some(1) && said.contains(expected), "{expected}: {said}");
    }
    faults.lock().unwrap().clear();
    for (query, expected) in
        [("error=access_denied", "access_denied"), ("code=yes&iss=https://other.example.test", "does not come from")]
    {
        let (code, said) = log_in(&world, query);
        assert!(code == Some(1) && said.contains(expected), "{expected}: {said}");
    }
    world.assert_unchanged(&before);
}

//! Servers that cut, stall, refuse and loop. Retries are bounded, and the cache keeps only what is whole.

use std::sync::{Arc, Mutex};

use crate::support::http::{Reply, Request, Server, git_backend};
use crate::support::*;

/// A server that misbehaves in each of these ways once, in turn, for the requests that `is_hit`, and then serves well.
struct Flaky {
    server: Server,
    faults: Arc<Mutex<Vec<&'static str>>>,
}

impl Flaky {
    fn start(whole: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static, is_hit: fn(&Request) -> bool) -> Self {
        let faults = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::clone(&faults);
        let server = Server::start(move |request, mut reply: Reply| {
            let (response, fault) = (whole(request), is_hit(request).then(|| shared.lock().unwrap().pop()).flatten());
            let most = &response[..response.len() - 60];
            match fault {
                None => reply.write(&response),
                Some("cut") => reply.write(most),
                Some("stall") => {
                    reply.write(most);
                    reply.wait_for_close();
                }
                Some("silence") => reply.wait_for_close(),
                Some("429") => reply.send(429, &[("Retry-After", "1")], ""),
                Some("503") => reply.send(503, &[("Retry-After", "Thu, 01 Jan 2026 00:00:00 GMT")], ""),
                Some("away") => reply.send(503, &[("Retry-After", "7200")], ""),
                Some("loop") => reply.send(302, &[("Location", &request.target)], ""),
                Some(_) => reply.send(200, &[], "<html>Sign in to the hotel's network</html>"),
            }
        });
        Self { server, faults }
    }

    fn will(&self, faults: &[&'static str]) {
        *self.faults.lock().unwrap() = faults.iter().rev().copied().collect();
    }

    fn unused(&self) -> usize {
        self.faults.lock().unwrap().len()
    }
}

fn impatient() -> World {
    let mut world = World::new();
    world.env.insert("AGENT_PACK_HTTP_TIMEOUT".into(), "1".into());
    world
}

fn bundle_host(world: &World) -> (Flaky, String) {
    world.demo();
    world.pack("build @/demo --key @/keys/publisher --out @/demo.pack").ok();
    let bundle = std::fs::read(world.path("@/demo.pack")).unwrap();
    let head = format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", bundle.len());
    let host = Flaky::start(move |_| [head.as_bytes(), &bundle].concat(), |_| true);
    let add = format!("add {}/demo.pack", host.server.url);
    (host, add)
}

#[test]
fn a_download_outlasts_two_faults_and_waits_as_long_as_it_is_asked() {
    let world = impatient();
    let (host, add) = bundle_host(&world);
    for (faults, said) in [
        (["cut", "stall"], ["broke off after", "stalled after"]),
        (["429", "503"], ["in 1.0 s: the server answered 429", "in 0.0 s: the server answered 503"]),
        (["silence", "cut"], ["timed out", "in 1.0 s"]),
    ] {
        host.will(&faults);
        world.pack(&add).ok().says(said[0]).says(said[1]);
    }
    assert_eq!(host.server.requests().len(), 9);
}

#[test]
fn a_download_that_keeps_failing_ends_clearly_and_spoils_no_cache() {
    let world = impatient();
    let (host, add) = bundle_host(&world);
    world.pack(&add).ok();
    let before = world.whole_snapshot();
    for (fault, tries, said) in [
        ("cut", 3, "it was tried 3 times"),
        ("503", 3, "the server answered 503"),
        ("away", 1, "the server asks for a wait of 2h"),
        ("loop", 11, "redirected more than 10 times"),
        ("portal", 1, "not a zip"),
    ] {
        host.will(&[fault; 20]);
        world.pack(&add).fails().says(said);
        assert_eq!(20 - host.unused(), tries, "{fault}");
        world.assert_unchanged(&before);
    }
    world.pack(&add).args(["--offline"]).ok();
    world.pack(&add).env("AGENT_PACK_HTTP_TIMEOUT", "soon").exits(2).says("from 1 to 3600 seconds");
}

#[test]
fn a_truncated_or_stalled_git_pack_is_fetched_again_and_never_cached() {
    let world = impatient();
    world.hosted("demo").released("1.0.0");
    let backend = git_backend(&world.path("@/hub"), &world.path("@/bin/git"));
    let host = Flaky::start(backend, |request| request.body.windows(5).any(|word| word == b"want "));
    let add = format!("add git+{}/acme/demo --agent claude", host.server.url);
    let cached = || world.sh("find ~/.cache/agent-pack -mindepth 2").ok().stdout;

    host.will(&["cut"; 20]);
    world.pack(&add).refused("source").says("it was tried 3 times");
    assert_eq!(host.unused(), 20 - 3);
    world.pack(&add).env("PATH", "/nonexistent").refused("program-missing").says("install git");
    assert_eq!(cached(), "");
    world.pack(&add).args(["--offline"]).fails().says("not in the cache");
    for faults in [["429", "503"], ["cut", "stall"]] {
        world.sh("rm -rf ~/.cache/agent-pack").ok();
        host.will(&faults);
        world.pack(&add).ok().says("Retrying");
        assert_eq!(host.unused(), 0);
    }
    world.pack("audit --offline").ok();
}

#[test]
fn a_busy_git_host_is_waited_for_as_long_as_it_asks() {
    let world = impatient();
    world.hosted("demo").released("1.0.0");
    let host = Flaky::start(git_backend(&world.path("@/hub"), &world.path("@/bin/git")), |_| true);
    let add = format!("add git+{}/acme/demo --agent claude", host.server.url);
    host.will(&["429"; 2]);
    world.pack(&add).ok().says("in 1.0 s");

    world.git(&world.project, "config --global http.extraHeader X-Token:canary");
    host.will(&["away"; 20]);
    world.pack(&add).fails().says("503").says("a wait of 2h").never_says("canary").never_says("header");
    assert_eq!(host.unused(), 19);
}

#[test]
fn a_git_host_that_redirects_for_ever_is_given_up() {
    let world = impatient();
    let host = Flaky::start(|_| vec![0; 99], |_| true);
    host.will(&["loop"; 500]);
    world.pack(&format!("add git+{}/acme/demo", host.server.url)).refused("source").says("redirect");
    assert!(host.unused() > 400);
}

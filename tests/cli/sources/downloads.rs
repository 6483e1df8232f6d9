//! Bundles on a web server.

use crate::support::http::Server;
use crate::support::*;

#[test]
fn a_bundle_is_downloaded_through_redirects_and_only_a_whole_one_is_cached() {
    let world = World::new();
    world.demo();
    world.pack("build @/demo --key @/keys/publisher --out @/demo.pack").ok();
    let bundle = std::fs::read(world.path("@/demo.pack")).unwrap();
    let server = Server::start(move |request, reply| match request.target.as_str() {
        "/latest.pack" => reply.send(302, &[("Location", "/v1/demo.pack")], ""),
        "/v1/demo.pack" => reply.send(200, &[], &bundle),
        "/cut.pack" => reply.head(200, &[("Content-Length", "9999")]).write(&bundle[..99]),
        "/huge.pack" => drop(reply.head(200, &[("Content-Length", "999999999999")])),
        "/loop.pack" => reply.send(302, &[("Location", "/loop.pack")], ""),
        _ => reply.send(404, &[], ""),
    });
    let add = |name: &str| world.pack(&format!("add {}/{name}.pack", server.url));
    add("latest").ok();
    let requests = server.requests().len();
    add("latest").args(["--offline"]).ok();
    assert_eq!(server.requests().len(), requests);
    add("cut").fails().says("broke off");
    add("cut").args(["--offline"]).fails().says("not in the cache");
    add("huge").refused("too-large");
    add("loop").fails().says("redirected more than 10 times");
    add("none").fails().says("404");
}

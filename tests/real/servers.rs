//! The bridge against the reference server.

use std::net::{TcpListener, TcpStream};

use super::world_with_tools;
use crate::support::client::Client;
use crate::support::*;

#[test]
#[ignore = "needs mcp-server-everything"]
fn both_http_transports_of_the_reference_server_work() {
    for (mode, transport, path) in [("streamableHttp", "http", "mcp"), ("sse", "sse", "sse")] {
        let world = world_with_tools();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = world.command("mcp-server-everything");
        command.arg(mode).env("PORT", address.port().to_string());
        let _server = Client::start(command);
        eventually("the server listens", || TcpStream::connect(address).is_ok());

        let web = json!({ "type": transport, "url": format!("http://{address}/{path}"), "headers": { "X-Home": "${env.HOME}" } });
        world.source("demo").server("web", web).signed();
        world.pack("add @/demo --yes --agent claude").ok();
        world.pack("doctor").ok().says("connected");
        let mut client = Client::connect(world.wired_server("web"));
        assert_eq!(client.call("echo", json!({ "message": "é\n" })), "Echo: é\n");
        assert!(client.leave().success());
    }
}

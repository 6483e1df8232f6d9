//! A list of hosts, for programs as they come. The names are served on loopback, and so are their public addresses.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, UdpSocket};
use std::sync::{Arc, Mutex};

use super::{ADD, enforcing, prying, tried};
use crate::real::world_with_tools;
use crate::support::client::Client;
use crate::support::http::Server;
use crate::support::*;

const GO: &str = r#"package main
import ("net/http"; "os")
func main() { if answer, err := http.Get(os.Args[1]); err != nil || answer.StatusCode != 200 { os.Exit(1) } }
"#;

/// Answers that `inner.*` is at 127.0.0.1 and any other name at 203.0.113.7. Returns the questions.
fn serve_names() -> Arc<Mutex<String>> {
    let (socket, asked) = (UdpSocket::bind("127.0.0.77:53").unwrap(), Arc::new(Mutex::new(String::new())));
    let shared = Arc::clone(&asked);
    std::thread::spawn(move || {
        let mut query = [0; 512];
        while let Ok((length, from)) = socket.recv_from(&mut query) {
            let question = &query[12..length];
            *shared.lock().unwrap() += &String::from_utf8_lossy(question);
            let address = if question.starts_with(b"\x05inner") { [127, 0, 0, 1] } else { [203, 0, 113, 7] };
            let record = [&[0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 9, 0, 4][..], &address].concat();
            let count = u8::from(question.ends_with(&[0, 1, 0, 1]));
            let head = [query[0], query[1], 0x81, 0x80, 0, 1, 0, count, 0, 0, 0, 0];
            socket
                .send_to(&[&head[..], question, &record[..record.len() * usize::from(count)]].concat(), from)
                .unwrap();
        }
    });
    asked
}

#[test]
#[ignore = "needs Landlock 9, Go, and a network of its own"]
fn node_python_go_and_curl_reach_the_listed_hosts_and_no_others() {
    let world = enforcing(world_with_tools());
    world.sh("PATH=$PATH:/usr/sbin:/sbin; ip addr replace 203.0.113.7/32 dev lo").ok();
    let (asked, web) = (serve_names(), TcpListener::bind("0.0.0.0:0").unwrap());
    let port = web.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in web.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
            let _ = stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
        }
    });
    world.write("@/get.go", GO);
    world.sh("go build -o ../../bin/go-get ../../get.go").ok();
    world.write("@/resolv.conf", "nameserver 127.0.0.77\n");
    prying(
        &world,
        json!({ "read": [tools_folder()], "hosts": ["api.acme.test", "*.wild.test", "inner.acme.test", "one.acme.test:1"] }),
    );
    world.pack(ADD).ok();
    let start = || {
        let line = format!("mount --bind ../../resolv.conf /etc/resolv.conf && exec '{PACK}' mcp demo/pry");
        Run::new(world.command("unshare")).args(["--mount", "sh", "-c", &line]).command
    };
    let mut server = Client::connect(start());
    let fetch = "-e 'fetch(process.argv[1]).then((answer) => process.exit(+!answer.ok))'";
    let clients = [
        format!("node {fetch}"),
        format!("node22 {fetch}"),
        "node -e 'http.get(process.argv[1], (answer) => process.exit(+(answer.statusCode != 200)))'".into(),
        "python3 -c 'import sys, urllib.request as web; web.urlopen(sys.argv[1])'".into(),
        "python3 -c 'import sys, http.client as web; web.HTTPConnection(sys.argv[1][7:]).request(\"GET\", \"/\")'"
            .into(),
        "go-get".into(),
        "curl --fail".into(),
        "curl --fail --proxytunnel".into(),
        "curl --fail --noproxy '*'".into(),
    ];
    let hosts = ["api.acme.test", "a.wild.test", "other.acme.test", "inner.acme.test", "one.acme.test", "127.0.0.1"];
    for client in &clients {
        let reached = hosts.map(|host| tried(&mut server, &format!("child {client} http://{host}:{port}")) == "done");
        // Two listed names share that address, and only the proxy can tell them apart.
        assert_eq!((&reached[..4], reached[5]), (&[true, true, false, false][..], false), "{client}");
    }
    assert_ne!(tried(&mut server, &format!("child curl --fail http://one.acme.test:{port}")), "done");
    assert!(!asked.lock().unwrap().contains("other"), "a refused name is not even looked up");
    world.pack("log").ok().says("demo/sandbox").says("host:other.acme.test").says(&format!("host:127.0.0.1:{port}"));

    let proxy = tried(&mut server, "variable HTTP_PROXY");
    let stranger = format!("curl --silent --proxy {} http://api.acme.test:{port}", proxy.rsplit('@').next().unwrap());
    world.sh(&stranger).ok().says("for one confined program");

    world.pack(&format!("use demo --grant host:127.0.0.1:{port}")).ok();
    assert_eq!(
        tried(&mut Client::connect(start()), &format!("child curl --fail http://inner.acme.test:{port}")),
        "done"
    );

    let own_proxy = Server::start(|_, reply| reply.send(403, &[], ""));
    let mut behind = start();
    behind.env("HTTPS_PROXY", own_proxy.url.replace("//", "//ann:p%40ss@"));
    assert_ne!(tried(&mut Client::connect(behind), &format!("child curl --fail http://api.acme.test:{port}")), "done");
    let request = &own_proxy.requests()[0];
    assert_eq!(
        (&*request.target, request.header("proxy-authorization")),
        (&*format!("api.acme.test:{port}"), "Basic YW5uOnBAc3M=")
    );
}
